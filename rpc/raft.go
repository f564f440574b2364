package rpc

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
)

const (
	// viewInterval lets a client tell a silent replica from one that has no news.
	viewInterval = time.Second
	// A follower has nothing to tell agents, which are many, until the leader changes.
	standbyInterval = 5 * time.Second
)

type raftService struct {
	apipb.UnimplementedRaftServer
	replica Replica
}

func (r raftService) Status(ctx context.Context, _ *apipb.StatusRequest) (*apipb.StatusResponse, error) {
	return r.replica.Status(ctx), nil
}

func (r raftService) WatchLeader(_ *apipb.WatchLeaderRequest, stream grpc.ServerStreamingServer[apipb.LeaderView]) error {
	c := callOf(stream.Context())
	var told *apipb.LeaderView
	for {
		route := r.replica.Route()
		view, access := r.replica.View(), r.replica.Access()
		// The key that follows a revocation must not reach its holder.
		if err := c.checkAgainst(access); err != nil {
			return err
		}
		if view.NextMs = uint32(viewInterval.Milliseconds()); c.Role == pki.Agent {
			if view.GossipKeys = GossipKeysAt(access.GetGossipKeys(), view.GetNow()); route.Remote != nil {
				view.NextMs = uint32(standbyInterval.Milliseconds())
			}
		}
		// That the leader has gone is of no use to agents, and telling thousands would hold up the election.
		if isDue(view, told) && (c.Role != pki.Agent || view.GetLeader() != "" || isLate(view, told)) {
			if err := stream.Send(view); err != nil {
				return err
			}
			told = view
		}
		select {
		case <-route.Valid.Done():
		case <-time.After(viewInterval):
		case <-stream.Context().Done():
			return nil
		}
	}
}

func isLate(view, told *apipb.LeaderView) bool {
	return view.GetNow()+viewInterval.Milliseconds() > told.GetNow()+int64(told.GetNextMs())
}

// isDue reports whether a view has news, or the last one's time is about to run out.
func isDue(view, told *apipb.LeaderView) bool {
	return isLate(view, told) ||
		view.GetTerm() != told.GetTerm() || view.GetLeader() != told.GetLeader() || view.GetNextMs() != told.GetNextMs() ||
		view.GetCluster() != told.GetCluster() || view.GetEpoch() != told.GetEpoch() ||
		!maps.Equal(view.GetReplicas(), told.GetReplicas()) || !slices.EqualFunc(view.GetGossipKeys(), told.GetGossipKeys(), bytes.Equal)
}

func (r raftService) History(_ context.Context, request *apipb.HistoryRequest) (*apipb.HistoryResponse, error) {
	return r.replica.History(request), nil
}

func (r raftService) Verify(ctx context.Context, _ *apipb.VerifyRequest) (*apipb.VerifyResponse, error) {
	return r.replica.Verify(ctx, callOf(ctx).leader)
}

func (r raftService) Transfer(ctx context.Context, request *apipb.TransferRequest) (*apipb.TransferResponse, error) {
	return &apipb.TransferResponse{Leader: request.GetTo()}, r.replica.Transfer(ctx, request.GetTo())
}

func (r raftService) ReadLog(_ context.Context, request *apipb.ReadLogRequest) (*apipb.ReadLogResponse, error) {
	return r.replica.ReadLog(request)
}

func (r raftService) AddReplica(ctx context.Context, request *apipb.AddReplicaRequest) (*apipb.AddReplicaResponse, error) {
	voter, err := r.replica.AddReplica(ctx, callOf(ctx).leader, request)
	return &apipb.AddReplicaResponse{Voter: voter}, err
}

func (r raftService) RemoveReplica(ctx context.Context, request *apipb.RemoveReplicaRequest) (*apipb.RemoveReplicaResponse, error) {
	return &apipb.RemoveReplicaResponse{}, r.replica.RemoveReplica(ctx, request.GetName())
}

type peersService struct {
	apipb.UnimplementedPeersServer
	replica Replica
}

func (p peersService) Describe(_ context.Context, request *apipb.DescribeRequest) (*apipb.DescribeResponse, error) {
	return p.replica.Describe(request), nil
}

func (p peersService) Digest(ctx context.Context, request *apipb.DigestRequest) (*apipb.DigestResponse, error) {
	digest, err := p.replica.Digest(ctx, request.GetIndex())
	return &apipb.DigestResponse{Digest: digest}, err
}

func (p peersService) Recall(_ context.Context, request *apipb.RecallRequest) (*apipb.Recollection, error) {
	return p.replica.Recall(request), nil
}
