package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/fsm"
	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/scheduler"
)

const (
	// digestLimit is how long a replica has to catch up and compute its digest, unless the caller has less time.
	digestLimit = time.Minute
	// verifyRounds allows for replicas that pass a checkpoint by installing a snapshot.
	verifyRounds = 3
)

// Describe implements rpc.Replica.
func (r *replica) Describe(request *apipb.DescribeRequest) *apipb.DescribeResponse {
	r.heedMembers(request.GetMembers())
	r.heedRestore(request.GetCluster(), request.GetEpoch())
	described := &apipb.DescribeResponse{
		Id: string(r.storage.ID), Peers: r.peerList(), GossipAddress: r.gossip.Address(), Joining: r.Join, Members: r.memberIDs(),
		Replica: &apipb.Replica{
			Role: strings.ToLower(r.raft.State().String()), Healthy: r.Route().Ready(), Term: r.raft.CurrentTerm(),
			LastIndex: r.raft.LastIndex(), CommitIndex: r.raft.CommitIndex(), AppliedIndex: r.fsm.Index(),
			StorageBytes: r.storage.Size(), LastContactMs: -1, Version: Version(), Format: r.fsm.Format(), NewestFormat: r.fsm.Newest,
		},
	}
	described.Replica.MemoryBytes, described.Replica.LiveBytes = memoryHeld()
	issued := r.Credentials.Issuance()
	described.Holder, described.IssuedMs, described.Serial = r.Credentials.Identity.Name, issued.At, issued.Serial
	if described.Cluster, described.Epoch = r.fsm.Founded(), r.fsm.Epoch(); r.pending() {
		described.Epoch, described.PendingEpoch = 0, described.Epoch
	}
	if build := r.build.Load(); build != nil {
		described.Build = *build
	}
	if contact := r.raft.LastContact(); r.raft.State() == raft.Leader {
		described.Replica.LastContactMs = 0
	} else if !contact.IsZero() {
		described.Replica.LastContactMs = time.Since(contact).Milliseconds()
	}
	// Raft has no other way to tell this, and always gives a number.
	_, _ = fmt.Sscan(r.raft.Stats()["last_snapshot_index"], &described.Replica.SnapshotIndex)
	r.routing.mu.Lock()
	defer r.routing.mu.Unlock()
	described.LeaderAddress = r.routing.leaderAddress()
	return described
}

func memoryHeld() (held, live int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())
}

// Version is what the Go tool has stamped on the binary.
var Version = sync.OnceValue(func() string {
	if build, known := debug.ReadBuildInfo(); known {
		return build.Main.Version
	}
	return ""
})

var dialWrapping = regexp.MustCompile(`^connection error: desc = "transport: (?:Error while dialing: )?(.*)"$`)

// Status implements rpc.Replica.
func (r *replica) Status(ctx context.Context) *apipb.StatusResponse {
	reply := &apipb.StatusResponse{}
	for _, a := range r.describeAll(ctx) {
		described := a.value.GetReplica()
		if a.err != nil {
			described = &apipb.Replica{Role: "unreachable", Error: dialWrapping.ReplaceAllString(status.Convert(a.err).Message(), "$1")}
		}
		described.Name, described.Address, described.Voter = a.name, a.hostPort, a.voter
		reply.Replicas, reply.Term = append(reply.Replicas, described), max(reply.Term, described.Term)
	}
	// Only a replica that answers as the leader of the newest term is named, not one that the others still believe in.
	for _, described := range reply.Replicas {
		if described.Role == "leader" && described.Term == reply.Term {
			reply.Leader = described.Name
		}
	}
	reply.ToleratedFailures = uint32(max(spareVoters(reply.Replicas), 0))
	return reply
}

// spareVoters is by how many the healthy voters exceed a quorum.
func spareVoters(replicas []*apipb.Replica) int {
	voters, healthy := 0, 0
	for _, described := range replicas {
		if described.GetVoter() {
			if voters++; described.GetHealthy() {
				healthy++
			}
		}
	}
	return healthy - (voters/2 + 1)
}

// Digest implements rpc.Replica.
func (r *replica) Digest(ctx context.Context, index uint64) (string, error) {
	digest, err := r.fsm.Digest(ctx, index)
	if errors.Is(err, fsm.ErrNoCheckpoint) {
		return "", status.Error(codes.OutOfRange, err.Error())
	}
	return digest, err
}

// Verify implements rpc.Replica.
func (r *replica) Verify(ctx context.Context, l rpc.Leader) (*apipb.VerifyResponse, error) {
	waiting, cancel := mostOf(ctx, digestLimit)
	defer cancel()
	for round := 1; ; round++ {
		index, err := l.Checkpoint(ctx)
		if err != nil {
			return nil, err
		}
		answers := askAll(r,
			func() (string, error) { return r.Digest(waiting, index) },
			digestAt(waiting, index))
		passed := func(a answer[string]) bool { return status.Code(a.err) == codes.OutOfRange }
		if round == verifyRounds || !slices.ContainsFunc(answers, passed) {
			return compareDigests(index, answers), nil
		}
	}
}

func digestAt(ctx context.Context, index uint64) func(apipb.PeersClient) (string, error) {
	return func(peer apipb.PeersClient) (string, error) {
		reply, err := peer.Digest(ctx, &apipb.DigestRequest{Index: index}, grpc.WaitForReady(true))
		return reply.GetDigest(), err
	}
}

// mostOf leaves some of a caller's time, to tell them who did not answer.
func mostOf(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, set := ctx.Deadline(); set {
		limit = min(limit, time.Until(deadline)*3/4)
	}
	return context.WithTimeout(ctx, limit)
}

func compareDigests(index uint64, answers []answer[string]) *apipb.VerifyResponse {
	reply := &apipb.VerifyResponse{Index: index, Agree: true}
	for _, a := range answers {
		reply.Replicas = append(reply.Replicas, &apipb.ReplicaDigest{Name: a.name, Digest: a.value, Error: status.Convert(a.err).Message()})
		reply.Agree = reply.Agree && a.err == nil && a.value == answers[0].value
	}
	return reply
}

const transferTries = 3

// Transfer implements rpc.Replica. Raft's success only means that this replica
// stopped leading, so the call goes on to the next leader, and ends at the chosen one.
func (r *replica) Transfer(ctx context.Context, to string) error {
	if to == r.Name {
		return nil
	}
	replicas := r.Status(ctx).GetReplicas()
	at := slices.IndexFunc(replicas, func(described *apipb.Replica) bool { return described.GetName() == to })
	if at < 0 {
		return fmt.Errorf("%w: there is no replica named %.80q; see `capstan raft status`", scheduler.ErrInvalid, to)
	}
	if replicas[at].GetError() != "" {
		return refusef("%s cannot lead, as it is unreachable; start it, or choose another", to)
	}
	m, known := r.memberNamed(to)
	if !known || !m.voter {
		return refusef("%s cannot lead, as it has no vote; finish `capstan raft add`, or choose another", to)
	}
	var err error
	// Raft gives each try one election timeout, which a busy heir can miss.
	for range transferTries {
		if err = await(ctx, r.raft.LeadershipTransferToServer(m.id, raftAddress(m.id, m.hostPort))); err == nil || ctx.Err() != nil || r.raft.State() != raft.Leader {
			break
		}
	}
	if err == nil || errors.Is(err, raft.ErrLeadershipTransferInProgress) || r.raft.State() != raft.Leader {
		return rpc.ErrNotLeading
	}
	return fmt.Errorf("%w: %s did not take over, so %s still leads: %w", scheduler.ErrRefused, to, r.Name, err)
}
