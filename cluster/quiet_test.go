package cluster

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"capstan/cluster/diagnostics"
)

func TestAnOutageLeavesItsCauseInTheRecentLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var recent diagnostics.Recent
		config, store, snapshots := raft.DefaultConfig(), raft.NewInmemStore(), raft.NewInmemSnapshotStore()
		config.LocalID, config.Logger = "a", quiet(recent.Tee(hclog.NewNullLogger()))
		config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = DefaultElectionTimeout, DefaultElectionTimeout, DefaultElectionTimeout
		_, transport := raft.NewInmemTransport("a")
		alone, err := raft.NewRaft(config, &raft.MockFSM{}, store, store, snapshots, transport)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = alone.Shutdown().Error() }()
		members := []raft.Server{{ID: "a", Address: "a"}, {ID: "b", Address: "b"}, {ID: "c", Address: "c"}}
		if err := alone.BootstrapCluster(raft.Configuration{Servers: members}).Error(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		if kept := recent.String(); !strings.Contains(kept, "heartbeat timeout reached") || !strings.Contains(kept, "campaign failed") {
			t.Errorf("after an hour the log begins:\n%.1000s", kept)
		}
	})
}
