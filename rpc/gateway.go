package rpc

import (
	"context"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

// Gateway answers, on the leader, a call that came in on Hadoop's ports. It is run again after
// ErrNotLeading. Refusals are part of its reply, so that an error always means that there is no answer.
type Gateway func(context.Context, Leader, *apipb.GatewayCall) (*apipb.GatewayReply, error)

// Pass gets such a call to the leader, holding it through an election.
func (s *Server) Pass(ctx context.Context, request *apipb.GatewayCall) (*apipb.GatewayReply, error) {
	return s.pass(ctx, &call{}, request)
}

func (s *Server) pass(ctx context.Context, c *call, request *apipb.GatewayCall) (reply *apipb.GatewayReply, err error) {
	err = c.route(ctx, s.replica, func(ctx context.Context, route Route) (err error) {
		if route.Leader != nil {
			reply, err = s.serveGateway(ctx, route.Leader, request)
			return err
		}
		if !request.GetMetered() {
			reply, err = s.trunks.pass(ctx, route, request)
			return lostLeader(err)
		}
		// These can be long, and must neither hold up heartbeats nor outlast their callers.
		ctx, done := wire.Within(ctx, route.Valid)
		defer done()
		reply, err = apipb.NewGatewayClient(route.Remote).Pass(ctx, request)
		return lostLeader(err)
	})
	return reply, err
}

func (s *Server) serveGateway(ctx context.Context, leader Leader, request *apipb.GatewayCall) (*apipb.GatewayReply, error) {
	if !request.GetMetered() {
		return s.Gateway(ctx, leader, request)
	}
	// Anyone can give any name, so the address pays. No certificate's name has a space.
	b, err := s.budgets.enter(pki.Identity{Role: pki.User, Name: "the host " + request.GetAddress()})
	if err != nil {
		return nil, err
	}
	defer b.leave()
	if err := b.pace(ctx, callCost+costOf(proto.Size(request), requestKiBCost)); err != nil {
		return nil, err
	}
	reply, err := s.Gateway(ctx, metered{leader, b}, request)
	b.charge(costOf(len(reply.GetBody()), replyKiBCost))
	return reply, err
}

type gatewayService struct {
	apipb.UnimplementedGatewayServer
	server *Server
}

func (g gatewayService) Pass(ctx context.Context, request *apipb.GatewayCall) (*apipb.GatewayReply, error) {
	return g.server.pass(ctx, &call{forwarded: true}, request)
}
