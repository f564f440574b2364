package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	. "capstan/scheduler/schedulertest"
)

func wantSkip(c *Cluster, want string) {
	c.T.Helper()
	if got := c.SkipReason(1); got != want {
		c.T.Fatalf("the node is skipped for %q, want %q", got, want)
	}
}

func TestASilentNodeIsSkippedUntilItsNextHeartbeat(t *testing.T) {
	for want, silence := range map[string]func(*Cluster){
		"heartbeat timed out":   func(c *Cluster) { c.Advance(c.Now() + 1) },
		"gone from gossip":      func(c *Cluster) { c.NodeDied("n1") },
		"its agent has stopped": func(c *Cluster) { c.PauseNode(1) },
	} {
		c := New(t, config.Default())
		c.Nodes(1, 8)
		c.Advance(c.Now() + 2000)
		wantSkip(c, "")
		silence(c)
		wantSkip(c, want)
		apps := []uint32{c.Job("ana", "", 1, 1)}
		c.Schedule()
		wantContainers(c, apps, 0)
		c.UpdateNode(1)
		c.Schedule()
		wantContainers(c, apps, 1)
	}
}

func TestIdleHeartbeatsAndRepeatedRegistrationsLogNothing(t *testing.T) {
	c := New(t, config.Default())
	c.Nodes(3, 8)
	c.Drain()
	version := c.Version()
	c.Run(time.Minute)
	c.Node("n1", Size(8, 64), "")
	if c.Settle(); len(c.Undrained()) > 0 || c.Version() != version {
		t.Fatalf("got the records %v, and woke the threads %d times", c.Undrained(), c.Version()-version)
	}
}

func TestALongSkipSurvivesATakeoverAndAShortOneDoesNot(t *testing.T) {
	for silence, want := range map[time.Duration]string{6 * time.Second: "", 7 * time.Second: "heartbeat timed out"} {
		c := New(t, config.Default())
		c.Nodes(1, 8)
		c.Silent["n1"] = true
		c.Run(silence)
		c.Failover()
		wantSkip(c, want)
	}
}

func TestSkipsAreLoggedAtALimitedRate(t *testing.T) {
	c := New(t, config.Default())
	c.Nodes(100, 8)
	for i := range 20 {
		c.Silent[fmt.Sprint("n", i+1)] = true
		c.Run(time.Second)
	}
	c.Run(30 * time.Second)
	if notes := c.TakeNotes(); len(notes) != 3 || !strings.Contains(notes[0], "n1 (heartbeat timed out)") {
		t.Fatalf("20 nodes that fell silent over 20 s gave the lines %q, want three", notes)
	}
}

func TestWhenASilentNodeIsLost(t *testing.T) {
	for name, test := range map[string]struct {
		dead, restarting bool
		after            time.Duration
	}{
		"dead in gossip":      {dead: true, after: time.Minute},
		"alive in gossip":     {after: 10 * time.Minute},
		"announced a restart": {dead: true, restarting: true, after: 10 * time.Minute},
	} {
		c := New(t, config.Default())
		c.Nodes(1, 8)
		app := c.Job("ana", "", 1, 1)
		c.Schedule()
		c.Nodes(1, 8)
		if c.Silent["n1"], c.Dead["n1"] = true, test.dead; test.restarting {
			c.PauseNode(1)
		}
		c.Run(test.after - time.Second)
		before := c.Containers(app)[0]
		c.Run(time.Second)
		after := c.Containers(app)[0]
		if before.Node != 1 || after.Node != 2 || after.ID == before.ID || c.State().Node(1).State != modelpb.NodeState_NODE_STATE_LOST {
			t.Errorf("%s: the task went from %+v to %+v", name, before, after)
		}
		wantGB(c, "the cluster", queueReport(c, "root", "").Maximum, 8)
	}
}

func ordersOf(c *Cluster) (launches, kills []uint64) {
	for _, order := range c.TakeOrders() {
		if order.Command == nil {
			kills = append(kills, order.ID.Sequence)
		} else {
			launches = append(launches, order.ID.Sequence)
		}
	}
	return launches, kills
}

func TestANodeThatAttachesAgainIsBroughtIntoLine(t *testing.T) {
	for incarnation, want := range map[string][2][]uint64{"first": {{2}, {9}}, "second": {nil, {1, 9}}} {
		c := New(t, config.Default())
		c.Nodes(1, 8)
		app := c.Job("ana", "", 2, 1)
		c.Schedule()
		c.Failover()
		_, err := c.AddNode(scheduler.Registration{
			Name: "n1", Incarnation: incarnation, Capacity: Size(8, 64), Gossips: true,
			Containers: []ids.Container{{App: app, Attempt: 1, Sequence: 9}, {App: app, Attempt: 1, Sequence: 1}},
		})
		c.Must(err)
		if launches, kills := ordersOf(c); !slices.Equal(launches, want[0]) || !slices.Equal(kills, want[1]) {
			t.Errorf("%s incarnation: launches %v and kills %v, want %v", incarnation, launches, kills, want)
		}
	}
}

func TestBadRegistrationsChangeNothing(t *testing.T) {
	c := New(t, config.Default())
	c.Drain()
	tooMany := Size(1, 1)
	for i := range resource.MaxTypes - 2 {
		tooMany[fmt.Sprint("kind", i)] = 1
	}
	for _, r := range []scheduler.Registration{
		{Name: "a b", Incarnation: "i", Capacity: Size(1, 1)},
		{Name: "n", Capacity: Size(1, 1)},
		{Name: "n", Incarnation: "i", Capacity: Size(0, 1)},
		{Name: "n", Incarnation: "i", Capacity: Size(1<<40, 1)},
		{Name: "n", Incarnation: "i", Capacity: Size(1, 1), Label: "a,b"},
		{Name: "n", Incarnation: "i", Capacity: Size(1, 1), Rack: "\x1b[2J"},
		{Name: "n", Incarnation: "i", Capacity: tooMany},
	} {
		if _, err := c.AddNode(r); !errors.Is(err, scheduler.ErrInvalid) && !errors.Is(err, scheduler.ErrRefused) || len(c.Undrained()) > 0 {
			t.Errorf("%+v gave %v and %d records", r, err, len(c.Undrained()))
		}
	}
}
