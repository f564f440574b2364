package main

import (
	"context"
	"fmt"
	"os"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
)

func raftAdd(ctx context.Context, c call) error { return addReplica(ctx, c, c.args[1], false) }

func raftReplace(ctx context.Context, c call) error {
	old, err := replicaNamed(ctx, c, c.args[0])
	if err != nil {
		return err
	}
	return addReplica(ctx, c, argumentOr(c.args[1:], old.GetAddress()), true)
}

func addReplica(ctx context.Context, c call, address string, replace bool) error {
	address, err := parseAddress(address)
	if err != nil {
		return usagef("%w", err)
	}
	for name := c.args[0]; ; {
		reply, err := c.AddReplica(ctx, &apipb.AddReplicaRequest{Name: name, Address: address, Replace: replace})
		if err != nil {
			return err
		}
		if reply.GetVoter() {
			output.Note(os.Stderr, "%s has caught up, and votes", name)
			return c.printJSON(map[string]any{"name": name, "address": address, "voter": true})
		}
		output.Note(os.Stderr, "%s is catching up, and has no vote yet", name)
	}
}

func raftRemove(ctx context.Context, c call) error {
	name := c.args[0]
	if _, err := replicaNamed(ctx, c, name); err != nil {
		return err
	}
	if _, err := c.RemoveReplica(ctx, &apipb.RemoveReplicaRequest{Name: name}); err != nil {
		return err
	}
	output.Note(os.Stderr, "removed %s, which stops by itself if it is running", name)
	return c.printJSON(map[string]any{"name": name, "removed": true})
}

func replicaNamed(ctx context.Context, c call, name string) (*apipb.Replica, error) {
	status, err := c.Status(ctx, &apipb.StatusRequest{})
	if err != nil {
		return nil, err
	}
	for _, r := range status.GetReplicas() {
		if r.GetName() == name {
			return r, nil
		}
	}
	return nil, fmt.Errorf("there is no replica named %q; see `capstan raft status`", name)
}
