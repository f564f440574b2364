package scheduler_test

import (
	"slices"
	"testing"
	"time"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	. "capstan/scheduler/schedulertest"
)

func TestBusyQueuesShareByCapacityAndIdleOnesLend(t *testing.T) {
	c := New(t, Properties("root.queues=a,b", "root.a.capacity=75", "root.b.capacity=25", "root.b.queues=x,y",
		"root.b.x.capacity=20", "root.b.y.capacity=80", "user-limit-factor=-1"))
	c.Nodes(10, 10)
	apps := []uint32{c.Job("ana", "a", 500, 1), c.Job("ana", "x", 500, 1), c.Job("ana", "root.b.y", 500, 1)}
	c.Schedule()
	wantContainers(c, apps, 75, 5, 20)

	c.Kill(apps[0], "")
	c.Schedule()
	wantContainers(c, apps, 75, 5, 20) // Killed containers hold their room until they exit.
	for _, container := range c.Containers(apps[0]) {
		c.Exit(container, 143)
	}
	c.Schedule()
	wantContainers(c, apps, 0, 20, 80)
}

func TestOrderingPolicies(t *testing.T) {
	for policy, want := range map[string][]int{"fifo": {8, 4, 0}, "fair": {4, 4, 4}} {
		c := queueA(t, 100, "root.a.ordering-policy="+policy)
		c.Nodes(3, 4)
		apps := []uint32{c.Job("ana", "a", 8, 1), c.Job("ana", "a", 8, 1), c.Job("ana", "a", 8, 1)}
		c.Schedule()
		wantContainers(c, apps, want...)
	}
}

func TestTheDominantCalculatorSharesByTheScarcestResource(t *testing.T) {
	c := queueA(t, 50, dominant, "user-limit-factor=-1")
	c.Node("n", Size(100, 100), "")
	apps := []uint32{c.Start(JobOf("ana", "a", 100, Size(4, 1))), c.Start(JobOf("ben", "b", 100, Size(1, 4)))}
	c.Schedule()
	wantContainers(c, apps, 20, 20)
}

func TestNoCalculatorOverCommitsANode(t *testing.T) {
	c := queueA(t, 100)
	c.Node("cores", Size(64, 4), "")
	c.Node("gpus", resource.Amounts{resource.MemoryName: 64 << 10, resource.VCoresName: 64, resource.GPUName: 3}, "gpu")
	gpuJob := JobOf("ana", "a", 10, resource.Amounts{resource.GPUName: 1})
	gpuJob.Label = "gpu"
	apps := []uint32{c.Start(JobOf("ana", "a", 10, Size(1, 2))), c.Start(gpuJob)}
	c.Run(10 * time.Second)
	wantContainers(c, apps, 2, 3)
}

func TestWithoutAFileOneUserFillsTheClusterWithTasksOfAnySize(t *testing.T) {
	c := New(t, config.Default())
	odd := resource.Amounts{resource.MemoryName: 7999, resource.VCoresName: 7}
	for i, name := range []string{"first", "second", "third"} {
		c.Node(name, odd, "")
		app := c.Start(JobOf("ana", "", 1, odd))
		if c.Schedule(); c.State().App(app).Containers() != 1 {
			t.Fatalf("a task as large as a node did not start on a cluster of %d", i+1)
		}
	}
}

func TestAnExclusiveLabelServesOnlyItsOwnAsks(t *testing.T) {
	c := queueA(t, 50, "root.accessible-node-labels.x.capacity=100", "root.a.accessible-node-labels.x.capacity=100",
		"root.a.default-node-label-expression=x", "root.b.accessible-node-labels= ", "user-limit-factor=-1")
	c.Nodes(1, 4)
	labelled := c.Node("labelled", Size(8, 8), "x")
	apps := []uint32{c.Job("ana", "a", 2, 1), c.Job("ben", "b", 20, 1)}
	c.Run(10 * time.Second)
	wantContainers(c, apps, 2, 4)
	if n := c.State().Node(labelled).Containers(); n != 2 {
		t.Fatalf("the labelled node has %d containers, want 2", n)
	}
}

func TestANonExclusiveLabelIsBorrowedAfterAWaitAndItsOwnersComeFirst(t *testing.T) {
	c := queueA(t, 50, "capstan.node-labels.non-exclusive=x", "root.accessible-node-labels.x.capacity=100",
		"root.a.accessible-node-labels.x.capacity=100", "root.b.accessible-node-labels= ", "root.b.maximum-capacity=50")
	c.Nodes(1, 4)
	c.Node("labelled", Size(8, 8), "x")
	borrower := c.Job("ben", "b", 20, 1)
	c.Schedule()
	wantContainers(c, []uint32{borrower}, 2)
	if at := c.Walker.RetryAt(); at != c.Now()+1000 {
		t.Fatalf("the thread would wake after %d ms, want one heartbeat", at-c.Now())
	}
	c.Run(time.Second)
	wantContainers(c, []uint32{borrower}, 10)
	wantGB(c, "b's usage of x", queueReport(c, "root.b", "x").Used, 8)

	owner := JobOf("ana", "a", 1, Size(1, 1))
	owner.Label = "x"
	apps := []uint32{borrower, c.Start(owner)}
	c.Exit(c.Containers(borrower)[9], 0)
	c.Schedule()
	wantContainers(c, apps, 9, 1)
}

func TestAReservationKeepsSmallTasksFromStarvingALargeOne(t *testing.T) {
	c := queueA(t, 50, "user-limit-factor=-1")
	c.Nodes(2, 8)
	small := c.Job("ana", "a", 10, 1)
	c.Schedule()
	large := c.Job("ben", "b", 1, 5)
	c.Schedule()
	wantGB(c, "reserved", queueReport(c, "root.b", "").Reserved, 5)
	more := c.Job("ana", "a", 100, 1)
	reserved := c.State().App(large).Outstanding[0].Reservations[0]
	for _, container := range c.Containers(small) {
		if c.Schedule(); container.Node == reserved && c.State().App(large).Containers() == 0 {
			c.Exit(container, 0)
		}
	}
	c.Schedule()
	if got := c.Containers(large); len(got) != 1 || got[0].Node != reserved || c.State().App(more).Containers() != 3 {
		t.Fatalf("the large task has %v, and the small ones %d; want it on node %d and 3 on the other", got, c.State().App(more).Containers(), reserved)
	}
}

func TestAnAskThatNoNodeCouldHoldBlocksNobody(t *testing.T) {
	c := New(t, config.Default())
	apps := []uint32{c.Job("ana", "", 1, 1000), c.Job("ana", "", 1, 1)}
	c.Nodes(1, 8)
	c.Schedule()
	wantContainers(c, apps, 0, 1)
}

func TestAPassStartsAnywhereAndWrapsRound(t *testing.T) {
	starts := map[uint32]bool{}
	for seed := range uint64(40) {
		c := queueA(t, 100)
		c.Nodes(5, 8)
		c.Walker = scheduler.NewWalker(seed)
		app := c.Job("ana", "a", 5, 1)
		c.Schedule()
		first := c.Containers(app)[0].Node
		starts[first] = true
		for i, container := range c.Containers(app) {
			if want := (first-1+uint32(i))%5 + 1; container.Node != want {
				t.Fatalf("seed %d: container %d is on node %d, want %d", seed, i, container.Node, want)
			}
		}
	}
	if len(starts) != 5 {
		t.Fatalf("passes started only at %v", starts)
	}
}

func TestMultiNodePlacementPrefersTheLeastAllocatedNodeThatFits(t *testing.T) {
	c := queueA(t, 100, "multi-node-placement-enabled=true")
	c.Nodes(1, 4)
	c.Nodes(1, 16)
	app := c.Job("ana", "a", 10, 1)
	c.Schedule()
	if got := []int{c.State().Node(1).Containers(), c.State().Node(2).Containers()}; !slices.Equal(got, []int{4, 6}) {
		t.Fatalf("app %d is spread as %v, want it even until the small node is full", app, got)
	}
}

func TestWithoutThreadsAHeartbeatAllocatesUpToItsCap(t *testing.T) {
	for setting, want := range map[string]int{
		"per-node-heartbeat.maximum-container-assignments=100": 4, "per-node-heartbeat.maximum-container-assignments=3": 3,
		"per-node-heartbeat.multiple-assignments-enabled=false": 1,
	} {
		c := queueA(t, 100, "schedule-asynchronously.enable=false", "per-node-heartbeat.maximum-offswitch-assignments=4", setting)
		c.Nodes(2, 8)
		app := c.Job("ana", "a", 16, 1)
		c.UpdateNode(2)
		if got := c.State().Node(2).Containers(); got != want || c.State().App(app).Containers() != want {
			t.Errorf("%s: the node got %d containers, want %d", setting, got, want)
		}
	}
}

func TestStaleRequestsAreRefused(t *testing.T) {
	setUp := func() (*Cluster, scheduler.Request) {
		c := queueA(t, 100)
		c.Nodes(1, 9)
		c.Job("ana", "a", 2, 5)
		request, _ := c.Propose(c.Walker)
		return c, request
	}
	for want, overtake := range map[scheduler.Outcome]func(*Cluster, scheduler.Request){
		scheduler.NodeFull:     func(c *Cluster, r scheduler.Request) { c.Commit(r) },
		scheduler.NodeUnusable: func(c *Cluster, r scheduler.Request) { c.RemoveNode(r.Node, modelpb.NodeState_NODE_STATE_LOST) },
		scheduler.StaleAttempt: func(c *Cluster, r scheduler.Request) { c.Kill(r.App, "") },
		scheduler.OverQueueMaximum: func(c *Cluster, _ scheduler.Request) {
			c.Amend("root.a.capacity=50", "root.b.capacity=50", "root.a.maximum-capacity=50")
		},
	} {
		c, request := setUp()
		overtake(c, request)
		c.Drain()
		if got := c.Commit(request); got != want || len(c.Undrained()) > 0 {
			t.Errorf("got %s and %d records, want %s and none", got, len(c.Undrained()), want)
		}
	}
}

func TestAReservationIsFulfilledOnce(t *testing.T) {
	c := queueA(t, 100)
	c.Nodes(3, 8)
	blockers := c.Job("ana", "a", 3, 5)
	c.Schedule()
	c.Job("ana", "a", 3, 4)
	c.Schedule()
	for _, container := range c.Containers(blockers) {
		if len(c.State().Node(container.Node).Reservations) > 0 {
			c.Exit(container, 0)
			break
		}
	}
	request, _ := c.Propose(c.Walker)
	for range 3 {
		if !request.FromReservation {
			request, _ = c.Propose(c.Walker)
		}
	}
	got := []scheduler.Outcome{c.Commit(request), c.Commit(request)}
	if !request.FromReservation || !slices.Equal(got, []scheduler.Outcome{scheduler.Accepted, scheduler.StaleReservation}) {
		t.Fatalf("%+v committed twice gives %v", request, got)
	}
}

func TestAQueueOfShortTasksDoesNotTakeEveryTurnOfABusyThread(t *testing.T) {
	c := New(t, Properties("root.queues=short,long,above", "root.short.capacity=50", "root.long.capacity=49.9", "root.above.capacity=0.1", "user-limit-factor=-1"))
	c.Nodes(100, 64)
	c.Node("labelled", Size(8, 8), "x")
	elsewhere := JobOf("ana", "long", 1000, Size(1, 1))
	elsewhere.Label = "x"
	short, long, above, labelled := c.Job("ana", "short", 1_000_000, 1), c.Job("ana", "long", 1000, 1), c.Job("ana", "above", 1000, 10), c.Start(elsewhere)
	// Each request takes a millisecond, and a short task less.
	for range 10_000 {
		request, _ := c.Propose(c.Walker)
		c.Commit(request)
		for _, container := range c.Containers(short) {
			c.Exit(container, 0)
		}
		if c.Advance(c.Now() + 1); c.Now()%1000 == 0 {
			c.Heartbeat()
		}
	}
	// Of 9,000 turns, a twelfth and a 192nd are expected.
	if s := c.State(); s.App(long).Containers() < 500 || s.App(above).Containers() < 20 || s.App(labelled).Containers() != 8 || s.App(short).Succeeded < 8000 {
		t.Fatalf("the queues got %d, %d and %d containers, and the label %d", s.App(short).Succeeded, s.App(long).Containers(), s.App(above).Containers(), s.App(labelled).Containers())
	}
}
