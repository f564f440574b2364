package rpc

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/rpc/wire"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
)

// Server is the API of one replica.
type Server struct {
	*grpc.Server
	// These must be set before Serve.
	Gateway     Gateway
	Diagnostics Diagnostics
	Observers

	meters  func() map[string]*Meter
	health  *health.Server
	replica Replica
	logger  hclog.Logger
	budgets budgets
	trunks  trunks
}

// NewServer returns the API, behind credentials that must verify the caller's certificate.
func NewServer(replica Replica, creds credentials.TransportCredentials, logger hclog.Logger) *Server {
	s := &Server{health: health.NewServer(), replica: replica, logger: logger, budgets: budgets{byName: map[string]*budget{}}}
	s.meters = sync.OnceValue(s.listMeters)
	s.Server = grpc.NewServer(append(wire.ServerOptions(),
		grpc.ForceServerCodecV2(holdingCodec{encoding.GetCodecV2(protocodec.Name)}),
		grpc.Creds(creds), grpc.UnaryInterceptor(s.interceptCall), grpc.StreamInterceptor(s.interceptStream))...)
	apipb.RegisterAppsServer(s, appsService{})
	apipb.RegisterMastersServer(s, mastersService{})
	apipb.RegisterClusterServer(s, clusterService{replica: replica})
	apipb.RegisterNodesServer(s, nodesService{replica: replica})
	apipb.RegisterRaftServer(s, raftService{replica: replica})
	apipb.RegisterAccessServer(s, accessService{replica: replica})
	apipb.RegisterPeersServer(s, peersService{replica: replica})
	apipb.RegisterGatewayServer(s, gatewayService{server: s})
	apipb.RegisterDiagnosticsServer(s, diagnosticsService{server: s})
	grpc_health_v1.RegisterHealthServer(s, s.health)
	reflection.Register(s)
	s.SetReady(false)
	return s
}

// SetReady tells the health service whether this replica can get calls to a leader.
func (s *Server) SetReady(ready bool) {
	state := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if ready {
		state = grpc_health_v1.HealthCheckResponse_SERVING
	}
	s.health.SetServingStatus("", state)
}

func (s *Server) interceptCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	seen := s.observe(ctx, info.FullMethod, request)
	defer func() { seen.end(reply, err) }()
	defer s.finish(info.FullMethod, &err)
	c, err := s.admit(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	defer c.budget.leave()
	if c.budget != nil {
		if err := c.budget.pace(ctx, max(ruleFor(info.FullMethod).cost, callCost)+costOf(proto.Size(request.(proto.Message)), requestKiBCost)); err != nil {
			return nil, err
		}
	}
	seen.begin()
	if reply, err = s.answer(ctx, c, info.FullMethod, request, handler); err != nil || c.budget == nil {
		return reply, err
	}
	size := proto.Size(reply.(proto.Message))
	if c.budget.charge(costOf(size, replyKiBCost)); c.forwarded {
		return reply, nil
	}
	return c.budget.hold(reply.(proto.Message), size)
}

func (s *Server) answer(ctx context.Context, c *call, method string, request any, handler grpc.UnaryHandler) (reply any, err error) {
	if ruleFor(method).local {
		return handler(c.into(ctx), request)
	}
	err = c.route(ctx, s.replica, func(ctx context.Context, route Route) (err error) {
		if route.Leader == nil {
			reply, err = c.forward(ctx, route, method, request)
			return err
		}
		if c.leader = route.Leader; c.budget != nil {
			c.leader = metered{route.Leader, c.budget}
		}
		reply, err = handler(c.into(ctx), request)
		return err
	})
	return reply, err
}

func (s *Server) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) (err error) {
	seen := s.observe(stream.Context(), info.FullMethod, nil)
	defer func() { seen.end(nil, err) }()
	defer s.finish(info.FullMethod, &err)
	c, err := s.admit(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	defer c.budget.leave()
	if cost := ruleFor(info.FullMethod).cost; cost > 0 && c.budget != nil {
		if err := c.budget.pace(stream.Context(), cost); err != nil {
			return err
		}
	}
	seen.begin()
	return handler(service, streamWithCall{ServerStream: stream, ctx: c.into(stream.Context())})
}

func (s *Server) admit(ctx context.Context, method string) (*call, error) {
	c, err := authorize(ctx, method, s.replica.Access())
	if err == nil {
		c.budget, err = s.budgets.enter(c.Identity)
	}
	return c, err
}

type streamWithCall struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithCall) Context() context.Context { return s.ctx }

// finish gives an error its status code, and keeps a handler's panic from ending the replica.
func (s *Server) finish(method string, err *error) {
	if cause := recover(); cause != nil {
		s.logger.Error("a call panicked", "method", method, "panic", cause, "stack", string(debug.Stack()))
		*err = status.Error(codes.Internal, "the server met an internal error; see its log")
	}
	*err = statusOf(*err).Err()
}

// statusOf chooses the code for an error. Nil gives OK.
func statusOf(err error) *status.Status {
	code := codes.Internal
	switch known, isStatus := status.FromError(err); {
	case isStatus:
		return known
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return status.FromContextError(err)
	case errors.Is(err, ErrNotLeading):
		code = codes.Unavailable
	case errors.Is(err, scheduler.ErrInvalid), errors.Is(err, config.ErrInvalid), errors.Is(err, ids.ErrMalformed):
		code = codes.InvalidArgument
	case errors.Is(err, scheduler.ErrRefused):
		code = codes.FailedPrecondition
	case errors.Is(err, scheduler.ErrDenied):
		code = codes.PermissionDenied
	case errors.Is(err, scheduler.ErrNotFound):
		code = codes.NotFound
	}
	return status.New(code, err.Error())
}
