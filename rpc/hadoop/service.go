// Package hadoop is YARN's ResourceManager, as Hadoop's clients, masters and NodeManagers see it.
//
// The replica that is called takes the call off the wire (front.go), and gets it to the leader, where
// Serve translates it for the scheduler. Nothing is kept here between calls, and every method may be
// run again, so the next leader answers as the last one would have. Start with service.go.
package hadoop

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/rpc"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

// A method is one call of one of Hadoop's protocols.
type method struct {
	// prepare, if set, runs on the replica that was called, and adds what only that knows. If it returns a reply, the leader is not asked.
	prepare func(context.Context, *Front, *apipb.GatewayCall) (proto.Message, error)
	serve   func(context.Context, Session) (proto.Message, error)
	// limit is set if its request can be larger than usual.
	limit int
}

func (m method) large() method {
	m.limit = largeRequest
	return m
}

// ownProtocol holds what one replica asks of the leader. No port serves it.
const ownProtocol, passwordMethod = "capstan", "password"

// protocols is keyed by the names on the wire.
var protocols = map[string]map[string]method{
	ClientProtocol:  clientMethods,
	MasterProtocol:  masterMethods,
	TrackerProtocol: trackerMethods,
	AdminProtocol:   adminMethods,
	HAProtocol:      haMethods,
	ownProtocol:     {passwordMethod: served(Session.password), isAdminMethod: served(Session.isAdmin)},
}

// served makes a method of a function that takes its request decoded.
func served[Request any, P interface {
	*Request
	proto.Message
}, Reply proto.Message](handler func(Session, context.Context, P) (Reply, error)) method {
	return method{serve: func(ctx context.Context, c Session) (proto.Message, error) {
		request := P(new(Request))
		if err := proto.Unmarshal(c.call.GetRequest(), request); err != nil {
			return nil, ipc.Undecodable(err)
		}
		return handler(c, ctx, request)
	}}
}

// Session is one call, on the leader.
type Session struct {
	view.Viewer
	Leader rpc.Leader
	call   *apipb.GatewayCall
	// heartbeat is set by the calls that come at intervals, and so are in no hurry.
	heartbeat bool
}

// NewSession returns the session of a call that has reached the leader.
func NewSession(leader rpc.Leader, call *apipb.GatewayCall) Session {
	return Session{Viewer: view.Viewer{Caller: config.Caller{User: call.GetUser(), Groups: call.GetGroups()}, Web: call.GetWeb()}, Leader: leader, call: call}
}

// Serve is the rpc.Gateway of Hadoop's protocols.
func Serve(ctx context.Context, leader rpc.Leader, call *apipb.GatewayCall) (*apipb.GatewayReply, error) {
	var reply proto.Message
	err := unsupportedMethod(call.GetMethod())
	if m := protocols[call.GetProtocol()][call.GetMethod()]; m.serve != nil {
		reply, err = m.serve(ctx, NewSession(leader, call))
	}
	if errors.Is(err, rpc.ErrNotLeading) || err != nil && ctx.Err() != nil {
		return nil, err
	} else if err != nil {
		refusal := exceptionOf(err)
		return &apipb.GatewayReply{Exception: refusal.Class, Body: []byte(refusal.Message)}, nil
	}
	body, err := proto.Marshal(reply)
	return &apipb.GatewayReply{Body: body}, err
}

func (c Session) read(ctx context.Context, work func(view.View) error) error {
	return c.Read(ctx, c.Leader, work)
}

// update does work that is harmless to repeat. The keys roll here, so that a cluster without YARN has none.
func (c Session) update(ctx context.Context, work func(view.View) error) error {
	update := c.Leader.Update
	if c.heartbeat {
		update = c.Leader.Beat
	}
	return update(ctx, func(s *scheduler.Scheduler) error {
		s.RollKeys(FreshKey)
		return work(view.View{Scheduler: s, Viewer: c.Viewer})
	})
}

// FreshKey has a random id, because a NodeManager ignores a key whose id it has, and a restore forgets which were used.
func FreshKey() *logpb.TokenKey {
	random := make([]byte, 4+32)
	_, _ = rand.Read(random) // It never fails.
	return &logpb.TokenKey{Id: int32(binary.BigEndian.Uint32(random) >> 1), Secret: random[4:]}
}
