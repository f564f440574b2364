package scheduler_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	. "capstan/scheduler/schedulertest"
)

func withMaster(t *testing.T) (*Cluster, uint32) {
	c := New(t, config.Default())
	c.Nodes(1, 8)
	return c, master(c, "ana", "", 1)
}

// wantNews takes grants as positive sequence numbers, and completions as negative ones.
func wantNews(c *Cluster, answer scheduler.Answer, want ...int) {
	c.T.Helper()
	var got []int
	for _, notice := range answer.Notices {
		if got = append(got, int(notice.GetSequence())); notice.GetEnded() != nil {
			got[len(got)-1] *= -1
		}
	}
	if !slices.Equal(got, want) {
		c.T.Fatalf("the master heard %v, want %v", got, want)
	}
}

func TestARepeatedCallGetsTheSameAnswerAndTakesEffectOnce(t *testing.T) {
	c, app := withMaster(t)
	beat := scheduler.Heartbeat{Asks: []scheduler.Ask{{Size: Size(1, 1), Count: 2}}}
	for range 3 {
		answer, err := c.Allocate(scheduler.Attempt{App: app}, beat)
		c.Must(err)
		wantNews(c, answer)
		c.Schedule()
		c.Failover()
	}
	wantContainers(c, []uint32{app}, 2)
	for range 3 {
		answer, err := c.Allocate(scheduler.Attempt{App: app}, scheduler.Heartbeat{ResponseID: 1})
		c.Must(err)
		wantNews(c, answer, 1, 2)
		c.Failover()
	}
	wantNews(c, ask(c, app))
	c.Drain()
	if ask(c, app); len(c.Undrained()) > 0 {
		t.Fatalf("an idle call logged %v", c.Undrained())
	}
	if _, err := c.Allocate(scheduler.Attempt{App: app}, scheduler.Heartbeat{ResponseID: 77}); !errors.Is(err, scheduler.ErrRefused) {
		t.Fatalf("a response id out of step gave %v", err)
	}
}

func TestARepeatedIdWithNewAsksAppliesThem(t *testing.T) {
	c, app := withMaster(t)
	for priority := range int32(2) {
		_, err := c.Allocate(scheduler.Attempt{App: app}, scheduler.Heartbeat{Asks: []scheduler.Ask{{Priority: priority, Size: Size(1, 1), Count: 1}}})
		c.Must(err)
	}
	c.Schedule()
	wantContainers(c, []uint32{app}, 2)
}

func TestCountsOverwriteAndSmallerPrioritiesComeFirst(t *testing.T) {
	c, app := withMaster(t)
	ask(c, app, scheduler.Ask{Priority: 9, Size: Size(1, 1), Count: 1<<31 - 1}, scheduler.Ask{Priority: 5, Size: Size(1, 1), Count: 7},
		scheduler.Ask{Priority: 1, Size: Size(1, 1), Count: 7})
	ask(c, app, scheduler.Ask{Priority: 1}, scheduler.Ask{Priority: 5, Size: Size(3, 1), Count: 2})
	c.Schedule()
	var priorities []int32
	for _, notice := range ask(c, app).Notices {
		priorities = append(priorities, notice.GetAsk().GetPriority())
	}
	if !slices.Equal(priorities, []int32{5, 5, 9, 9}) {
		t.Fatalf("the grants have the priorities %v", priorities)
	}
}

func TestOneBadAskRefusesTheWholeCall(t *testing.T) {
	c, app := withMaster(t)
	c.Drain()
	_, err := c.Allocate(scheduler.Attempt{App: app}, scheduler.Heartbeat{Asks: []scheduler.Ask{{Size: Size(1, 1), Count: 1}, {Priority: 2, Size: Size(9, 1), Count: 1}}})
	if !errors.Is(err, scheduler.ErrInvalid) || len(c.Undrained()) > 0 {
		t.Fatalf("got %v and the records %v", err, c.Undrained())
	}
}

func TestStartingAndReleasingContainers(t *testing.T) {
	c, app := withMaster(t)
	ask(c, app, scheduler.Ask{Size: Size(1, 1), Count: 2})
	c.Schedule()
	started, unstarted := c.Containers(app)[0], c.Containers(app)[1]
	start := []scheduler.Start{{ID: started.ID, Command: &modelpb.Command{Argv: []string{"serve"}}}}
	if _, err := c.StartContainers(scheduler.Attempt{App: app}, start); !errors.Is(err, scheduler.ErrInvalid) {
		t.Fatalf("starting a container that the master has not heard of gave %v", err)
	}
	answer := ask(c, app)
	for range 2 {
		_, err := c.StartContainers(scheduler.Attempt{App: app}, start)
		c.Must(err)
	}
	answer, err := c.Allocate(scheduler.Attempt{App: app}, scheduler.Heartbeat{ResponseID: answer.ResponseID, Release: []ids.Container{started.ID, unstarted.ID, unstarted.ID}})
	c.Must(err)
	wantNews(c, answer, -2)
	if launches, kills := ordersOf(c); !slices.Equal(launches, []uint64{1}) || !slices.Equal(kills, []uint64{1}) {
		t.Fatalf("launches %v and kills %v, want one of each", launches, kills)
	}
	wantContainers(c, []uint32{app}, 1)
	c.Exit(started, 143)
	if answer = ask(c, app); answer.Notices[0].GetEnded().GetExitStatus() != scheduler.ExitAborted {
		t.Fatalf("a released container ended as %v", answer.Notices)
	}
}

func TestAGrantThatDiesUnseenIsAskedForAgain(t *testing.T) {
	c, app := withMaster(t)
	ask(c, app, scheduler.Ask{Size: Size(1, 1), Count: 1})
	c.Schedule()
	c.RemoveNode(1, modelpb.NodeState_NODE_STATE_LOST)
	c.Nodes(1, 8)
	c.Schedule()
	wantNews(c, ask(c, app), 2)
}

func TestUnstartedContainersAndSilentMastersExpire(t *testing.T) {
	c, app := withMaster(t)
	c.Amend("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms=30000")
	ask(c, app, scheduler.Ask{Size: Size(1, 1), Count: 1})
	c.Schedule()
	wantNews(c, ask(c, app), 1)
	c.Run(30 * time.Second)
	wantNews(c, ask(c, app))
	c.Run(time.Second)
	wantNews(c, ask(c, app), -1)
	c.Run(10 * time.Minute)
	wantState(c, app, modelpb.AppState_APP_STATE_RUNNING, "")
	c.Run(time.Second)
	wantState(c, app, modelpb.AppState_APP_STATE_FAILED, "silent")
}

func TestHugeDiagnosticsAreCut(t *testing.T) {
	c, app := withMaster(t)
	for range 2 {
		c.Must(c.FinishMaster(scheduler.Attempt{App: app}, true, strings.Repeat("é", 10<<20)))
	}
	if kept := c.State().App(app).Diagnostics; len(kept) > 16<<10 || !strings.HasSuffix(kept, "é...") {
		t.Fatalf("kept %d bytes", len(kept))
	}
}

func TestMastersWaitForTheFirstNode(t *testing.T) {
	c := New(t, config.Default())
	apps := []uint32{master(c, "ana", "", 1)}
	wantActive(c, apps, false)
	c.Node("labelled", Size(8, 8), "x")
	wantActive(c, apps, true)
}
