package cluster

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"capstan/cluster/store"
	"capstan/proto/apipb"
)

func TestAReplicaWhoseStateDiffersStopsAndStaysStopped(t *testing.T) {
	c := newCluster(t, 3, func(o *Options) { o.CompareInterval = 300 * time.Millisecond })
	must(c.admin.SubmitApp(t.Context(), job(1, "original")))
	c.verify()
	_, victim := c.roles()
	c.stop(victim)

	stored := must(store.Open(c.options[victim].DataDir, victim, hclog.NewNullLogger(), nil))
	for index := range must(stored.Log.LastIndex()) {
		var entry raft.Log
		c.must(stored.Log.GetLog(index+1, &entry))
		entry.Data = bytes.ReplaceAll(entry.Data, []byte("original"), []byte("tampered"))
		c.must(stored.Log.StoreLog(&entry))
	}
	c.must(stored.Close())

	c.refused(c.runUntilItStops(c.options[victim]), "the state of this server differs")
	c.refused(c.runUntilItStops(c.options[victim]), "data directory "+c.options[victim].DataDir+": the state")
	_, _, err := Recover(Restoration{DataDir: c.options[victim].DataDir})
	c.refused(err, "the state of this server differs")
	must(c.admin.SubmitApp(t.Context(), job(1, "true")))
}

func TestTheLeaderAsksForComparisonsOfWhatIsNew(t *testing.T) {
	c := newCluster(t, 1, func(o *Options) { o.CompareInterval = 50 * time.Millisecond })
	for range 2 {
		must(c.admin.SubmitApp(t.Context(), job(1, "true")))
		c.eventually("the last entry is a checkpoint", func() bool {
			return slices.Contains(must(c.admin.ReadLog(t.Context(), &apipb.ReadLogRequest{Count: 1})).GetEntries()[0].GetItems(), "checkpoint")
		})
	}
}
