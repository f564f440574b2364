package scheduler_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	. "capstan/scheduler/schedulertest"
)

func TestPromisedIDsAreUsedInAnyOrderButOnlyOnce(t *testing.T) {
	c := yarnCluster(t, "yarn.resourcemanager.max-completed-applications=0")
	first, second, unused := c.YarnApp("ana", "a"), c.YarnApp("ana", "a"), c.YarnApp("ana", "a")
	c.Failover()
	wantSame(t, "numbers", []uint32{c.Job("ana", "a", 1, 1), c.Start(second), c.Start(first)}, 4, 2, 1)
	for _, number := range []uint32{1, 2} {
		c.Kill(number, "")
		c.Settle()
	}
	if _, err := c.Submit(first); c.State().App(1) != nil || !errors.Is(err, scheduler.ErrRefused) {
		t.Errorf("the id of a forgotten app got %v", err)
	}
	if totals := c.State().Forgotten(); len(totals) != 1 || totals[0].GetKilled() != 1 {
		t.Errorf("it left the totals %v", totals)
	}
	c.BeginEpoch(false)
	if _, err := c.Submit(unused); !errors.Is(err, scheduler.ErrRefused) {
		t.Errorf("an id from before a restore got %v", err)
	}
}

func TestANewLeaderRepeatsALaunchUntilTheMasterIsSeen(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	app := c.Start(c.YarnApp("ana", "a"))
	c.Schedule()
	launches := c.TakeErrands()
	c.Failover()
	wantSame(t, "errands", c.TakeErrands(), launches...)
	m.Running = append(m.Running, launches[0].ID.Container)
	m.Beat()
	c.Failover()
	c.LaunchFailed(launches[0].ID.Container, "its answer was lost")
	wantSame(t, "errands", c.TakeErrands())
	c.Kill(app, "")
	launches[0].Stop = true
	wantSame(t, "errands", c.TakeErrands(), launches...)
}

func TestALaunchIsRepeatedOnANodeManagerThatRestartedBeforeListingIt(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	startMaster(c, c.Start(c.YarnApp("ana", "a")), m).obtain(1, Size(1, 1))
	c.Start(c.YarnApp("ana", "a"))
	c.Schedule()
	launch := c.TakeErrands()[0]
	_, err := c.AddManager(ManagerAt("h1", Size(8, 8)), m.Say())
	c.Must(err)
	wantSame(t, "errands before it has its keys", c.TakeErrands())
	m.Beat()
	m.Beat()
	wantSame(t, "errands", c.TakeErrands(), launch)
}

func TestOnlyRecentFailuresOfAMastersOwnCount(t *testing.T) {
	c := yarnCluster(t)
	m, sub := c.Manager("h1", Size(8, 8)), c.YarnApp("ana", "a")
	sub.Yarn.FailureWindow = 10_000
	app := c.State().App(c.Start(sub))
	crash := func(status int32) {
		startMaster(c, app.Number, m)
		m.End(m.Running[0], status)
		m.Beat()
	}
	crash(1)
	crash(-101)
	c.Run(11 * time.Second)
	if crash(1); app.Ended() {
		t.Fatalf("it ended with one recent failure: %s", app.Diagnostics)
	}
	if crash(7); app.State != modelpb.AppState_APP_STATE_FAILED || !strings.Contains(app.Diagnostics, "attempt 4 was its last") || app.LastAttempt().GetExitStatus() != 7 {
		t.Errorf("it is %v: %s", app.State, app.Diagnostics)
	}
}

func TestANewMasterShunsTheNodeWhereTheLastFailed(t *testing.T) {
	c := yarnCluster(t, "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled=true", "yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold=0.9")
	large, small, sub := c.Manager("h1", Size(8, 8)), c.Manager("h2", Size(1, 8)), c.YarnApp("ana", "a")
	sub.Master.Places = []*logpb.Place{{Name: "h1", Count: 1}}
	app := c.Start(sub)
	startMaster(c, app, large, small)
	large.End(large.Running[0], 1)
	large.Beat()
	c.Run(2 * time.Second)
	am := startMaster(c, app, large, small)
	if len(small.Running) != 1 || len(am.obtain(2, Size(1, 1))) != 2 {
		t.Errorf("the second master is on %v, or its own asks shun the node too", c.State().App(app).LastAttempt().GetNode())
	}
}

func TestUsageIsSummedOverTime(t *testing.T) {
	c := yarnCluster(t)
	m := c.Manager("h1", Size(8, 8))
	am := startMaster(c, c.Start(c.YarnApp("ana", "a")), m)
	c.Run(2 * time.Second)
	worker := am.obtain(1, Size(3, 1))[0]
	c.Run(5 * time.Second)
	m.End(worker, 0)
	m.Beat()
	c.Run(3 * time.Second)
	if memory, vcores := c.State().App(am.App).Consumed(c.Now()); memory != (10+3*5)*1024*1000 || vcores != 15*1000 {
		t.Errorf("it consumed %d MB and %d vcores for a millisecond", memory, vcores)
	}
}

func TestALifetimeMovesWithinItsQueuesMaximum(t *testing.T) {
	c := yarnCluster(t, "root.a.maximum-application-lifetime=100", "root.a.default-application-lifetime=10")
	app := c.Start(c.YarnApp("ana", "a"))
	if _, err := c.SetDeadline(app, c.Now()-1); !errors.Is(err, scheduler.ErrInvalid) {
		t.Errorf("a time in the past got %v", err)
	}
	if deadline, err := c.SetDeadline(app, c.Now()+500_000); err != nil || deadline != Epoch+100_000 {
		t.Fatalf("got %d, %v", deadline, err)
	}
	c.Run(99 * time.Second)
	alive := !c.State().App(app).Ended()
	if c.Run(time.Second); !alive || !c.State().App(app).Ended() {
		t.Error("it did not end at its new deadline")
	}
}

func TestANewKeySignsOnlyOnceEveryNodeMustHaveIt(t *testing.T) {
	c, made := yarnCluster(t), int32(0)
	after := func(wait time.Duration) []int32 {
		c.Advance(c.Now() + wait.Milliseconds())
		c.RollKeys(func() *logpb.TokenKey {
			made++
			return &logpb.TokenKey{Id: made}
		})
		ring := c.State().TokenKeys.GetContainer()
		return []int32{ring[0].GetId(), c.SigningKey(ring).GetId(), scheduler.NewestKey(ring).GetId()}
	}
	const what = "oldest, signing and newest"
	wantSame(t, what, after(0), 1, 1, 1)
	wantSame(t, what, after(23*time.Hour), 1, 1, 1)
	wantSame(t, what, after(time.Hour), 1, 1, 4)
	c.Failover()
	wantSame(t, what, after(14*time.Minute), 1, 1, 4)
	wantSame(t, what, after(time.Minute), 1, 4, 4)
	wantSame(t, what, after(24*time.Hour), 4, 4, 7)
}

func TestAMasterHearsTheEndOfAKeptContainerThatItReleased(t *testing.T) {
	c := yarnCluster(t)
	m, sub := c.Manager("h1", Size(8, 8)), c.YarnApp("ana", "a")
	sub.Master = scheduler.Master{Attempts: 2, KeepContainers: true}
	app := c.Start(sub)
	kept := startMaster(c, app, m).obtain(1, Size(1, 1))
	m.Running = append(m.Running, kept...)
	m.Beat()
	m.End(m.Running[0], 1)
	m.Beat()
	am := startMaster(c, app, m)
	am.call(scheduler.Heartbeat{Release: kept})
	wantSame(t, "kills", m.Beat().Kill, c.Stamped(kept[0]))
	m.End(kept[0], 143)
	m.Beat()
	wantSame(t, "ends", am.ends(), scheduler.ExitAborted)
}

func TestARestoreReplacesOnlyTheKeysOfMasters(t *testing.T) {
	c, made := yarnCluster(t), int32(0)
	fresh := func() *logpb.TokenKey {
		made++
		return &logpb.TokenKey{Id: made}
	}
	if c.RevokeMasterTokens(&logpb.TokenKey{}); c.State().TokenKeys != nil {
		t.Fatal("a cluster without YARN got keys")
	}
	c.RollKeys(fresh)
	c.BeginEpoch(false)
	c.RevokeMasterTokens(fresh())
	c.RollKeys(fresh)
	keys := c.State().TokenKeys
	wantSame(t, "the oldest keys", []int32{keys.GetContainer()[0].GetId(), keys.GetNode()[0].GetId(), keys.GetMaster()[0].GetId()}, 1, 2, 4)
}
