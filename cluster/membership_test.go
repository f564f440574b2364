package cluster

import (
	"context"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"capstan/cluster/dev"
	"capstan/proto/apipb"
	"capstan/rpc/client"
	"capstan/rpc/pki"
)

// newcomer starts a server that waits to join, and returns its address.
func (c *testCluster) newcomer(name string, adjust ...func(*Options)) string {
	options := c.options[slices.Min(slices.Collect(maps.Keys(c.options)))]
	options.Name, options.DataDir, options.Credentials = name, c.t.TempDir(), c.credentials(pki.Server, name)
	options.Listen, options.Peers, options.Join = must(dev.FreeAddresses(1))[0], nil, true
	for _, change := range adjust {
		change(&options)
	}
	c.options[name] = options
	c.start(name)
	return options.Listen
}

func (c *testCluster) add(name, address string, replace bool) error {
	for {
		reply, err := c.admin.AddReplica(c.t.Context(), &apipb.AddReplicaRequest{Name: name, Address: address, Replace: replace})
		if err != nil || reply.GetVoter() {
			return err
		}
	}
}

func (c *testCluster) remove(name string) error {
	_, err := c.admin.RemoveReplica(c.t.Context(), &apipb.RemoveReplicaRequest{Name: name})
	return err
}

// retire stops a replica, so that it has no time to stop itself, and removes it.
func (c *testCluster) retire(name string) {
	c.stop(name)
	c.must(c.remove(name))
	delete(c.options, name)
}

func (c *testCluster) refused(err error, want string) {
	c.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		c.t.Fatalf("got %v, want %q", err, want)
	}
}

func (c *testCluster) awaitTolerance(want uint32) {
	c.t.Helper()
	c.eventually("the replicas are healthy", func() bool {
		return must(c.admin.Status(c.t.Context(), &apipb.StatusRequest{})).GetToleratedFailures() == want
	})
}

func TestEveryReplicaIsExchangedUnderLoadAndNoJobIsLost(t *testing.T) {
	c := newCluster(t, 3, func(o *Options) { o.SnapshotEntries = 16 })
	node := c.node(c.client(pki.Agent, "n1"))
	loading, stopLoad := context.WithCancel(t.Context())
	var load sync.WaitGroup
	submitted := 0
	load.Go(func() {
		for ; loading.Err() == nil && submitted < 5000; submitted++ {
			if _, err := c.admin.SubmitApp(t.Context(), job(1, "true")); err != nil {
				t.Error(err)
				return
			}
		}
	})
	c.eventually("the log has been compacted", func() bool {
		return must(c.admin.Status(t.Context(), &apipb.StatusRequest{})).GetReplicas()[0].GetSnapshotIndex() > 32
	})
	for _, old := range []string{"s1", "s2", "s3"} {
		c.must(c.add("new-"+old, c.newcomer("new-"+old), false))
		c.retire(old)
	}
	stopLoad()
	load.Wait()
	c.eventually("every job has run", func() bool { return len(node.launched()) >= submitted })
	c.verify()
	c.awaitTolerance(1)
	if launched := len(node.launched()); launched != submitted {
		t.Fatalf("%d jobs were launched %d times", submitted, launched)
	}
}

func TestAWipedReplicaIsReplacedAtItsAddress(t *testing.T) {
	c := newCluster(t, 3)
	c.verify()
	leader, wiped := c.roles()
	options := c.options[wiped]
	elsewhere := c.newcomer("twin", func(o *Options) { o.Name = wiped })
	c.refused(c.add(wiped, elsewhere, true), "still answers")
	c.stop("twin")
	delete(c.options, "twin")

	c.stop(wiped)
	c.must(os.RemoveAll(options.DataDir))
	options.Join = true
	c.options[wiped] = options
	c.start(wiped)
	c.refused(c.add(wiped, options.Listen, false), "raft replace")
	c.must(c.add(wiped, options.Listen, true))
	c.must(c.add(wiped, options.Listen, true))
	c.verify()

	// The quorum now needs its vote.
	c.stop(leader)
	must(c.admin.SubmitApp(t.Context(), job(1, "true")))
}

func TestAReplicaMovesToAnotherAddress(t *testing.T) {
	c := newCluster(t, 3)
	c.verify()
	leader, moved := c.roles()
	c.stop(moved)
	options := c.options[moved]
	options.Listen = must(dev.FreeAddresses(1))[0]
	c.options[moved] = options
	c.start(moved)
	c.must(c.add(moved, options.Listen, false))
	c.verify()
	c.stop(leader)
	must(c.admin.SubmitApp(t.Context(), job(1, "true")))
}

func TestAWipedFounderOfAClusterOfOneFoundsNoSecond(t *testing.T) {
	c := newCluster(t, 1)
	for _, name := range []string{"s2", "s3"} {
		c.must(c.add(name, c.newcomer(name), false))
	}
	c.stop("s1")
	c.must(os.RemoveAll(c.options["s1"].DataDir))
	must(c.admin.SubmitApp(t.Context(), job(1, "true")))
	c.refused(c.runUntilItStops(c.options["s1"]), "has lost its data")
}

func TestAClientKeepsToItsCluster(t *testing.T) {
	c := newCluster(t, 1)
	impatient := must(client.Dial(client.Options{Servers: []string{c.options["s1"].Listen}, Credentials: c.credentials(pki.Admin, "root"), Timeout: 5 * time.Second}))
	defer impatient.Close()
	must(impatient.SubmitApp(t.Context(), job(1, "true")))
	c.stop("s1")
	c.must(os.RemoveAll(c.options["s1"].DataDir))
	c.start("s1")
	must(c.client(pki.Admin, "root").SubmitApp(t.Context(), job(1, "true")))
	_, err := impatient.SubmitApp(t.Context(), job(1, "true"))
	c.refused(err, "of another cluster")
}

func TestARemovedReplicaStopsUnderALeaderThatItNeverKnew(t *testing.T) {
	c := newCluster(t, 3)
	c.verify()
	removed := c.options["s1"]
	c.retire("s1")
	c.must(c.add("s4", c.newcomer("s4"), false))
	must(c.admin.Transfer(t.Context(), &apipb.TransferRequest{To: "s4"}))
	c.refused(c.runUntilItStops(removed), "has been removed")
}

func TestAChangeThatWouldHarmTheClusterIsRefused(t *testing.T) {
	c := newCluster(t, 3)
	c.verify()
	leader, follower := c.roles()
	c.refused(c.add("s4", "0.0.0.0:1", false), "at which the others can reach it")
	c.refused(c.add("s4", must(dev.FreeAddresses(1))[0], false), "answers at")
	c.refused(c.add("s4", c.options[follower].Listen, false), "is "+follower+", not s4")

	foreign := c.newcomer("foreign", func(o *Options) { o.Join = false })
	must(apipb.NewAppsClient(c.direct("foreign", pki.Admin, "root")).ListApps(t.Context(), &apipb.ListAppsRequest{}))
	c.refused(c.add("foreign", foreign, false), "another cluster")
	forming := c.newcomer("forming", func(o *Options) {
		o.Join, o.Peers = false, map[string]string{"forming": o.Listen, "absent": must(dev.FreeAddresses(1))[0]}
	})
	c.refused(c.add("forming", forming, false), "a cluster of its own")

	c.stop(follower)
	c.refused(c.remove(leader), "quorum")
	c.must(c.remove(follower))
	if status := must(c.admin.Status(t.Context(), &apipb.StatusRequest{})); len(status.GetReplicas()) != 2 || status.GetToleratedFailures() != 0 {
		t.Fatalf("the status is %v, want two replicas and no tolerance", status)
	}
	c.refused(c.runUntilItStops(c.options[follower]), "has been removed")
}

func TestOneReplicaGrowsToTwoAndItsLeaderIsRemoved(t *testing.T) {
	c := newCluster(t, 1)
	must(c.admin.SubmitApp(t.Context(), job(1, "true")))
	c.refused(c.remove("s1"), "quorum")
	// Its own idea of its address is one that nobody can dial.
	address := c.newcomer("s2", func(o *Options) {
		_, port, _ := net.SplitHostPort(o.Listen)
		o.Peers = map[string]string{"s2": ":" + port + "0"}
	})
	c.must(c.add("s2", address, false))
	must(c.admin.Transfer(t.Context(), &apipb.TransferRequest{To: "s2"}))
	must(apipb.NewAppsClient(c.direct("s1", pki.Admin, "root")).ListApps(t.Context(), &apipb.ListAppsRequest{}))

	c.must(c.remove("s2"))
	c.stop("s2")
	delete(c.options, "s2")
	c.verify()
}
