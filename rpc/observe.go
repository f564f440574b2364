package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"capstan/proto/apipb"
	"capstan/rpc/audit"
	"capstan/rpc/pki"
)

// These count only from a server.
const (
	// observedHeader marks a call that the replica which forwards it has counted and recorded.
	observedHeader = "capstan-observed"
	sourceHeader   = "capstan-source-bin"
)

// Observers see each call once, at the replica that is called.
type Observers struct {
	Meters *Meters
	Trail  *audit.Trail
}

// mayWait has the methods whose callers can ask to be held, so that their time tells nothing.
var mayWait = map[string]bool{
	apipb.Apps_GetApp_FullMethodName: true, apipb.Apps_ListRuns_FullMethodName: true, apipb.Apps_ReadLogs_FullMethodName: true,
	apipb.Masters_RegisterMaster_FullMethodName: true, apipb.Masters_Allocate_FullMethodName: true,
}

// listMeters leaves out what replicas ask of each other.
func (s *Server) listMeters() map[string]*Meter {
	meters := map[string]*Meter{}
	for service, info := range s.GetServiceInfo() {
		if service == apipb.Gateway_ServiceDesc.ServiceName || service == apipb.Peers_ServiceDesc.ServiceName {
			continue
		}
		for _, method := range info.Methods {
			full := "/" + service + "/" + method.Name
			meters[full] = s.Meters.For("grpc", strings.TrimPrefix(path.Ext(service), ".")+"/"+method.Name, !method.IsServerStream && !mayWait[full])
		}
	}
	return meters
}

// An observation is one call of the API, on its way to the meters and the trail.
type observation struct {
	meter *Meter
	began time.Time
	trail *audit.Trail
	event audit.Event
	entry *audit.Entry
}

func (s *Server) observe(ctx context.Context, method string, request any) *observation {
	// One that has no identity is about to be refused.
	remote, _ := peer.FromContext(ctx)
	holder := func() pki.Identity {
		identity, _ := pki.PeerOf(remote.AuthInfo.(credentials.TLSInfo).State)
		return identity
	}
	if len(metadata.ValueFromIncomingContext(ctx, observedHeader)) > 0 && holder().Role == pki.Server {
		return &observation{}
	}
	o := &observation{meter: s.meters()[method]}
	if action, audited := actionOf(method, request); audited {
		o.trail, o.event = s.Trail, eventOf(ctx, holder(), remote.Addr.String())
		o.event.Action = action
		if write, has := request.(interface{ GetRequestId() *apipb.RequestId }); has && len(write.GetRequestId().GetId()) > 0 {
			o.event.RequestID = fmt.Sprintf("%.64x-%d", write.GetRequestId().GetId(), write.GetRequestId().GetExpires())
		}
	}
	o.began = o.meter.Start()
	return o
}

// eventOf tells who calls, also if they are then refused. A server that calls for someone without having observed it is the console.
func eventOf(ctx context.Context, holder pki.Identity, source string) audit.Event {
	protocol := "grpc"
	if named := metadata.ValueFromIncomingContext(ctx, callerHeader); len(named) > 0 && holder.Role == pki.Server {
		var person certificate
		if json.Unmarshal([]byte(named[0]), &person) == nil {
			holder, protocol = person.Identity, "console"
		}
		if from := metadata.ValueFromIncomingContext(ctx, sourceHeader); len(from) > 0 {
			source = from[0]
		}
	}
	return audit.Event{User: holder.Name, Role: string(holder.Role), Source: source, Protocol: protocol}
}

// CalledFrom tells the audit trail the address of the person on whose behalf a server calls.
func CalledFrom(ctx context.Context, address string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, sourceHeader, address)
}

// begin comes before anything that could have an effect.
func (o *observation) begin() { o.entry = o.trail.Begin(o.event) }

func (o *observation) end(reply any, err error) {
	outcome := OutcomeOf(err)
	o.meter.Count(o.began, outcome)
	if o.trail == nil {
		return
	}
	if o.entry == nil {
		o.entry = o.trail.Arrive(o.event)
	}
	var result string
	switch outcome {
	case audit.OK:
		result = resultOf(reply, &o.entry.Action)
	case audit.Denied, audit.Refused:
		// The words for a request that is wrong in itself may quote any part of it.
		result = statusOf(err).Message()
	default:
	}
	o.entry.End(outcome, result)
}

// OutcomeOf sorts the errors of the API, and of Pass.
func OutcomeOf(err error) audit.Outcome {
	if err == nil {
		return audit.OK
	}
	switch statusOf(err).Code() {
	case codes.PermissionDenied, codes.Unauthenticated:
		return audit.Denied
	case codes.FailedPrecondition, codes.NotFound, codes.AlreadyExists:
		return audit.Refused
	case codes.InvalidArgument, codes.OutOfRange, codes.Unimplemented:
		return audit.Invalid
	case codes.ResourceExhausted:
		return audit.Throttled
	case codes.Unavailable, codes.Unknown:
		return audit.Unavailable
	case codes.Canceled, codes.DeadlineExceeded:
		return audit.Canceled
	default:
		return audit.Failed
	}
}
