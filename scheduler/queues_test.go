package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	. "capstan/scheduler/schedulertest"
)

var admin = config.Caller{User: "root", Admin: true}

func TestACLsBindJobsAndAreInherited(t *testing.T) {
	c := New(t, Properties("root.queues=a,c,d", "root.a.capacity=50", "root.c.capacity=25", "root.d.capacity=25", "root.c.queues=kid", "root.c.kid.capacity=100",
		"root.acl_submit_applications= ", "root.acl_administer_queue= ", "root.a.acl_submit_applications=*", "root.d.acl_submit_applications=dee ops"))
	for _, test := range []struct {
		who   config.Caller
		queue string
		may   bool
	}{
		{config.Caller{User: "ana"}, "a", true},
		{config.Caller{User: "ana"}, "kid", false},
		{config.Caller{User: "ana"}, "d", false},
		{config.Caller{User: "dee"}, "d", true},
		{config.Caller{User: "ana", Groups: []string{"ops"}}, "d", true},
		{admin, "kid", true},
	} {
		sub := JobOf("", test.queue, 1, Size(1, 1))
		sub.Caller = test.who
		if _, err := c.Submit(sub); (err == nil) != test.may || err != nil && !errors.Is(err, scheduler.ErrDenied) {
			t.Errorf("%+v in %s: %v", test.who, test.queue, err)
		}
	}
	if err := c.UpdateApp(1, config.Caller{User: "ana"}, "d", nil); !errors.Is(err, scheduler.ErrDenied) {
		t.Errorf("a move past the ACL gave %v", err)
	}
	c.Amend("yarn.acl.enable=false")
	c.Job("ana", "kid", 1, 1)
}

func TestUserWeightsDivideALeaf(t *testing.T) {
	c := queueA(t, 100, "root.a.minimum-user-limit-percent=10", "root.a.ordering-policy=fair", "root.a.user-settings.ana.weight=3")
	c.Nodes(10, 10)
	apps := []uint32{c.Job("ana", "a", 200, 1), c.Job("ben", "a", 200, 1)}
	c.Schedule()
	// The limits end at 25 GB and three times that, and fair ordering lets ben go one container over.
	wantContainers(c, apps, 74, 26)
}

func TestAbsoluteCapacitiesShrinkWithTheCluster(t *testing.T) {
	c := New(t, Properties("root.queues=a,b", "root.a.capacity=[memory=30720,vcores=30]", "root.b.capacity=[memory=10240,vcores=10]", "user-limit-factor=-1"))
	c.Nodes(2, 10)
	apps := []uint32{c.Job("ana", "a", 100, 1), c.Job("ben", "b", 100, 1)}
	c.Schedule()
	wantContainers(c, apps, 15, 5)
	c.Nodes(2, 10)
	c.Schedule()
	wantContainers(c, apps, 30, 10)
}

func TestPrioritiesOfAppsAndQueues(t *testing.T) {
	c := queueA(t, 50, "root.ordering-policy=priority-utilization", "root.b.priority=1", "user-limit-factor=-1", "yarn.cluster.max-application-priority=5")
	urgent := JobOf("ana", "b", 3, Size(1, 1))
	urgent.Priority = new(int32(9))
	apps := []uint32{c.Job("ana", "a", 100, 1), c.Job("ana", "b", 100, 1), c.Start(urgent), c.Job("ana", "b", 100, 1)}
	c.Nodes(1, 10)
	c.Schedule()
	wantContainers(c, apps, 5, 2, 3, 0)

	c.Must(c.UpdateApp(apps[3], admin, "", new(int32(1))))
	c.Failover()
	c.Nodes(1, 3)
	c.Schedule()
	// Below its guarantee of 6.5 GB the queue with the priority goes first.
	if wantContainers(c, apps, 6, 2, 3, 2); c.State().App(apps[2]).Priority != 5 {
		t.Fatalf("a priority above the cluster's maximum became %d", c.State().App(apps[2]).Priority)
	}
}

func TestMaxParallelAppsOfAParentAndOfAUser(t *testing.T) {
	c := queueA(t, 50, "root.max-parallel-apps=3", "user.ana.max-parallel-apps=1")
	c.Nodes(1, 10)
	apps := []uint32{c.Job("ana", "a", 1, 1), c.Job("ana", "b", 1, 1), c.Job("ben", "a", 1, 1), c.Job("ben", "b", 1, 1), c.Job("cyd", "a", 1, 1)}
	wantActive(c, apps, true, false, true, true, false)
	c.Failover()
	c.Kill(apps[2], "")
	wantActive(c, apps, true, false, false, true, true)
	c.Amend("root.max-parallel-apps=4", "user.ana.max-parallel-apps=2")
	wantActive(c, apps, true, true, false, true, true)
}

func TestALifetimeIsCappedAndCountsThroughAFailover(t *testing.T) {
	c := queueA(t, 100, "root.a.maximum-application-lifetime=60", "root.a.default-application-lifetime=20")
	c.Nodes(1, 10)
	var apps []uint32
	for _, lifetime := range []time.Duration{0, 40 * time.Second, time.Hour} {
		sub := JobOf("ana", "a", 1, Size(1, 1))
		sub.Lifetime = lifetime
		apps = append(apps, c.Start(sub))
	}
	for _, app := range apps {
		c.Run(19 * time.Second)
		wantState(c, app, modelpb.AppState_APP_STATE_RUNNING, "")
		c.Failover()
		c.Run(time.Second)
		wantState(c, app, modelpb.AppState_APP_STATE_KILLED, "lifetime")
	}
}

func TestAStoppedQueueDrainsAndItsAppsCanMove(t *testing.T) {
	c := queueA(t, 50, "root.b.maximum-capacity=50", "root.b.accessible-node-labels= ", "user-limit-factor=-1")
	c.Nodes(1, 10)
	c.Node("labelled", Size(8, 8), "x")
	labelled := JobOf("ana", "a", 1, Size(1, 1))
	labelled.Label = "x"
	apps := []uint32{c.Job("ana", "a", 8, 1), c.Start(labelled)}
	c.Amend("root.a.state=STOPPED")
	c.Schedule()
	wantContainers(c, apps, 8, 1)
	if err := c.UpdateApp(apps[1], admin, "b", nil); !errors.Is(err, scheduler.ErrRefused) || queueReport(c, "root.a", "").State != "DRAINING" {
		t.Fatalf("moving to a queue without the label gave %v, and a is %s", err, queueReport(c, "root.a", "").State)
	}
	c.Must(c.UpdateApp(apps[0], admin, "b", nil))
	c.Kill(apps[1], "")
	wantGB(c, "a's usage", queueReport(c, "root.a", "").Used, 0)
	wantGB(c, "b's usage", queueReport(c, "root.b", "").Used, 8)
	if err := c.UpdateApp(apps[0], admin, "a", nil); !errors.Is(err, scheduler.ErrRefused) || queueReport(c, "root.a", "").State != "STOPPED" {
		t.Fatalf("moving to a stopped queue gave %v, and it is %s", err, queueReport(c, "root.a", "").State)
	}
}

func wantQueues(c *Cluster, want ...string) {
	c.T.Helper()
	var got []string
	for _, q := range c.Config().Queues {
		if q.Dynamic {
			got = append(got, q.Path)
		}
	}
	if !slices.Equal(got, want) {
		c.T.Fatalf("the auto-created queues are %v, want %v", got, want)
	}
}

func TestAnAutoCreatedQueueLivesWhileItIsUsed(t *testing.T) {
	c := New(t, Properties("root.queues=a,users", "root.a.capacity=1w", "root.users.capacity=1w", "root.users.auto-queue-creation-v2.enabled=true",
		"queue-mappings=u:%user:users.%user", "auto-queue-creation-v2.queue-expiration-time=30"))
	c.Nodes(2, 10)
	if _, err := c.Submit(JobOf("cyd", "", 1, Size(99, 1))); err == nil {
		t.Fatal("an oversized job was admitted")
	}
	apps := []uint32{c.Job("ana", "", 1, 1), c.Job("ben", "", 1, 1), c.Job("ana", "users.team.x", 1, 1)}
	c.Failover()
	c.Amend("root.a.capacity=3w")
	wantQueues(c, "root.users.ana", "root.users.ben", "root.users.team", "root.users.team.x")
	if err := c.Reconfigure(Properties("root.queues=a", "root.a.capacity=100")); !errors.Is(err, scheduler.ErrRefused) {
		t.Fatalf("dropping the parent of queues with apps gave %v", err)
	}
	c.Kill(apps[1], "")
	c.Kill(apps[2], "")
	c.Live(30 * time.Second)
	wantQueues(c, "root.users.ana", "root.users.ben", "root.users.team", "root.users.team.x")
	c.Live(2 * time.Second)
	wantQueues(c, "root.users.ana")
	wantGB(c, "ana's guarantee", queueReport(c, "root.users.ana", "").Guaranteed, 5)
}

func TestRationedLeavesGetTheirCapacityInTurn(t *testing.T) {
	c := queueA(t, 100, "root.a.auto-create-child-queue.enabled=true", "root.a.leaf-queue-template.capacity=50", "queue-mappings=u:%user:a.%user")
	c.Nodes(1, 10)
	apps := []uint32{c.Job("ana", "", 1, 1), c.Job("ben", "", 1, 1), c.Job("cyd", "", 1, 1)}
	want := func(gb ...int64) {
		t.Helper()
		for i, user := range []string{"ana", "ben", "cyd"} {
			wantGB(c, user+"'s guarantee", queueReport(c, "root.a."+user, "").Guaranteed, gb[i])
		}
	}
	want(5, 5, 0)
	c.Kill(apps[0], "")
	c.Live(3 * time.Second)
	c.Job("ana", "", 1, 1)
	c.Failover()
	want(0, 5, 5)
}

func TestAnOverrideMovesUsageAndOutlastsTheAgentsRestart(t *testing.T) {
	c := New(t, config.Default())
	c.Nodes(1, 8)
	c.Job("ana", "", 2, 1)
	c.Schedule()
	c.Must(c.OverrideNode("n1", scheduler.Override{Label: new("x")}))
	c.Must(c.OverrideNode("n1", scheduler.Override{Capacity: resource.Amounts{resource.MemoryName: 16 << 10}}))
	c.Failover()
	c.Node("n1", Size(4, 2), "")
	wantGB(c, "the usage of x", queueReport(c, "root", "x").Used, 2)
	if order := c.TakeOrders()[0]; order.Command != nil || *order.Size != (resource.Vector{16 << 10, 2}) {
		t.Fatalf("the agent is first told %+v, want its new capacity", order)
	}
	if err := c.OverrideNode("n1", scheduler.Override{Capacity: Size(0, 1)}); !errors.Is(err, scheduler.ErrInvalid) {
		t.Fatalf("no memory gave %v", err)
	}
	c.Must(c.OverrideNode("n1", scheduler.Override{Reset: true}))
	wantGB(c, "the default partition", queueReport(c, "root", "").Maximum, 4)
}

func TestRelabellingLeavesNoHistoryForATakeover(t *testing.T) {
	c := New(t, config.Default())
	c.Nodes(1, 8)
	sizeAfter := func(relabels int) (size int) {
		for i := range relabels {
			c.Must(c.OverrideNode("n1", scheduler.Override{Label: new(fmt.Sprint("label", i))}))
			c.Schedule()
		}
		c.Must(c.OverrideNode("n1", scheduler.Override{Label: new("x")}))
		for item := range c.State().Items() {
			size += proto.Size(item)
		}
		return size
	}
	if few, many := sizeAfter(1), sizeAfter(1000); many != few {
		t.Fatalf("the state grew from %d to %d bytes", few, many)
	}
}

func TestATaskThatWaitsForAGPUOrCanNeverFitItsQueueBlocksNoOtherWork(t *testing.T) {
	gpus := func(n int64) resource.Amounts { return resource.Amounts{resource.GPUName: n} }
	c := queueA(t, 50, dominant, "user-limit-factor=-1", "root.b.maximum-capacity=50")
	c.Node("n", resource.Amounts{resource.MemoryName: 32 << 10, resource.VCoresName: 32, resource.GPUName: 4}, "")
	apps := []uint32{c.Start(JobOf("ana", "a", 3, gpus(1))), c.Job("ben", "b", 1, 20)}
	c.Schedule()
	apps = append(apps, c.Start(JobOf("ben", "b", 1, gpus(2))), c.Start(JobOf("ben", "b", 1, gpus(1))), c.Job("ben", "b", 4, 1), c.Job("ana", "a", 4, 1))
	c.Schedule()
	// The last GPU is kept for the task that wants two.
	wantContainers(c, apps, 3, 0, 0, 0, 4, 4)
}
