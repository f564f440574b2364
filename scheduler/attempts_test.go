package scheduler_test

import (
	"errors"
	"testing"
	"time"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

// runningMaster has its own container and two that it has started, on a cluster of one node.
func runningMaster(t *testing.T, keep bool) (*Cluster, uint32) {
	c := New(t, config.Default())
	c.Nodes(1, 8)
	command := &modelpb.Command{Argv: []string{"serve"}}
	app := c.Start(scheduler.Submission{Size: Size(1, 1), Master: scheduler.Master{Command: command, KeepContainers: keep}})
	if registered, _ := c.RegisterMaster(scheduler.Attempt{App: app}); registered {
		t.Fatal("the master registered before its container existed")
	}
	c.Schedule()
	_, err := c.RegisterMaster(scheduler.Attempt{App: app, Number: 1})
	c.Must(err)
	ask(c, app, scheduler.Ask{Size: Size(1, 1), Count: 3})
	c.Schedule()
	ask(c, app)
	_, err = c.StartContainers(scheduler.Attempt{App: app}, []scheduler.Start{{ID: c.Containers(app)[1].ID, Command: command}, {ID: c.Containers(app)[2].ID, Command: command}})
	c.Must(err)
	c.TakeOrders()
	return c, app
}

func TestAFailedMasterIsRetriedAndTheOldOneIsShutOut(t *testing.T) {
	c, app := runningMaster(t, false)
	c.Exit(c.Containers(app)[0], 1)
	if _, kills := ordersOf(c); len(kills) != 2 {
		t.Fatalf("the attempt's end killed %v", kills)
	}
	c.Failover()
	c.Live(time.Second)
	wantContainers(c, []uint32{app}, 1)
	if _, err := c.RegisterMaster(scheduler.Attempt{App: app, Number: 1}); !errors.Is(err, scheduler.ErrRefused) || c.Containers(app)[0].ID.Attempt != 2 {
		t.Fatalf("the first attempt's call gave %v, beside %v", err, c.Containers(app))
	}
	c.Exit(c.Containers(app)[0], 7)
	wantState(c, app, modelpb.AppState_APP_STATE_FAILED, "attempt 2 was its last, and its master exited with status 7")
}

func TestKeptContainersPassToTheNextMasterWithTheirNews(t *testing.T) {
	c, app := runningMaster(t, true)
	containers := c.Containers(app)
	c.Exit(containers[0], 1)
	c.Exit(containers[1], 0)
	c.Failover()
	c.Schedule()
	wantContainers(c, []uint32{app}, 2)
	_, err := c.RegisterMaster(scheduler.Attempt{App: app, Number: 2})
	c.Must(err)
	c.Exit(containers[2], 0)
	wantNews(c, ask(c, app), -2, -3)
}

func TestALostMasterUsesUpNoAttemptAndASilentOneDoes(t *testing.T) {
	c, app := runningMaster(t, false)
	for range 3 {
		c.RemoveNode(c.State().LastNode, modelpb.NodeState_NODE_STATE_LOST)
		c.Nodes(1, 8)
		c.Schedule()
	}
	c.Live(20 * time.Minute)
	if got := c.State().App(app); got.Attempt != 5 || got.Ended() {
		t.Fatalf("the app is %v in attempt %d, want the fifth", got.State, got.Attempt)
	}
	c.Live(5 * time.Second)
	wantState(c, app, modelpb.AppState_APP_STATE_FAILED, "silent")
}

func TestAPauseOfTheLeaderIsNobodysSilence(t *testing.T) {
	c, app := runningMaster(t, false)
	c.Advance(c.Now() + time.Hour.Milliseconds())
	c.Overlook(time.Hour.Milliseconds())
	c.Tick(func(string) bool { return false })
	wantSkip(c, "")
	wantContainers(c, []uint32{app}, 4)
}

func TestAMasterIsActivatedWhenAnotherQueueGivesUpRoom(t *testing.T) {
	c := New(t, Properties("root.queues=a,b", "root.a.capacity=20", "root.b.capacity=80", "user-limit-factor=10"))
	c.Nodes(5, 8)
	hog := c.Job("ana", "b", 32, 1)
	c.Run(time.Second)
	apps := []uint32{master(c, "ben", "a", 1), master(c, "ben", "a", 1)}
	wantActive(c, apps, true, false)
	c.Kill(hog, "")
	c.Live(2 * time.Second)
	wantActive(c, apps, true, true)
}
