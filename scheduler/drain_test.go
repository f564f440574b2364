package scheduler_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"capstan/scheduler"
	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

func TestADrainKeepsItsDeadlineThroughAFailoverAndTheAgentsRestart(t *testing.T) {
	c := New(t, config.Default())
	c.Nodes(1, 8)
	app := c.Job("ana", "", 3, 1)
	c.Live(time.Second)
	c.Must(c.DrainNode("n1", new(int64(60_000))))
	later := c.Job("ana", "", 1, 1)
	c.Live(30 * time.Second)
	wantGB(c, "the cluster", queueReport(c, "root", "").Maximum, 3)
	if why := c.Explain(later); why.Reason != scheduler.NodesSkipped || !strings.Contains(why.Message, "n1 (draining)") {
		t.Fatalf("the later job waits for %+v", why)
	}

	c.Failover()
	c.Node("n1", Size(16, 64), "")
	c.Live(25 * time.Second)
	wantContainers(c, []uint32{app, later}, 3, 0)
	c.Live(10 * time.Second)
	wantContainers(c, []uint32{app, later}, 0, 0)
	if why := c.ClosedReason(1); why != "drained" || c.State().App(app).Failed != 0 {
		t.Fatalf("the node is %q, and %d tasks failed", why, c.State().App(app).Failed)
	}

	last := c.Job("ana", "", 1, 1)
	c.Must(c.DrainNode("n1", nil))
	c.Live(time.Second)
	wantContainers(c, []uint32{app, later, last}, 3, 1, 1)
}

func TestOnlyANodeWhoseAgentHasGoneIsForgotten(t *testing.T) {
	c := New(t, config.Default())
	c.Nodes(2, 2)
	app := c.Job("ana", "", 4, 1)
	c.Live(time.Second)
	if err := c.ForgetNode("n1"); !errors.Is(err, scheduler.ErrRefused) {
		t.Fatalf("forgetting a live node gave %v", err)
	}
	c.NodeDetached(1)
	c.Must(c.ForgetNode("n1"))
	wantContainers(c, []uint32{app}, 2)
	if err := c.DrainNode("n1", nil); !errors.Is(err, scheduler.ErrNotFound) {
		t.Fatalf("a forgotten node gave %v", err)
	}
	c.Node("n1", Size(2, 2), "")
	c.Live(time.Second)
	wantContainers(c, []uint32{app}, 4)
}
