package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc/client"
	"capstan/rpc/wire"
)

func raftStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show the leader and each replica, with or without a quorum",
		Example: "capstan raft status -o json\ncapstan raft status --watch", Args: takes(),
	}
	watch := cmd.Flags().Bool("watch", false, "print it again every second, until interrupted")
	return reporting(cmd, func(ctx context.Context, c call) error {
		for {
			err := raftStatus(ctx, c, *watch)
			if !*watch || !errors.Is(err, client.ErrNoAnswer) && err != nil {
				return err
			}
			if err != nil {
				output.Error(os.Stderr, err)
			}
			if !wire.Pause(ctx, time.Second) {
				return nil
			}
		}
	})
}

type replicaReport struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Role    string `json:"role"`
	Voter   bool   `json:"voter"`
	Healthy bool   `json:"healthy"`
	Version string `json:"version"`
	// Format is the version of the data that it writes, and NewestFormat the newest that its binary reads.
	Format        uint32 `json:"format"`
	NewestFormat  uint32 `json:"newest_format"`
	Term          uint64 `json:"term"`
	LastIndex     uint64 `json:"last_index"`
	CommitIndex   uint64 `json:"commit_index"`
	AppliedIndex  uint64 `json:"applied_index"`
	SnapshotIndex uint64 `json:"snapshot_index"`
	// Lag is how many entries its log is behind the longest.
	Lag           uint64 `json:"lag"`
	LastContactMS int64  `json:"last_contact_ms"`
	StorageBytes  int64  `json:"storage_bytes"`
	MemoryBytes   int64  `json:"memory_bytes"`
	LiveBytes     int64  `json:"live_bytes"`
	Error         string `json:"error"`
}

func reportReplicas(replicas []*apipb.Replica) []replicaReport {
	var longest uint64
	for _, r := range replicas {
		longest = max(longest, r.GetLastIndex())
	}
	return output.Map(replicas, func(r *apipb.Replica) replicaReport {
		return replicaReport{
			Name: r.GetName(), Address: r.GetAddress(), Role: r.GetRole(), Voter: r.GetVoter(), Healthy: r.GetHealthy(), Version: r.GetVersion(),
			Format: r.GetFormat(), NewestFormat: r.GetNewestFormat(),
			Term: r.GetTerm(), LastIndex: r.GetLastIndex(), CommitIndex: r.GetCommitIndex(), AppliedIndex: r.GetAppliedIndex(), SnapshotIndex: r.GetSnapshotIndex(),
			Lag: longest - r.GetLastIndex(), LastContactMS: r.GetLastContactMs(), StorageBytes: r.GetStorageBytes(), MemoryBytes: r.GetMemoryBytes(), LiveBytes: r.GetLiveBytes(), Error: r.GetError(),
		}
	})
}

func raftStatus(ctx context.Context, c call, stamped bool) error {
	status, err := c.Status(ctx, &apipb.StatusRequest{})
	if err != nil {
		return err
	}
	replicas := reportReplicas(status.GetReplicas())
	report := map[string]any{"leader": status.GetLeader(), "term": status.GetTerm(), "tolerated_failures": status.GetToleratedFailures(), "replicas": replicas}
	return c.print(report, func(t *output.Table) {
		if stamped {
			t.Line("")
			t.Line("%s", time.Now().Format(time.DateTime))
		}
		t.Line("%s", headline(status))
		t.Line("")
		t.Row("NAME", "ADDRESS", "ROLE", "VOTER", "HEALTHY", "TERM", "LAST", "COMMIT", "APPLIED", "LAG", "CONTACT", "SNAPSHOT", "STORAGE", "VERSION", "ERROR")
		for _, r := range replicas {
			if r.Error != "" {
				t.Row(r.Name, r.Address, r.Role, r.Voter, r.Healthy, "", "", "", "", "", "", "", "", "", r.Error)
				continue
			}
			contact := "never"
			if r.LastContactMS >= 0 {
				contact = (time.Duration(r.LastContactMS) * time.Millisecond).String()
			}
			t.Row(r.Name, r.Address, r.Role, r.Voter, r.Healthy, r.Term, r.LastIndex, r.CommitIndex, r.AppliedIndex, r.Lag, contact, r.SnapshotIndex,
				fmt.Sprintf("%.1fM", float64(r.StorageBytes)/(1<<20)), r.Version, r.Error)
		}
	})
}

func headline(status *apipb.StatusResponse) string {
	if status.GetLeader() != "" {
		return fmt.Sprintf("%s leads in term %d; the quorum survives the loss of %d more", status.GetLeader(), status.GetTerm(), status.GetToleratedFailures())
	}
	voters := 0
	for _, r := range status.GetReplicas() {
		if r.GetVoter() {
			voters++
		}
	}
	if voters == 0 {
		return "Only a server that waits to be added has answered; list the cluster's others in --servers"
	}
	return fmt.Sprintf("No leader in term %d: there is no quorum until %d of the %d voters are in touch; start the unreachable ones on their data, or mend the network; "+
		"if they are lost for good, see `capstan raft recover --help`",
		status.GetTerm(), voters/2+1, voters)
}
