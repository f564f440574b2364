package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"capstan/cluster/store"
	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/wire"
	"capstan/scheduler"
)

// maxReplicas is far above what helps: each one slows every write.
const maxReplicas = 15

// AddReplica implements rpc.Replica. Each step is skipped if an earlier call has taken it.
func (r *replica) AddReplica(ctx context.Context, l rpc.Leader, request *apipb.AddReplicaRequest) (voter bool, err error) {
	if err := checkPeer(request.GetName(), request.GetAddress(), true); err != nil {
		return false, fmt.Errorf("%w: %w", scheduler.ErrInvalid, err)
	}
	if err := r.changing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer r.changing.Release(1)
	newcomer, err := r.meetNewcomer(ctx, request.GetName(), request.GetAddress())
	if err != nil {
		return false, err
	}
	if err := r.admit(ctx, newcomer, request.GetReplace()); err != nil {
		return false, err
	}
	if caughtUp, err := r.awaitCatchingUp(ctx, l, newcomer); !caughtUp {
		return false, err
	}
	err = r.changed(ctx, r.raft.AddVoter(newcomer.id, raftAddress(newcomer.id, newcomer.hostPort), 0, 0))
	return err == nil, err
}

// meetNewcomer learns a server's id, and turns it away unless it waits to join or is a member already.
func (r *replica) meetNewcomer(ctx context.Context, name, address string) (member, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	// A connection of its own is not in the back-off of a server that was there before, and is not kept if the address is wrong.
	conn, err := wire.Dial(address, r.Credentials)
	if err != nil {
		return member{}, fmt.Errorf("%w: %w", scheduler.ErrInvalid, err)
	}
	defer func() { _ = conn.Close() }()
	described, err := apipb.NewPeersClient(conn).Describe(ctx, &apipb.DescribeRequest{}, grpc.WaitForReady(true))
	newcomer := member{id: raft.ServerID(described.GetId()), name: name, hostPort: address}
	switch known, _ := r.memberNamed(name); {
	case err != nil:
		return newcomer, refusef("no server of this cluster's CA answers at %s (%s); start %s there with --join", address, status.Convert(err).Message(), name)
	case store.NameOf(newcomer.id) != name:
		return newcomer, refusef("the server at %s is %s, not %s", address, store.NameOf(newcomer.id), name)
	case described.GetReplica().GetNewestFormat() < r.fsm.Format():
		return newcomer, refusef("%s reads format versions up to %d, and the cluster writes %d; upgrade it", name, described.GetReplica().GetNewestFormat(), r.fsm.Format())
	case known.id == newcomer.id:
		return newcomer, nil
	case len(described.GetMembers()) > 0:
		return newcomer, refusef("%s has the data of another cluster, or has been removed from this one; empty its data directory, and start it with --join", name)
	case !described.GetJoining():
		return newcomer, refusef("%s is about to form a cluster of its own; start it with --join", name)
	}
	return newcomer, nil
}

// admit makes a newcomer a member. One that is a member already keeps its vote, and takes the address.
func (r *replica) admit(ctx context.Context, newcomer member, replace bool) error {
	members := r.members()
	for _, m := range members {
		switch {
		case m.name != newcomer.name && m.hostPort == newcomer.hostPort:
			return refusef("%s is the address of %s; remove that replica first", m.hostPort, m.name)
		case m.name != newcomer.name && checkPeer(m.name, m.hostPort, true) != nil:
			return refusef("%s is known by the address %s, which no other host can reach; run `capstan raft add %[1]s HOST:PORT` with its real one first", m.name, m.hostPort)
		}
	}
	old, taken := r.memberNamed(newcomer.name)
	switch {
	case !taken && len(members) >= maxReplicas:
		return refusef("a cluster can have %d replicas", maxReplicas)
	case taken && old.id == newcomer.id && old.hostPort == newcomer.hostPort:
		return nil
	case taken && old.id != newcomer.id:
		if !replace {
			return refusef("there is a replica named %s already; if it is dead or wiped, use `capstan raft replace`", old.name)
		}
		if slices.ContainsFunc(r.describeAll(ctx), func(a answer[*apipb.DescribeResponse]) bool { return a.id == old.id && a.err == nil }) {
			return refusef("the old %s still answers at %s; stop it, or remove it first", old.name, old.hostPort)
		}
		if err := r.remove(ctx, old); err != nil {
			return err
		}
	}
	return r.changed(ctx, r.raft.AddNonvoter(newcomer.id, raftAddress(newcomer.id, newcomer.hostPort), 0, 0))
}

// awaitCatchingUp reports whether a member reaches the leader's present state within most of the caller's time.
func (r *replica) awaitCatchingUp(ctx context.Context, l rpc.Leader, m member) (bool, error) {
	index, err := l.Checkpoint(ctx)
	if err != nil {
		return false, err
	}
	waiting, cancel := mostOf(ctx, digestLimit)
	defer cancel()
	own, ownErr := r.Digest(waiting, index)
	theirs, theirErr := ask(r, m.hostPort, digestAt(waiting, index))
	switch {
	case ownErr != nil || theirErr != nil:
		// It is still behind, or has passed the checkpoint by a snapshot. The next call finds out if it has died.
		return false, nil
	case own != theirs:
		return false, refusef("the state of %s differs from the leader's at index %d; remove it, and see `capstan raft verify`", m.name, index)
	}
	return true, nil
}

// RemoveReplica implements rpc.Replica. A leader hands over first, and the call goes on to the next.
func (r *replica) RemoveReplica(ctx context.Context, name string) error {
	if err := r.changing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.changing.Release(1)
	if m, known := r.memberNamed(name); known {
		return r.remove(ctx, m)
	}
	// An earlier call's change shows before it is committed.
	return r.changed(ctx, r.raft.Barrier(0))
}

func (r *replica) remove(ctx context.Context, m member) error {
	others := r.awaitQuorumWithout(ctx, m)
	if spareVoters(others) < 0 {
		return refusef("without %s too few healthy voters would be left for a quorum; add or repair others first, and see `capstan raft status`", m.name)
	}
	if m.id == r.storage.ID {
		return r.Transfer(ctx, firstHealthyVoter(others))
	}
	return r.changed(ctx, r.raft.RemoveServer(m.id, 0, 0))
}

// firstHealthyVoter is for replicas among which there is one.
func firstHealthyVoter(replicas []*apipb.Replica) string {
	return replicas[slices.IndexFunc(replicas, func(described *apipb.Replica) bool { return described.GetVoter() && described.GetHealthy() })].GetName()
}

// awaitQuorumWithout describes the other replicas. Just after an election or a restart, they need a moment to look healthy.
func (r *replica) awaitQuorumWithout(ctx context.Context, m member) []*apipb.Replica {
	for deadline := time.Now().Add(dialLimit); ; {
		others := slices.DeleteFunc(r.Status(ctx).GetReplicas(), func(described *apipb.Replica) bool { return described.GetName() == m.name })
		if spareVoters(others) >= 0 || time.Now().After(deadline) || !wire.Pause(ctx, resendPause) {
			return others
		}
	}
}

// changed waits for a change of members. If the leadership is lost meanwhile, the next leader repeats the call.
func (r *replica) changed(ctx context.Context, future raft.Future) error {
	err := await(ctx, future)
	r.reroute()
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipLost) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return rpc.ErrNotLeading
	}
	return err
}

func refusef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", scheduler.ErrRefused, fmt.Sprintf(format, args...))
}
