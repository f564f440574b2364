package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
)

func raftCommand() *cobra.Command {
	return group("raft", "Inspect, add and remove replicas, and move the leadership", "capstan raft status\ncapstan raft transfer server-2",
		raftStatusCommand(),
		raftLogCommand(),
		reporting(&cobra.Command{
			Use: "verify", Short: "Check that all replicas have the same state at one index",
			Example: "capstan raft verify", Args: takes(),
		}, raftVerify),
		reporting(&cobra.Command{
			Use: "transfer [NAME]", Short: "Hand the leadership to a replica, by default the follower that is furthest ahead",
			Example: "capstan raft transfer\ncapstan raft transfer server-2", Args: takes("[NAME]"),
		}, raftTransfer),
		reporting(&cobra.Command{
			Use: "add NAME HOST:PORT", Short: "Add a server that was started with --join, or change a replica's address",
			Example: "capstan raft add s4 10.0.0.4:7400", Args: takes("NAME", "HOST:PORT"),
		}, raftAdd),
		reporting(&cobra.Command{
			Use: "replace NAME [HOST:PORT]", Short: "Put a server that was started with --join in the place of a dead or wiped replica",
			Example: "capstan raft replace s2\ncapstan raft replace s2 10.0.0.9:7400", Args: takes("NAME", "[HOST:PORT]"),
		}, raftReplace),
		reporting(&cobra.Command{
			Use: "remove NAME", Short: "Remove a replica, unless that would lose the quorum",
			Example: "capstan raft remove s4", Args: takes("NAME"),
		}, raftRemove),
		raftRecoverCommand(),
	)
}

type digestReport struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Error  string `json:"error"`
}

func raftVerify(ctx context.Context, c call) error {
	reply, err := c.Verify(ctx, &apipb.VerifyRequest{})
	if err != nil {
		return err
	}
	replicas := output.Map(reply.GetReplicas(), func(r *apipb.ReplicaDigest) digestReport {
		return digestReport{Name: r.GetName(), Digest: r.GetDigest(), Error: r.GetError()}
	})
	err = c.print(map[string]any{"index": reply.GetIndex(), "agree": reply.GetAgree(), "replicas": replicas}, func(t *output.Table) {
		t.Row("NAME", "DIGEST", "ERROR")
		for _, r := range replicas {
			t.Row(r.Name, r.Digest, r.Error)
		}
		if reply.GetAgree() {
			t.Line("All replicas agree at index %d", reply.GetIndex())
		}
	})
	if err != nil || reply.GetAgree() {
		return err
	}
	for _, r := range replicas {
		if r.Digest == "" {
			return fmt.Errorf("%s gave no digest for index %d; see `capstan raft status`", r.Name, reply.GetIndex())
		}
	}
	return fmt.Errorf("the replicas' states differ at index %d", reply.GetIndex())
}

func raftTransfer(ctx context.Context, c call) (err error) {
	to := argumentOr(c.args, "")
	if len(c.args) == 0 {
		if to, err = bestFollower(ctx, c); err != nil {
			return err
		}
	}
	reply, err := c.Transfer(ctx, &apipb.TransferRequest{To: to})
	if err != nil {
		return err
	}
	return c.print(map[string]any{"leader": reply.GetLeader()}, func(t *output.Table) { t.Line("%s leads", reply.GetLeader()) })
}

func bestFollower(ctx context.Context, c call) (string, error) {
	// Status does not wait for a leader, and during an election no follower is healthy. This call does wait.
	if _, err := c.GetConfig(ctx, &apipb.GetConfigRequest{}); err != nil {
		return "", err
	}
	status, err := c.Status(ctx, &apipb.StatusRequest{})
	if err != nil {
		return "", err
	}
	var best *apipb.Replica
	for _, r := range status.GetReplicas() {
		if r.GetHealthy() && r.GetVoter() && r.GetName() != status.GetLeader() && (best == nil || r.GetLastIndex() > best.GetLastIndex()) {
			best = r
		}
	}
	if best == nil {
		return "", errors.New("there is no healthy follower to take over; see `capstan raft status`")
	}
	return best.GetName(), nil
}
