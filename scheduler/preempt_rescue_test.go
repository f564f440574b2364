package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"capstan/scheduler"
	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

func TestAGuaranteeIsReclaimedHoweverFreeRoomIsCutUp(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := preempting(t, []int{50, 50}, pre+"max_ignored_over_capacity=0", fmt.Sprint(pre, "natural_termination_factor=", []float64{1, 0.2}[seed%2]))
		nodes, nodeGB := 4+2*random.IntN(6), 8+random.Int64N(9)
		c.Nodes(nodes, nodeGB)
		hogGB, gb := 1+random.Int64N(7), 1+random.Int64N(7)
		hog := c.Job("ana", "a", uint32(int64(nodes)*(nodeGB-random.Int64N(2))/hogGB), hogGB)
		c.Live(time.Second)
		// The waiting job fits on the half of the nodes that the other queue can do without.
		tasks := 1 + random.IntN(nodes/2)
		waiting := c.Job("ben", "b", uint32(tasks), gb)
		c.Live(5 * time.Minute)
		kept := int64(c.State().App(hog).Containers()) * hogGB
		if got := c.State().App(waiting).Containers(); got < tasks && kept > int64(nodes)*nodeGB/2+gb {
			t.Errorf("seed %d: %d of %d tasks of %dG run, while the other queue keeps %dG of %d x %dG", seed, got, tasks, gb, kept, nodes, nodeGB)
		}
	}
}

func TestCoresAreReclaimedUnderTheMemoryOnlyCalculator(t *testing.T) {
	c := preempting(t, []int{50, 50})
	for i := range 4 {
		c.Node(fmt.Sprint("n", i), Size(32, 8), "")
	}
	hog := c.Job("ana", "a", 99, 1)
	c.Live(time.Second)
	waiting := c.Job("ben", "b", 99, 1)
	c.Live(5 * time.Minute)
	wantContainers(c, []uint32{hog, waiting}, 16, 16)
	wantPreempted(c, []uint32{hog, waiting}, 16, 0)
}

func TestAnExcessOfCoresCostsNothingWhileOnlyMemoryIsShort(t *testing.T) {
	c := preempting(t, []int{10, 10, 80})
	c.Nodes(10, 10)
	apps := []uint32{c.Start(JobOf("ana", "a", 10, Size(1, 8))), c.Job("cyd", "c", 87, 1)}
	c.Live(time.Second)
	c.Job("ben", "b", 10, 1)
	c.Live(time.Minute)
	wantPreempted(c, apps, 0, 0)
}

func TestManyWaitingJobsAndManyVictimsDoNotUseUpARound(t *testing.T) {
	c := preempting(t, []int{50, 50})
	c.Nodes(80, 64)
	hog := c.Job("ana", "a", 80*64, 1)
	place(c, 80*64)
	for range 600 {
		c.Job("ben", "b", 1, 1)
	}
	c.Live(70 * time.Second)
	wantPreempted(c, []uint32{hog}, 600)
}

func TestAsksWithoutASeatHideNoLaterOne(t *testing.T) {
	c := preempting(t, []int{50, 50}, "root.b.maximum-am-resource-percent=1")
	c.Nodes(4, 8)
	stuck := master(c, "ben", "b", 1)
	hog := c.Job("ana", "a", 99, 1)
	c.Live(time.Second)
	for priority := range int32(600) {
		ask(c, stuck, scheduler.Ask{Priority: priority, Place: "absent", Count: 1}, scheduler.Ask{Priority: priority, Size: Size(1, 1), Count: 1, Strict: true})
	}
	waiting := c.Job("cyd", "b", 4, 1)
	c.Live(time.Minute)
	wantContainers(c, []uint32{hog, waiting}, 28, 4)
}

func TestInTheStarterPriorityDisplacesAndAgeDoesNot(t *testing.T) {
	properties, err := config.Starter("")
	if err != nil {
		t.Fatal(err)
	}
	c := New(t, properties)
	c.Nodes(4, 8)
	first := c.Job("ana", "default", 99, 1)
	c.Live(time.Second)
	equal := c.Job("ben", "default", 99, 1)
	for _, container := range c.Containers(first)[:8] {
		c.Exit(container, 0)
	}
	c.Live(time.Minute)
	wantContainers(c, []uint32{first, equal}, 24, 8)

	sub := JobOf("cyd", "default", 4, Size(1, 1))
	sub.Priority = new(int32(5))
	urgent := c.Start(sub)
	c.Live(time.Minute)
	wantContainers(c, []uint32{urgent}, 4)
}

func TestExplainSaysWhatKeepsPreemptionFromActing(t *testing.T) {
	for setting, want := range map[string]string{
		"root.a.disable_preemption=true":       "root.a.disable_preemption to false",
		pre + "observe_only=true":              "unset " + pre + "observe_only",
		pre + "total_preemption_per_round=0.1": "raise " + pre + "total_preemption_per_round",
		pre + "max_ignored_over_capacity=1":    "lower " + pre + "max_ignored_over_capacity",
		pre + "max_wait_before_kill=3600000":   "after a warning of 1h",
	} {
		c := preempting(t, []int{50, 50}, setting)
		c.Nodes(4, 8)
		c.Job("ana", "a", 99, 4)
		c.Live(time.Second)
		waiting := c.Job("ben", "b", 1, 1)
		c.Live(time.Minute)
		if why := c.Explain(waiting).Message; !strings.Contains(why, want) {
			t.Errorf("with %s it says %q, want %q", setting, why, want)
		}
	}
}
