package rpc

import (
	"context"
	"slices"

	"google.golang.org/grpc"

	"capstan/proto/apipb"
	"capstan/scheduler"
)

const pieceBytes = 1 << 20

// SaveSnapshot cannot go on at another leader once it has sent something, so then the caller must start again.
func (r raftService) SaveSnapshot(request *apipb.SaveSnapshotRequest, stream grpc.ServerStreamingServer[apipb.SnapshotPiece]) error {
	return callOf(stream.Context()).route(stream.Context(), r.replica, func(ctx context.Context, route Route) error {
		if route.Leader != nil {
			if err := route.Leader.View(ctx, func(*scheduler.Scheduler) error { return nil }); err != nil {
				return err
			}
			return r.replica.WriteBackup(pieceWriter(func(data []byte) error { return stream.Send(&apipb.SnapshotPiece{Data: data}) }))
		}
		return relay(ctx, route, func(ctx context.Context) (func() (*apipb.SnapshotPiece, error), error) {
			leader, err := apipb.NewRaftClient(route.Remote).SaveSnapshot(ctx, request)
			if err != nil {
				return nil, err
			}
			return leader.Recv, nil
		}, stream.Send)
	})
}

type pieceWriter func(piece []byte) error

func (send pieceWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		// gRPC may go on using a message, and the writer its buffer.
		if err := send(slices.Clone(piece)); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
