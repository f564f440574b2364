package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	. "capstan/scheduler/schedulertest"
	"capstan/scheduler/state"
)

// The numbers in this file are those that Hadoop's own tests and manual give for the same set-ups.

const dominant = "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"

// queueA founds a cluster whose queue a has a capacity, beside an idle b.
func queueA(t *testing.T, capacity float64, settings ...string) *Cluster {
	t.Helper()
	base := []string{"root.queues=a,b", fmt.Sprint("root.a.capacity=", capacity), fmt.Sprint("root.b.capacity=", 100-capacity)}
	return New(t, Properties(append(base, settings...)...))
}

func wantContainers(c *Cluster, apps []uint32, want ...int) {
	c.T.Helper()
	var got []int
	for _, app := range apps {
		got = append(got, c.State().App(app).Containers())
	}
	if !slices.Equal(got, want) {
		c.T.Fatalf("containers are %v, want %v", got, want)
	}
}

func queueReport(c *Cluster, path, label string) scheduler.QueueReport {
	c.T.Helper()
	c.Settle()
	reports, err := c.Queues(label)
	c.Must(err)
	return reports[slices.IndexFunc(reports, func(r scheduler.QueueReport) bool { return r.Queue.Path == path })]
}

func wantGB(c *Cluster, what string, got resource.Vector, gb int64) {
	c.T.Helper()
	if got[resource.Memory] != gb<<10 {
		c.T.Fatalf("%s is %d MB, want %d GB", what, got[resource.Memory], gb)
	}
}

// master submits an app with a master of some GB, and registers it if it is active.
func master(c *Cluster, user, queue string, gb int64) uint32 {
	c.T.Helper()
	sub := scheduler.Submission{Caller: config.Caller{User: user}, Queue: queue}
	if gb > 0 {
		sub.Size = Size(gb, 1)
	}
	app := c.Start(sub)
	_, err := c.RegisterMaster(scheduler.Attempt{App: app})
	c.Must(err)
	return app
}

// ask makes a master's next allocate call.
func ask(c *Cluster, app uint32, asks ...scheduler.Ask) scheduler.Answer {
	c.T.Helper()
	answer, err := c.Allocate(scheduler.Attempt{App: app}, scheduler.Heartbeat{ResponseID: c.State().App(app).Answered.GetResponseId(), Asks: asks})
	c.Must(err)
	return answer
}

func TestAUserMayEndOneContainerOverTheLimitButAQueueMayNot(t *testing.T) {
	c := queueA(t, 8.5)
	c.Nodes(1, 8)
	apps := []uint32{c.Job("ana", "a", 3, 1), c.Job("ana", "a", 2, 1)}
	c.Run(10 * time.Second)
	wantContainers(c, apps, 2, 0)
	c.Amend("root.a.user-limit-factor=10", "root.a.maximum-capacity=50")
	c.Run(10 * time.Second)
	wantContainers(c, apps, 3, 1)
}

func TestUserLimitFactor(t *testing.T) {
	for factor, want := range map[string][]int{"2": {2, 2}, "1": {1, 2}, "-1": {2, 2}} {
		c := queueA(t, 8.5, "root.a.minimum-user-limit-percent=50", "root.a.user-limit-factor="+factor)
		c.Nodes(2, 8)
		apps := []uint32{c.Job("ana", "a", 2, 3), c.Job("ben", "a", 2, 1)}
		c.Run(10 * time.Second)
		wantContainers(c, apps, want...)
	}
}

func TestMinimumUserLimitPercent(t *testing.T) {
	for _, want := range [][]int{{120}, {61, 59}, {41, 41, 38}, {31, 31, 31, 27}, {31, 31, 31, 27, 0}} {
		c := queueA(t, 100, "root.a.minimum-user-limit-percent=25")
		c.Nodes(12, 10)
		var apps []uint32
		for user := range want {
			apps = append(apps, c.Job(fmt.Sprint("user", user), "a", 200, 1))
		}
		c.Schedule()
		wantContainers(c, apps, want...)
	}
}

func TestTheQueueMaximumBindsEachResource(t *testing.T) {
	c := queueA(t, 80, dominant, "root.a.maximum-capacity=99", "root.a.user-limit-factor=10")
	c.Node("n", Size(100, 100), "")
	apps := []uint32{c.Start(JobOf("ana", "a", 1, Size(90, 10))), c.Start(JobOf("ana", "a", 1, Size(10, 10)))}
	c.Run(10 * time.Second)
	wantContainers(c, apps, 1, 0)
}

func TestHeadroom(t *testing.T) {
	c := queueA(t, 80)
	c.Nodes(2, 8)
	app := master(c, "ana", "a", 0)
	ask(c, app, scheduler.Ask{Size: Size(4, 1), Count: 1})
	c.Schedule()
	wantGB(c, "headroom", ask(c, app).Headroom, 9)
}

func wantActive(c *Cluster, apps []uint32, want ...bool) {
	c.T.Helper()
	c.Settle()
	var got []bool
	for _, app := range apps {
		got = append(got, c.State().App(app).Phase == state.Active)
	}
	if !slices.Equal(got, want) {
		c.T.Fatalf("active is %v, want %v", got, want)
	}
}

func TestMasterLimitsOfQueueAndUser(t *testing.T) {
	c := queueA(t, 10, "root.a.minimum-user-limit-percent=50", "root.a.user-limit-factor=5")
	c.Nodes(10, 16)
	wantGB(c, "the AM limit", queueReport(c, "root.a", "").MasterLimit, 16)
	apps := []uint32{master(c, "ana", "a", 4), master(c, "ana", "a", 4), master(c, "ana", "a", 4)}
	wantActive(c, apps, true, true, false)
	c.Must(c.FinishMaster(scheduler.Attempt{App: apps[0]}, false, ""))
	wantActive(c, apps, false, true, true)
	apps = append(apps, master(c, "ana", "a", 4), master(c, "ben", "a", 8), master(c, "cyd", "a", 8))
	wantActive(c, apps, false, true, true, false, true, false)
	if report := queueReport(c, "root", ""); report.ActiveApps != 3 || report.PendingApps != 2 {
		t.Fatalf("root counts %d active and %d pending apps, want 3 and 2", report.ActiveApps, report.PendingApps)
	}
}

func TestAQueuesFirstMasterIsAlwaysActivated(t *testing.T) {
	c := queueA(t, 8.5, "root.a.maximum-capacity=20", "root.b.maximum-capacity=99")
	c.Nodes(1, 50)
	wantGB(c, "a's AM limit", queueReport(c, "root.a", "").MasterLimit, 1)
	wantGB(c, "b's AM limit", queueReport(c, "root.b", "").MasterLimit, 5)
	apps := []uint32{master(c, "ana", "a", 2), master(c, "ben", "a", 1), c.Job("ben", "a", 1, 1)}
	wantActive(c, apps, true, false, true)
}

func TestEachAppGetsExactlyWhatItAsked(t *testing.T) {
	for _, mode := range []string{"multi-node-placement-enabled=false", "multi-node-placement-enabled=true", "schedule-asynchronously.enable=false"} {
		c := New(t, Properties("root.queues=a,b,c", "root.a.capacity=10", "root.b.capacity=20", "root.c.capacity=70", "user-limit-factor=100", mode))
		c.Nodes(10, 20)
		apps := []uint32{c.Job("ana", "a", 21, 1), c.Job("ana", "b", 41, 1), c.Job("ana", "c", 61, 1)}
		c.Run(time.Minute)
		wantContainers(c, apps, 21, 41, 61)
		wantGB(c, "root's usage", queueReport(c, "root", "").Used, 123)
	}
}

// scriptedReservations visits nodes by heartbeat, up to the point where continue-looking matters.
func scriptedReservations(t *testing.T, continueLooking bool) (c *Cluster, visit func(node uint32, used, reserved int64)) {
	c = queueA(t, 100, "schedule-asynchronously.enable=false", fmt.Sprint("reservations-continue-look-all-nodes=", continueLooking),
		"yarn.scheduler.maximum-allocation-mb=16384")
	c.Nodes(3, 8)
	// Hadoop's test has a maximum allocation of 16 GB, which here also takes a node of that size.
	c.Node("elsewhere", Size(16, 64), "other")
	ask(c, master(c, "ana", "a", 0),
		scheduler.Ask{Priority: 1, Size: Size(2, 1), Count: 1}, scheduler.Ask{Priority: 5, Size: Size(3, 1), Count: 2}, scheduler.Ask{Priority: 10, Size: Size(5, 1), Count: 2})
	visit = func(node uint32, used, reserved int64) {
		t.Helper()
		c.UpdateNode(node)
		report := queueReport(c, "root.a", "")
		wantGB(c, "used", report.Used, used)
		wantGB(c, "reserved", report.Reserved, reserved)
	}
	visit(1, 2, 0)
	visit(1, 5, 0)
	visit(2, 8, 0)
	visit(1, 13, 5)
	visit(3, 18, 5)
	return c, visit
}

func TestContinueLookingTradesAReservation(t *testing.T) {
	_, visit := scriptedReservations(t, true)
	visit(2, 18, 0)
}

func TestWithoutContinueLookingAnAskMustStarveFirst(t *testing.T) {
	c, visit := scriptedReservations(t, false)
	visit(2, 18, 5)
	c.Advance(c.Now() + 1999)
	visit(2, 18, 5)
	c.Advance(c.Now() + 1)
	visit(2, 18, 0)
}
