package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

func attach(c *Cluster, first, last int, gb int64) {
	for i := first; i <= last; i++ {
		c.Node(fmt.Sprint("n", i), Size(gb, 64), "")
	}
}

func TestANewLeaderUsesTheAgentsThatHaveAttachedOnceThereAreEnough(t *testing.T) {
	for _, multiNode := range []string{"false", "true"} {
		for attached, wantUsed := range map[int]int{0: 40, 31: 40, 32: 32, 39: 39} {
			c := New(t, Properties("root.queues=default", "root.default.capacity=100", "multi-node-placement-enabled="+multiNode))
			c.Nodes(40, 1)
			c.Failover()
			attach(c, 1, attached, 1)
			apps := []uint32{c.Job("ana", "", 40, 1)}
			c.Schedule()
			wantContainers(c, apps, wantUsed)
			attach(c, attached+1, 40, 1)
			c.Schedule()
			wantContainers(c, apps, 40)
		}
	}
}

func TestALabelsWorkDoesNotPileUpOnItsFirstAgent(t *testing.T) {
	c := New(t, Properties("root.queues=default", "root.default.capacity=100", "root.accessible-node-labels.x.capacity=100", "root.default.accessible-node-labels.x.capacity=100"))
	c.Nodes(40, 64)
	for i := range 20 {
		c.Node(fmt.Sprint("x", i), Size(64, 64), "x")
	}
	c.Failover()
	attach(c, 1, 40, 64)
	c.Node("x0", Size(64, 64), "x")
	job := JobOf("ana", "", 60, Size(1, 1))
	job.Label = "x"
	c.Start(job)
	c.Schedule()
	if got := c.State().NodeNamed("x0").Containers(); got != 3 {
		t.Errorf("one of 20 nodes got %d of 60 tasks", got)
	}
}

func TestAnAgentThatHasYetToAttachCannotBeRemoved(t *testing.T) {
	c := New(t, config.Default())
	c.Nodes(40, 1)
	c.Failover()
	attach(c, 1, 39, 1)
	if c.ForgetNode("n40") == nil {
		t.Error("a live node was removed")
	}
}

func TestNothingIsPreemptedForRoomThatALateAgentHas(t *testing.T) {
	c := preempting(t, []int{20, 80})
	c.Nodes(32, 4)
	c.Job("ana", "a", 128, 1)
	c.Schedule()
	c.Nodes(32, 4)
	c.Run(time.Second)
	c.Failover()
	attach(c, 1, 32, 4)
	apps := []uint32{c.Job("bo", "b", 100, 1)}
	c.Schedule()
	wantContainers(c, apps, 0)
	c.Advance(c.Now() + 250)
	if c.Tick(func(string) bool { return true }); len(c.State().Warned) > 0 {
		t.Errorf("%d containers were warned beside 32 empty nodes", len(c.State().Warned))
	}
	attach(c, 33, 64, 4)
	c.Schedule()
	wantContainers(c, apps, 100)
}
