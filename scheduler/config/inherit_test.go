package config

import (
	"math"
	"testing"
	"time"
)

// each reads one thing from root.a.x, root.a.y and root.b.
func each[T any](t *testing.T, extra string, read func(*Queue) T) []T {
	t.Helper()
	cfg := parsed(t, settings(nested+extra))
	return []T{read(found(t, cfg, "x")), read(found(t, cfg, "y")), read(found(t, cfg, "b"))}
}

func TestLifetimes(t *testing.T) {
	seconds := func(q *Queue) [2]int {
		return [2]int{int(q.MaximumLifetime.Seconds()), int(q.DefaultLifetime.Seconds())}
	}
	for extra, want := range map[string][][2]int{
		"root.maximum-application-lifetime=90; root.a.y.maximum-application-lifetime=0; root.b.default-application-lifetime=5":   {{90, 90}, {0, 0}, {90, 5}},
		"root.default-application-lifetime=60; root.a.maximum-application-lifetime=90; root.a.y.maximum-application-lifetime=30": {{90, 60}, {30, 30}, {0, 0}},
	} {
		expect(t, extra, each(t, extra, seconds), want)
	}
}

func TestUserWeightsComeFromTheNearestQueue(t *testing.T) {
	extra := "root.a.x.minimum-user-limit-percent=25; root.a.user-settings.ana.k.weight=4; root.a.y.user-settings.ana.k.weight=0.5"
	expect(t, "weights", each(t, extra, func(q *Queue) float32 { return q.Weight("ana.k") }), []float32{4, 0.5, 1})
}

func TestParallelApps(t *testing.T) {
	extra := "max-parallel-apps=7; root.a.max-parallel-apps=2; root.b.max-parallel-apps=2147483647; user.max-parallel-apps=3; user.ana.k.max-parallel-apps=9"
	expect(t, "queues", each(t, extra, func(q *Queue) int { return q.MaxParallelApps }), []int{7, 7, math.MaxInt})
	cfg := parsed(t, settings(nested+extra))
	expect(t, "users", []int{cfg.UserMaxParallelApps("ana.k"), cfg.UserMaxParallelApps("bo")}, []int{9, 3})
}

func TestShieldsAreInherited(t *testing.T) {
	extra := "root.a.disable_preemption=true; root.a.y.disable_preemption=false; root.b.intra-queue-preemption.disable_preemption=true"
	expect(t, "shields", each(t, extra, func(q *Queue) [2]bool { return [2]bool{q.NoPreemption, q.NoIntraQueuePreemption} }),
		[][2]bool{{true, true}, {false, false}, {false, true}})
}

func TestOrderOfQueuesAndNodes(t *testing.T) {
	extra := `root.ordering-policy=priority-utilization; root.a.y.priority=3; multi-node-sorting.policy.names=tight,default
		multi-node-sorting.policy=tight; multi-node-sorting.policy.tight.class=capstan.BinPacking; root.b.multi-node-sorting.policy=default`
	expect(t, "order", each(t, extra, func(q *Queue) []any { return []any{q.Parent.ByPriority, q.Priority, q.BinPacking} }),
		[][]any{{true, 0, true}, {true, 3, true}, {true, 0, false}})
}

func TestPreemptionKeys(t *testing.T) {
	read := func(extra string) Preemption { return parsed(t, settings(twoLeaves+extra)).Preemption }
	want := Preemption{
		Interval: 3 * time.Second, Wait: 15 * time.Second, BalanceWait: 5 * time.Minute,
		PerRound: float64(float32(0.1)), DeadZone: 0.1, Damping: 0.2, IntraQueue: IntraQueue{Threshold: 0.5, Limit: float64(float32(0.2))},
	}
	on := keyMonitors + "=true;" + keyIntraQueue + "=true;"
	expect(t, "defaults", read(""), want)
	expect(t, "only other monitors", read(on+keyMonitorPolicies+"="+builtInMonitors[0]), want)
	want.Enabled, want.IntraQueue.Enabled, want.IntraQueue.PriorityFirst, want.Wait, want.Damping = true, true, true, 0, 0.3
	expect(t, "on", read(on+keyIntraQueueOrder+"=PRIORITY_FIRST;"+keyPreemptionWait+"=0;"+keyDamping+"=0.3"), want)
}
