package rpc

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"capstan/proto/apipb"
	"capstan/rpc/wire"
)

const (
	// holdLimit is how long a call waits for a leader, over many elections.
	holdLimit = 10 * time.Second
	// reroutePause is the wait before a leader that could not be reached is tried again.
	reroutePause = 20 * time.Millisecond
)

// route holds a call until there is a leader, and repeats serve for as long as it returns ErrNotLeading.
func (c *call) route(ctx context.Context, replica Replica, serve func(context.Context, Route) error) error {
	var deadline time.Time
	for {
		route, pause := replica.Route(), holdLimit
		if route.Remote != nil && c.forwarded {
			return ErrNotLeading
		}
		if route.Ready() {
			if err := serve(ctx, route); !errors.Is(err, ErrNotLeading) {
				return err
			}
			pause = reroutePause
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(holdLimit)
		}
		select {
		case <-route.Valid.Done():
		case <-time.After(min(pause, time.Until(deadline))):
		case <-ctx.Done():
			return ctx.Err()
		}
		if !time.Now().Before(deadline) {
			return status.Errorf(codes.Unavailable, "no leader for %v: this replica has no quorum; see `capstan raft status`", holdLimit)
		}
	}
}

// forward makes a call of the remote leader.
func (c *call) forward(ctx context.Context, route Route, method string, request any) (any, error) {
	described, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(method[1:], "/", ".")))
	if err != nil {
		return nil, err
	}
	replyType, err := protoregistry.GlobalTypes.FindMessageByName(described.(protoreflect.MethodDescriptor).Output().FullName())
	if err != nil {
		return nil, err
	}
	ctx, done := wire.Within(ctx, route.Valid)
	defer done()
	if ctx, err = c.onward(observed(ctx)); err != nil {
		return nil, err
	}
	if c.budget != nil {
		if c.budget.forwarding.Acquire(ctx, 1) != nil {
			return nil, ErrNotLeading
		}
		defer c.budget.forwarding.Release(1)
	}
	reply := replyType.New().Interface()
	return reply, lostLeader(route.Remote.Invoke(ctx, method, request, reply))
}

func observed(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, observedHeader, "1")
}

// lostLeader turns the errors of a leader that has gone into ErrNotLeading.
func lostLeader(err error) error {
	if code := status.Code(err); code == codes.Unavailable || code == codes.Canceled {
		return ErrNotLeading
	}
	return err
}

// relay opens a stream at the remote leader, and passes on what that sends. It returns ErrNotLeading only if open fails.
func relay[T any](ctx context.Context, route Route, open func(context.Context) (receive func() (T, error), err error), send func(T) error) error {
	ctx, done := wire.Within(ctx, route.Valid)
	defer done()
	ctx, err := callOf(ctx).onward(observed(ctx))
	if err != nil {
		return err
	}
	receive, err := open(ctx)
	if err != nil {
		return lostLeader(err)
	}
	if err := pump(receive, send); !errors.Is(err, io.EOF) {
		return statusOf(lostLeader(err)).Err()
	}
	return nil
}

// relayAgent passes an agent's stream on in both directions.
func relayAgent(ctx context.Context, route Route, agent grpc.BidiStreamingServer[apipb.Report, apipb.Orders]) error {
	return relay(ctx, route, func(ctx context.Context) (func() (*apipb.Orders, error), error) {
		leader, err := apipb.NewNodesClient(route.Remote).Attach(ctx)
		if err != nil {
			return nil, err
		}
		go func() {
			// A failed send shows as the status that the other direction receives.
			_ = pump(agent.Recv, leader.Send)
			_ = leader.CloseSend()
		}()
		return leader.Recv, nil
	}, agent.Send)
}

func pump[T any](receive func() (T, error), send func(T) error) error {
	for {
		message, err := receive()
		if err == nil {
			err = send(message)
		}
		if err != nil {
			return err
		}
	}
}
