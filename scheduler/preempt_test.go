package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	. "capstan/scheduler/schedulertest"
)

const pre = "yarn.resourcemanager.monitor.capacity.preemption."

// preempting founds a cluster whose queues a, b and so on have the given capacities, and whose rounds are not damped.
func preempting(t *testing.T, capacities []int, settings ...string) *Cluster {
	t.Helper()
	names := strings.Split("a,b,c,d", ",")[:len(capacities)]
	base := []string{
		"root.queues=" + strings.Join(names, ","), "user-limit-factor=100", "yarn.resourcemanager.scheduler.monitor.enable=true",
		pre + "total_preemption_per_round=1", pre + "natural_termination_factor=1", "yarn.cluster.max-application-priority=10",
	}
	for i, capacity := range capacities {
		base = append(base, fmt.Sprintf("root.%s.capacity=%d", names[i], capacity))
	}
	return New(t, Properties(append(base, settings...)...))
}

// wantWarned counts each app's containers that are picked for preemption.
func wantWarned(c *Cluster, apps []uint32, want ...int) {
	c.T.Helper()
	got := make([]int, len(apps))
	for id := range c.State().Warned {
		got[slices.Index(apps, id.App)]++
	}
	if !slices.Equal(got, want) {
		c.T.Fatalf("the warned containers are %v, want %v", got, want)
	}
}

func wantPreempted(c *Cluster, apps []uint32, want ...uint32) {
	c.T.Helper()
	var got []uint32
	for _, app := range apps {
		got = append(got, c.State().App(app).Preempted)
	}
	if !slices.Equal(got, want) {
		c.T.Fatalf("the preempted containers are %v, want %v", got, want)
	}
}

// occupy gives each of the queues a, b and so on one app, which holds some GB and then asks for some more.
func occupy(c *Cluster, used, pending []uint32) (apps []uint32) {
	c.T.Helper()
	c.Nodes(10, 10)
	for i, count := range used {
		apps = append(apps, master(c, "ana", "abcd"[i:i+1], 0))
		ask(c, apps[i], scheduler.Ask{Size: Size(1, 1), Count: count})
	}
	c.Schedule()
	for i, count := range pending {
		ask(c, apps[i], scheduler.Ask{Size: Size(1, 1), Count: count})
	}
	return apps
}

func TestHadoopsVictimsAmongSiblings(t *testing.T) {
	for name, test := range map[string]struct {
		capacities    []int
		used, pending []uint32
		settings      []string
		want          []int
	}{
		"nobody waits":         {[]int{40, 40, 20}, []uint32{0, 60, 40}, []uint32{0, 0, 0}, nil, []int{0, 0, 0}},
		"the furthest above":   {[]int{40, 40, 20}, []uint32{0, 60, 40}, []uint32{10, 0, 0}, nil, []int{0, 0, 10}},
		"in proportion":        {[]int{10, 40, 20, 30}, []uint32{30, 60, 10, 0}, []uint32{20, 5, 20, 0}, nil, []int{10, 0, 0, 0}},
		"both above":           {[]int{40, 40, 20}, []uint32{55, 45, 0}, []uint32{10, 10, 0}, nil, []int{0, 0, 0}},
		"two donors":           {[]int{55, 25, 20}, []uint32{0, 54, 46}, []uint32{10, 0, 0}, nil, []int{0, 4, 6}},
		"one shielded":         {[]int{55, 25, 20}, []uint32{0, 54, 46}, []uint32{10, 0, 0}, []string{"root.b.disable_preemption=true"}, []int{0, 0, 10}},
		"within the dead zone": {[]int{40, 40, 20}, []uint32{36, 43, 21}, []uint32{10, 0, 0}, nil, []int{0, 0, 0}},
		"a user at the limit":  {[]int{40, 40, 20}, []uint32{5, 60, 35}, []uint32{10, 0, 0}, []string{"root.a.user-limit-factor=0.1"}, []int{0, 0, 0}},
		"observing":            {[]int{40, 40, 20}, []uint32{0, 60, 40}, []uint32{10, 0, 0}, []string{pre + "observe_only=true"}, []int{0, 0, 0}},
		// Above its guarantee, a user's limit is only one container more than they have.
		"balancing what is above": {[]int{10, 10, 80}, []uint32{80, 20, 0}, []uint32{0, 80, 0}, []string{pre + "preemption-to-balance-queue-after-satisfied.enabled=true"}, []int{1, 0, 0}},
		"damped by default": {
			[]int{40, 40, 20}, []uint32{0, 60, 40}, []uint32{10, 0, 0},
			[]string{pre + "total_preemption_per_round=0.1", pre + "natural_termination_factor=0.2"}, []int{0, 0, 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := preempting(t, test.capacities, test.settings...)
			apps := occupy(c, test.used, test.pending)
			c.Run(time.Second)
			wantWarned(c, apps, test.want...)
		})
	}
}

func TestTheGracePeriodAndTheHoldSurviveFailovers(t *testing.T) {
	c := preempting(t, []int{40, 40, 20}, pre+"max_wait_before_kill=10000", pre+"monitoring_interval=1000")
	apps := occupy(c, []uint32{0, 60, 40}, []uint32{10, 0, 0})
	c.Run(5 * time.Second)
	if notices := ask(c, apps[2]).Notices; len(notices) != 10 || notices[0].GetAsk() != nil || notices[0].GetEnded() != nil {
		t.Fatalf("the master was told %v, want ten warnings", notices)
	}
	c.Failover()
	c.Run(5 * time.Second)
	wantPreempted(c, apps, 0, 0, 0)
	c.Run(time.Second)
	wantPreempted(c, apps, 0, 0, 10)
	wantContainers(c, apps, 10, 60, 30)
	if ended := ask(c, apps[2]).Notices[0].GetEnded(); ended.GetExitStatus() != scheduler.ExitPreempted {
		t.Fatalf("the master was told %v", ended)
	}
}

func TestAWarningLapsesWithTheNeed(t *testing.T) {
	for lazy, want := range map[string]int{"false": 0, "true": 10} {
		c := preempting(t, []int{40, 40, 20}, "lazy-preemption-enabled="+lazy)
		apps := occupy(c, []uint32{0, 60, 40}, []uint32{10, 0, 0})
		c.Run(time.Second)
		ask(c, apps[0], scheduler.Ask{})
		c.Run(5 * time.Minute)
		wantWarned(c, apps, 0, 0, want)
		wantPreempted(c, apps, 0, 0, 0)

		// Killable containers die on demand, and only as many as it takes.
		ask(c, apps[0], scheduler.Ask{Size: Size(1, 1), Count: 4})
		c.Run(time.Second)
		wantPreempted(c, apps, 0, 0, uint32(min(want, 4)))
	}
}

func withMasterContainer(c *Cluster, queue string, gb int64, containers uint32) uint32 {
	c.T.Helper()
	sub := JobOf("ana", queue, 1, Size(gb, 1))
	sub.Master.Command, sub.Job = sub.Job.GetCommand(), nil
	app := c.Start(sub)
	c.Schedule()
	_, err := c.RegisterMaster(scheduler.Attempt{App: app})
	c.Must(err)
	ask(c, app, scheduler.Ask{Priority: 1, Size: Size(gb, 1), Count: containers - 1})
	c.Schedule()
	return app
}

func TestTheNewestAppLosesFirstAndMastersLast(t *testing.T) {
	for _, test := range []struct {
		capacity int
		gb       int64
		want     []int
	}{{50, 1, []int{0, 2, 24, 24}}, {10, 5, []int{4, 4, 5, 5}}} {
		c := preempting(t, []int{test.capacity, 100 - test.capacity}, "root.a.maximum-am-resource-percent=1")
		c.Nodes(10, 10)
		var apps []uint32
		for range 4 {
			apps = append(apps, withMasterContainer(c, "a", test.gb, uint32(25/test.gb)))
		}
		c.Job("ben", "b", uint32(int64(100-test.capacity)/test.gb), test.gb)
		c.Run(time.Second)
		wantWarned(c, apps, test.want...)
	}
}

func TestWithinAnAppTheLargestPriorityNumberAndThenTheNewestLosesFirst(t *testing.T) {
	c := preempting(t, []int{1, 99})
	c.Nodes(1, 5)
	app := master(c, "ana", "a", 0)
	for _, priority := range []int32{2, 2, 3, 1, 3} {
		ask(c, app, scheduler.Ask{Priority: priority, Size: Size(1, 1), Count: 1})
		c.Schedule()
	}
	for _, want := range []uint64{5, 3, 2, 1} {
		c.Job("ben", "b", 1, 1)
		c.Live(20 * time.Second)
		if c.State().Container(ids.Container{App: app, Attempt: 1, Sequence: want}) != nil {
			t.Fatalf("container %d should have gone, and %v are left", want, c.Containers(app))
		}
	}
	wantContainers(c, []uint32{app}, 1)
}

func TestALargeAskClearsOneNodeAndKeepsItWhileVictimsExitOneByOne(t *testing.T) {
	c := preempting(t, []int{50, 50})
	c.Nodes(4, 8)
	apps := []uint32{c.Job("ana", "a", 100, 1)}
	c.Schedule()
	apps = append(apps, c.Job("ben", "b", 1, 6))
	c.Run(time.Minute)
	wantPreempted(c, apps, 6, 0)
	for _, container := range c.Containers(apps[0]) {
		if container.Leaving() {
			wantContainers(c, apps[1:], 0)
			c.Exit(container, 143)
			c.Failover()
			c.Run(5 * time.Second)
		}
	}
	wantContainers(c, apps, 26, 1)
	wantPreempted(c, apps, 6, 0)
	if history := c.State().App(apps[0]); len(history.Retries) != 6 || history.History.At(history.Latest.At(history.Retries[0])).State != modelpb.RunState_RUN_STATE_PREEMPTED {
		t.Fatalf("the tasks to run again are %v", history.Retries)
	}
}

func TestNothingIsKilledForAnAskThatCouldNotStart(t *testing.T) {
	for name, setUp := range map[string]func(*Cluster){
		"a shielded task on every node": func(c *Cluster) {
			c.Job("cyd", "c", 2, 5)
			c.Schedule()
			c.Job("ana", "a", 100, 1)
			c.Schedule()
			c.Job("ben", "b", 1, 4)
		},
		"a blacklist": func(c *Cluster) {
			c.Job("ana", "a", 100, 1)
			c.Schedule()
			beat := scheduler.Heartbeat{Asks: []scheduler.Ask{{Size: Size(1, 1), Count: 1}}, Blacklist: []string{"/default-rack"}}
			_, err := c.Allocate(scheduler.Attempt{App: master(c, "ben", "b", 0)}, beat)
			c.Must(err)
		},
	} {
		c := preempting(t, []int{10, 80, 10}, "root.c.disable_preemption=true")
		c.Nodes(2, 8)
		setUp(c)
		if c.Run(time.Minute); len(c.State().Warned) > 0 || c.State().App(1).Preempted+c.State().App(2).Preempted > 0 {
			t.Errorf("with %s, containers were picked", name)
		}
	}
}

func TestTwoLargeTasksDoNotTakeTurns(t *testing.T) {
	c := preempting(t, []int{50, 50})
	c.Nodes(1, 10)
	apps := []uint32{c.Job("ana", "a", 1, 6)}
	c.Schedule()
	apps = append(apps, c.Job("ben", "b", 1, 6))
	c.Live(5 * time.Minute)
	wantPreempted(c, apps, 0, 0)
}

func TestAStarvedGuaranteeDisplacesReservations(t *testing.T) {
	c := preempting(t, []int{50, 50}, "root.a.disable_preemption=false")
	c.Nodes(4, 8)
	c.Job("ana", "a", 4, 5)
	c.Schedule()
	c.Job("ana", "a", 4, 4)
	c.Run(10 * time.Second)
	urgent := c.Job("ben", "b", 4, 3)
	c.Live(time.Minute)
	wantContainers(c, []uint32{urgent}, 4)
}

func TestPreemptionFreesAParentsMaximumThoughNodesHaveRoom(t *testing.T) {
	c := preempting(t, []int{50, 50}, "root.a.maximum-capacity=50", "root.a.queues=x,y", "root.a.x.capacity=50", "root.a.y.capacity=50")
	c.Nodes(4, 10)
	apps := []uint32{c.Job("ana", "x", 100, 1)}
	c.Schedule()
	apps = append(apps, c.Job("ben", "y", 100, 2))
	c.Live(time.Minute)
	wantContainers(c, apps, 10, 5)
	wantPreempted(c, apps, 10, 0)
}

func TestBorrowersOfALabelGiveWayToItsOwner(t *testing.T) {
	c := preempting(t, []int{50, 50}, "capstan.node-labels.non-exclusive=x", "root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=100")
	c.Nodes(1, 4)
	c.Node("labelled", Size(8, 8), "x")
	apps := []uint32{c.Job("ben", "b", 100, 1)}
	c.Run(5 * time.Second)
	owner := JobOf("ana", "a", 3, Size(2, 1))
	owner.Label = "x"
	apps = append(apps, c.Start(owner))
	c.Live(time.Minute)
	wantContainers(c, apps, 6, 3)
}

func TestUrgentWorkDisplacesOtherWorkInAQueueAtItsCap(t *testing.T) {
	for policy, want := range map[string][]int{"priority_first": {15, 5}, "userlimit_first": {20, 0}} {
		c := preempting(t, []int{50, 50}, "root.a.maximum-capacity=50", pre+"intra-queue-preemption.enabled=true", pre+"intra-queue-preemption.preemption-order-policy="+policy)
		c.Nodes(4, 10)
		apps := []uint32{c.Job("ana", "a", 100, 1)}
		c.Schedule()
		urgent := JobOf("ana", "a", 5, Size(1, 1))
		urgent.Priority = new(int32(5))
		apps = append(apps, c.Start(urgent))
		c.Live(2 * time.Minute)
		wantContainers(c, apps, want...)
		wantPreempted(c, apps, uint32(want[1]), 0)
	}
}

func TestAUserAboveTheLimitGivesWayToANewOne(t *testing.T) {
	for shielded, want := range map[string][]int{"false": {22, 18}, "true": {40, 0}} {
		c := preempting(t, []int{100}, "root.a.minimum-user-limit-percent=50", pre+"intra-queue-preemption.enabled=true",
			"root.a.intra-queue-preemption.disable_preemption="+shielded)
		c.Nodes(4, 10)
		apps := []uint32{c.Job("ana", "a", 100, 1)}
		c.Schedule()
		apps = append(apps, c.Job("ben", "a", 100, 1))
		c.Live(5 * time.Minute)
		// The limit is half of 41 GB, rounded up, and a user is left above it.
		wantContainers(c, apps, want...)
	}
}
