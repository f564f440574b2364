package rpc

import (
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/rpc/wire"
)

// A trunk is a follower's one stream to the leader for the heartbeats of NodeManagers and masters.
// When it breaks, each of its calls is repeated, as after an election.
type trunk struct {
	open   context.Context
	stream grpc.BidiStreamingClient[apipb.NumberedCall, apipb.NumberedReply]

	sending sync.Mutex
	last    uint64
	// waiting holds a channel for the number of each call.
	waiting sync.Map
}

// trunks holds the newest.
type trunks struct {
	mu     sync.Mutex
	newest *trunk
}

func (t *trunks) along(route Route) (*trunk, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.newest != nil && t.newest.open.Err() == nil {
		return t.newest, nil
	}
	open, end := context.WithCancel(route.Valid)
	stream, err := apipb.NewGatewayClient(route.Remote).PassMany(open)
	if err != nil {
		end()
		return nil, err
	}
	fresh := &trunk{open: open, stream: stream}
	go func() {
		defer end()
		_ = pump(stream.Recv, fresh.deliver)
	}()
	t.newest = fresh
	return fresh, nil
}

func (t *trunk) deliver(reply *apipb.NumberedReply) error {
	if answer, awaited := t.waiting.Load(reply.GetNumber()); awaited {
		answer.(chan *apipb.NumberedReply) <- reply
	}
	return nil
}

func (t *trunk) send(ctx context.Context, request *apipb.GatewayCall, answer chan *apipb.NumberedReply) (number uint64, err error) {
	t.sending.Lock()
	defer t.sending.Unlock()
	// A caller who has left may have called elsewhere since, and this copy would come late.
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	t.last++
	t.waiting.Store(t.last, answer)
	if err = t.stream.Send(&apipb.NumberedCall{Number: t.last, Call: request}); errors.Is(err, io.EOF) {
		err = ErrNotLeading
	}
	return t.last, err
}

func (t *trunks) pass(ctx context.Context, route Route, request *apipb.GatewayCall) (*apipb.GatewayReply, error) {
	line, err := t.along(route)
	if err != nil {
		return nil, err
	}
	answer := make(chan *apipb.NumberedReply, 1)
	number, err := line.send(ctx, request, answer)
	defer line.waiting.Delete(number)
	if err != nil {
		return nil, err
	}
	select {
	case reply := <-answer:
		return reply.GetReply(), status.Error(codes.Code(reply.GetCode()), string(reply.GetError()))
	case <-line.open.Done():
		return nil, ErrNotLeading
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// PassMany answers a trunk's calls side by side. Its follower bounds their number.
func (g gatewayService) PassMany(stream grpc.BidiStreamingServer[apipb.NumberedCall, apipb.NumberedReply]) error {
	ctx, cancel := context.WithCancel(stream.Context())
	var calls sync.WaitGroup
	var sending sync.Mutex
	defer calls.Wait()
	defer cancel()
	return pump(stream.Recv, func(in *apipb.NumberedCall) error {
		// The follower's certificate may have been revoked since the stream began.
		if _, err := authorize(ctx, apipb.Gateway_PassMany_FullMethodName, g.server.replica.Access()); err != nil {
			return err
		}
		calls.Go(func() {
			reply, err := g.passOne(ctx, in.GetCall())
			failure := statusOf(err)
			sending.Lock()
			defer sending.Unlock()
			// A failure ends the stream, and shows at its other end.
			_ = stream.Send(&apipb.NumberedReply{Number: in.GetNumber(), Reply: reply, Code: uint32(failure.Code()), Error: []byte(failure.Message())})
		})
		return nil
	})
}

func (g gatewayService) passOne(ctx context.Context, request *apipb.GatewayCall) (reply *apipb.GatewayReply, err error) {
	defer g.server.finish(request.GetMethod(), &err)
	reply, err = g.Pass(ctx, request)
	// It would break the trunk, each time that it was repeated.
	if size := proto.Size(reply); size > wire.MaxReplyBytes-1<<10 {
		return nil, status.Errorf(codes.Internal, "the reply to %s has %d bytes, too many to pass between replicas", request.GetMethod(), size)
	}
	return reply, err
}
