package scheduler_test

import (
	"slices"
	"testing"
	"time"

	"capstan/scheduler"
	. "capstan/scheduler/schedulertest"
)

// racked has the nodes host1 in /r1, host2 and x in /r2, and y and z in /r3, and a master.
func racked(t *testing.T, settings ...string) (*Cluster, uint32) {
	c := queueA(t, 100, settings...)
	for _, node := range [][2]string{{"host1", "/r1"}, {"host2", "/r2"}, {"x", "/r2"}, {"y", "/r3"}, {"z", "/r3"}} {
		_, err := c.AddNode(scheduler.Registration{Name: node[0], Rack: node[1], Incarnation: "first", Capacity: Size(8, 8)})
		c.Must(err)
	}
	return c, master(c, "ana", "a", 0)
}

func at(place string, count uint32) scheduler.Ask { return scheduler.Ask{Place: place, Count: count} }

func wantNodes(c *Cluster, app uint32, want ...string) {
	c.T.Helper()
	var got []string
	for _, container := range c.Containers(app) {
		got = append(got, c.State().Node(container.Node).Spec.GetName())
	}
	if !slices.Equal(got, want) {
		c.T.Fatalf("the containers are on %v, want %v", got, want)
	}
}

// Five nodes make one of Hadoop's visits 200 ms.
func TestHadoopsDelaySchedulingInTime(t *testing.T) {
	c, app := racked(t, "schedule-asynchronously.enable=false", "per-node-heartbeat.multiple-assignments-enabled=false",
		"node-locality-delay=2", "rack-locality-additional-delay=1")
	ask(c, app, at("host1", 1), at("host2", 1), at("/r1", 1), at("/r2", 1), scheduler.Ask{Size: Size(1, 1), Count: 3})
	visit := func(names ...string) {
		for _, name := range names {
			c.UpdateNode(c.State().NodeNamed(name).Number)
			c.Advance(c.Now() + 200)
		}
	}
	visit("x", "x")
	wantNodes(c, app)
	visit("x", "y", "y", "y")
	wantNodes(c, app, "x")
	visit("y")
	wantNodes(c, app, "x", "y")
	c.Amend("rack-locality-additional-delay=10")
	visit("y")
	wantNodes(c, app, "x", "y")
	visit("y")
	wantNodes(c, app, "x", "y", "y")
}

func TestThreadsFindPreferredHostsAtOnceAndOthersAfterTheWait(t *testing.T) {
	for _, multiNode := range []string{"false", "true"} {
		c, app := racked(t, "multi-node-placement-enabled="+multiNode, "rack-locality-additional-delay=0")
		ask(c, app, at("host1", 2), at("/r1", 2), scheduler.Ask{Size: Size(4, 1), Count: 2})
		c.Schedule()
		wantNodes(c, app, "host1", "host1")

		// The wait starts at the first offer, however long the ask was kept from any.
		c.Amend("root.a.user-limit-factor=0.1")
		ask(c, app, at("host1", 1), at("/r1", 1), scheduler.Ask{Size: Size(4, 1), Count: 1})
		c.Run(time.Minute)
		c.Amend("root.a.user-limit-factor=1")
		c.Schedule()
		if wantContainers(c, []uint32{app}, 2); c.Walker.RetryAt() != c.Now()+1000 || c.Explain(app).Reason != scheduler.Locality {
			t.Fatalf("the thread would wake after %d ms, and the app waits for %+v", c.Walker.RetryAt()-c.Now(), c.Explain(app))
		}
		c.Run(time.Second)
		wantContainers(c, []uint32{app}, 3)
	}
}

func TestAStrictAskWaitsForItsHostAndHoldsUpNoLaterAsk(t *testing.T) {
	c, app := racked(t)
	ask(c, app, at("host2", 3), scheduler.Ask{Place: "/r2", Count: 3, Strict: true}, scheduler.Ask{Size: Size(4, 1), Count: 3, Strict: true},
		scheduler.Ask{Priority: 1, Place: "/r1", Count: 1}, scheduler.Ask{Priority: 1, Size: Size(1, 1), Count: 1, Strict: true})
	c.Run(time.Minute)
	wantNodes(c, app, "host2", "host2", "host1")
}

func TestAGrantThatDiesUnseenGetsItsPlacesBack(t *testing.T) {
	c, app := racked(t)
	ask(c, app, at("/r3", 1), scheduler.Ask{Size: Size(1, 1), Count: 1, Strict: true})
	c.Run(2 * time.Second)
	first := c.State().Node(c.Containers(app)[0].Node)
	_, err := c.AddNode(scheduler.Registration{Name: first.Spec.GetName(), Rack: "/r1", Incarnation: "second", Capacity: Size(8, 8)})
	c.Must(err)
	c.Run(2 * time.Second)
	wantNodes(c, app, map[string]string{"y": "z", "z": "y"}[first.Spec.GetName()])
}

func TestBlacklistingANodeDropsItsReservation(t *testing.T) {
	c := queueA(t, 100)
	c.Nodes(2, 8)
	c.Job("ana", "a", 2, 5)
	c.Schedule()
	app := master(c, "ana", "a", 0)
	answer := ask(c, app, scheduler.Ask{Size: Size(4, 1), Count: 1})
	c.Schedule()
	reserved := c.State().Node(c.State().App(app).Outstanding[0].Reservations[0])
	_, err := c.Allocate(scheduler.Attempt{App: app}, scheduler.Heartbeat{ResponseID: answer.ResponseID, Blacklist: []string{reserved.Spec.GetName()}})
	c.Must(err)
	if c.Run(time.Minute); len(reserved.Reservations) > 0 || len(c.State().Node(3-reserved.Number).Reservations) != 1 {
		t.Fatalf("the ask has reserved %v, and blacklisted node %d", c.State().App(app).Outstanding[0].Reservations, reserved.Number)
	}
}

func TestBinPackingFillsOneNodeFirst(t *testing.T) {
	c := queueA(t, 100, "multi-node-placement-enabled=true", "multi-node-sorting.policy.names=tight",
		"multi-node-sorting.policy.tight.class=capstan.BinPacking", "root.a.multi-node-sorting.policy=tight")
	c.Nodes(3, 4)
	app := c.Job("ana", "a", 3, 2)
	c.Schedule()
	wantNodes(c, app, "n3", "n3", "n2")
}
