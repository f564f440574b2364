package hadoop

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"strings"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/rpc"
	"capstan/rpc/audit"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

// otherMethod stands for every name that is not served, since callers choose those.
const otherMethod = "other"

// observing answers the calls of a port, and tells the meters and the trail.
func (f *Front) observing(port Port) func(context.Context, ipc.Call) ([]byte, error) {
	other, meters := f.Meters.For("hadoop", otherMethod, false), map[string]map[string]*rpc.Meter{}
	for _, protocol := range port.protocols {
		meters[protocol] = map[string]*rpc.Meter{}
		for name := range protocols[protocol] {
			meters[protocol][name] = f.Meters.For("hadoop", name, protocol != MasterProtocol && protocol != TrackerProtocol)
		}
	}
	return func(ctx context.Context, in ipc.Call) ([]byte, error) {
		meter, served := meters[in.Protocol]
		if !served {
			other.Count(other.Start(), audit.Invalid)
			return nil, ipc.NoSuchProtocol(in.Protocol)
		}
		own, known := meter[in.Method]
		if !known {
			own = other
		}
		var entry *audit.Entry
		if describe := actions[in.Method]; known && describe != nil {
			entry = f.Trail.Begin(Unproved("hadoop", in.User, in.Remote, describe(in.Request[:min(len(in.Request), usualRequest)])))
		}
		began, call := own.Start(), f.callOf(ctx, in)
		reply, err := f.handle(ctx, call)
		outcome, result := judge(ctx, err)
		if properties := call.GetProperties(); outcome == audit.OK && properties != nil {
			// This tells a second refresh from a retry of the first.
			result = fmt.Sprintf("files %08x", crc32.ChecksumIEEE(fmt.Append(nil, audit.Shown(properties))))
		}
		own.Count(began, outcome)
		entry.End(outcome, result)
		return reply, err
	}
}

// Unproved returns the event of a caller without credentials.
func Unproved(protocol, user string, from netip.AddrPort, action audit.Action) audit.Event {
	return audit.Event{User: user, Role: audit.Unproved, Source: netip.AddrPortFrom(from.Addr().Unmap(), from.Port()).String(), Protocol: protocol, Action: action}
}

func judge(ctx context.Context, err error) (audit.Outcome, string) {
	if err == nil {
		return audit.OK, ""
	}
	switch refusal, _ := errors.AsType[*ipc.Exception](err); {
	case ctx.Err() != nil || refusal == nil:
		return audit.Canceled, ""
	case refusal.Class == ipc.StandbyClass || refusal.Class == healthCheckFailed:
		return audit.Unavailable, ""
	default:
		return Judge(refusal.Message)
	}
}

// Judge sorts a refusal by its words, since Hadoop has one class for most. It returns those that quote nothing secret.
func Judge(message string) (audit.Outcome, string) {
	for sentinel, outcome := range refusals {
		if strings.HasPrefix(message, sentinel.Error()) {
			return outcome, message
		}
	}
	return audit.Invalid, ""
}

var refusals = map[error]audit.Outcome{
	scheduler.ErrDenied: audit.Denied, scheduler.ErrRefused: audit.Refused, scheduler.ErrNotFound: audit.Refused, config.ErrRejected: audit.Refused,
}

// acting names an action, and has describe pick the rest from whatever can be decoded of its request.
func acting[Request any, P interface {
	*Request
	proto.Message
}](name string, describe func(P) (target string, detail audit.Detail)) func([]byte) audit.Action {
	return func(encoded []byte) audit.Action {
		request, action := P(new(Request)), audit.Action{Name: name}
		_ = proto.Unmarshal(encoded, request) // The leader says what is wrong with it.
		action.Target, action.Detail = describe(request)
		return action
	}
}

func refreshOf(part string) func([]byte) audit.Action {
	return func([]byte) audit.Action { return audit.Action{Name: "config.refresh", Target: part} }
}

func appName(id *hadooppb.ApplicationId) string { return view.AppOf(id).String() }

// listed joins the first of some items.
func listed[T any](items []T, text func(T) string) string {
	const most = 100
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, text(item))
	}
	return strings.Join(texts, ",")
}
