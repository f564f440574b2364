package hadoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/rpc"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/site"
	"capstan/rpc/wire"
)

const (
	// usualRequest bounds a request, unless its method takes long lists. largeRequest is what one replica can pass to another.
	usualRequest = 2 << 20
	largeRequest = 15 << 20
	// budgetPause is between the tries of a call whose address has spent its budget.
	budgetPause = 50 * time.Millisecond
)

// Front is one replica's side of Hadoop's ports. It answers every call, whether or not it leads, because a
// stock client that is turned away twice sleeps for 15 to 45 s.
type Front struct {
	Site *site.Site
	// Pass gets a call to the leader, and holds it through an election.
	Pass func(context.Context, *apipb.GatewayCall) (*apipb.GatewayReply, error)
	// Role says whether this replica leads, and whether it can reach a leader.
	Role   func() (leads, ready bool)
	Logger hclog.Logger
	rpc.Observers
}

// Port is an address, and the protocols that are served there.
type Port struct {
	Purpose, Address string
	protocols        []string
}

// Ports lists those that speak Hadoop's IPC.
func (f *Front) Ports() []Port {
	return []Port{
		{"YARN's clients", f.Site.Client, []string{ClientProtocol}},
		{"YARN's masters", f.Site.Master, []string{MasterProtocol}},
		{"NodeManagers", f.Site.Tracker, []string{TrackerProtocol}},
		{"YARN's administrators", f.Site.Admin, []string{AdminProtocol, HAProtocol}},
	}
}

// Serve answers the calls on a port until ctx ends.
func (f *Front) Serve(ctx context.Context, port Port, listener net.Listener) error {
	options := ipc.Options{Logger: f.Logger, Handle: f.observing(port)}
	if slices.Contains(port.protocols, MasterProtocol) {
		options.Password = f.password
	}
	return ipc.Serve(ctx, listener, options)
}

// NewCall describes a caller without credentials, for the leader.
func (f *Front) NewCall(ctx context.Context, user string, from netip.Addr) *apipb.GatewayCall {
	return &apipb.GatewayCall{
		User: user, Groups: f.Site.Groups(ctx, user), Address: from.Unmap().String(), Metered: true, Web: f.Site.WebAddresses[0], Administration: f.Site.Administration,
	}
}

// callOf describes a call for the leader.
func (f *Front) callOf(ctx context.Context, in ipc.Call) *apipb.GatewayCall {
	// Heartbeats are never held back, and whose they are does not depend on a name.
	call := &apipb.GatewayCall{Token: in.Token, Address: in.Remote.Addr().Unmap().String()}
	if in.Protocol != MasterProtocol && in.Protocol != TrackerProtocol {
		call = f.NewCall(ctx, in.User, in.Remote.Addr())
	}
	call.Protocol, call.Method, call.Request = in.Protocol, in.Method, in.Request
	return call
}

func (f *Front) handle(ctx context.Context, call *apipb.GatewayCall) ([]byte, error) {
	m, known := protocols[call.GetProtocol()][call.GetMethod()]
	if !known {
		return nil, exceptionOf(unsupportedMethod(call.GetMethod()))
	}
	if limit, size := cmp.Or(m.limit, usualRequest), len(call.GetRequest()); size > limit {
		return nil, exceptionOf(fmt.Errorf("a request to %s can have %d MiB, and this one has %d bytes", call.GetMethod(), limit>>20, size))
	}
	if m.prepare != nil {
		if reply, err := m.prepare(ctx, f, call); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, exceptionOf(err)
		} else if reply != nil {
			return proto.Marshal(reply)
		}
	}
	return f.ask(ctx, call)
}

func (f *Front) ask(ctx context.Context, call *apipb.GatewayCall) ([]byte, error) {
	reply, err := f.Pass(ctx, call)
	// No stock client retries a refusal, and spark-submit takes one for its application's failure.
	for rpc.OverBudget(err) {
		if !wire.Pause(ctx, budgetPause) {
			return nil, ctx.Err()
		}
		reply, err = f.Pass(ctx, call)
	}
	switch code := status.Code(err); {
	case code == codes.ResourceExhausted || code == codes.Internal:
		return nil, exceptionOf(errors.New(status.Convert(err).Message()))
	case err != nil:
		// Another replica may be able to reach a leader.
		return nil, &ipc.Exception{Class: ipc.StandbyClass, Message: status.Convert(err).Message()}
	case reply.GetException() != "":
		return nil, &ipc.Exception{Class: reply.GetException(), Message: string(reply.GetBody())}
	}
	return reply.GetBody(), nil
}

func (f *Front) password(ctx context.Context, identifier []byte) ([]byte, error) {
	body, err := f.ask(ctx, &apipb.GatewayCall{Protocol: ownProtocol, Method: passwordMethod, Request: identifier})
	if err != nil {
		return nil, err
	}
	signed := &hadooppb.Token{}
	err = proto.Unmarshal(body, signed)
	return signed.GetPassword(), err
}
