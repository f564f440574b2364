package e2e

import (
	"fmt"
	"strings"
)

type (
	configDiff struct {
		Changed    bool
		Properties []struct {
			Key           string
			Before, After *string
		}
		Queues []struct {
			Path          string
			Before, After *queue
		}
		Apps []appChange
	}
	appChange struct {
		ID        string
		Starts    bool
		Preempted int
		After     int `json:"containers_after"`
	}
	configVersion struct {
		Version int
		Live    bool
	}
)

// testConfigVersions starts from the cluster's first configuration, twoQueues.
func testConfigVersions(s shell) {
	first := s.ok("config", "show")
	s.write("same.xml", first)
	s.contains(s.ok("config", "diff", "same.xml"), "Nothing would change")
	s.contains(s.ok("config", "diff", "same.xml", "-o", "json"), `"changed": false`, `"properties": []`, `"queues": []`, `"apps": []`)

	borrower := s.sleeper("--queue", "b", "-n", "4")
	s.awaitContainers(borrower, 4)
	starved := s.sleeper("--queue", "a", "-n", "3")
	s.writeConfig("without-b.xml", "root.queues=a\nroot.a.capacity=100")
	s.fails(1, "config", "diff", "without-b.xml").says("root.b")

	s.writeConfig("next.xml", twoQueues+preemption+`
		yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=0
		root.a.capacity=75
		root.b.capacity=25
	`)
	diff := report[configDiff](s, "config", "diff", "next.xml")
	equal(s, "apps", fmt.Sprint(diff.Apps), fmt.Sprint([]appChange{{ID: borrower, Preempted: 3, After: 1}, {ID: starved, Starts: true, After: 3}}))
	equal(s, "queues", len(diff.Queues), 2)
	equal(s, "the guarantee of root.a", [2]int{diff.Queues[0].Before.GuaranteedMB, diff.Queues[0].After.GuaranteedMB}, [2]int{2048, 3072})
	equal(s, "properties", len(diff.Properties), 7)
	equal(s, "a new property has no before", diff.Properties[0].Before, nil)
	table := strings.Join(strings.Fields(s.ok("config", "diff", "next.xml")), " ")
	s.contains(table, "root.a.capacity 50 -> 75", "monitor.enable (unset) -> true", "-> 3G", "root.a yes 0 -> 3 0", "root.b no 4 -> 1 3")
	equal(s, "the configuration after a diff", s.ok("config", "show"), first)

	s.ok("config", "apply", "next.xml")
	s.awaitContainers(starved, 3)
	equal(s, "preempted, as the diff said", s.app(borrower).Preempted, 3)
	second := s.ok("config", "show")
	equal(s, "version 1", s.ok("config", "show", "--version", "1"), first)

	equal(s, "answer", s.ok("config", "rollback"), "applied version 1 again, as version 3\n")
	equal(s, "after a rollback", s.ok("config", "show"), first)
	s.fails(1, "config", "rollback", "3").says("live")
	s.fails(1, "config", "rollback", "9").says("version 9")
	s.ok("config", "rollback", "2")
	equal(s, "after a rollback to version 2", s.ok("config", "show"), second)
	history := report[struct{ Versions []configVersion }](s, "config", "history").Versions
	equal(s, "history", fmt.Sprint(history), "[{1 false} {2 false} {3 false} {4 true}]")
}
