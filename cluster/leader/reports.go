package leader

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/rpc"
	"capstan/rpc/pki"
	"capstan/scheduler"
	"capstan/scheduler/ids"
)

const (
	maxRegistrations = 1000
	maxExits         = 10_000
	// maxUnsent is how many messages an agent may fall behind before it must attach again.
	maxUnsent = 4096
)

var (
	errSuperseded = status.Error(codes.Unavailable, "the node has attached on another stream")
	errTooSlow    = status.Error(codes.Unavailable, "the agent is not reading its orders")
	errRemoved    = status.Error(codes.Unavailable, "the node was given up as lost, and must register again")
)

// agentStream is one Attach call. The leader's lock guards nodes and the fields below it.
type agentStream struct {
	agent  pki.Identity
	ctx    context.Context
	end    context.CancelCauseFunc
	unsent chan *apipb.Orders

	// nodes gives the number of the node with each handle, or 0 once it has left.
	nodes []uint32
	// parcel is the last message made for this stream.
	parcel *parcel
	// specs holds the jobs whose launch spec the agent has.
	specs map[uint32]struct{}
}

// attachment is a node's place on a stream.
type attachment struct {
	stream *agentStream
	handle uint32
}

// Attach implements rpc.Leader.
func (l *Leader) Attach(agent pki.Identity, wire grpc.BidiStreamingServer[apipb.Report, apipb.Orders]) error {
	stream := &agentStream{agent: agent, unsent: make(chan *apipb.Orders, maxUnsent), specs: map[uint32]struct{}{}}
	stream.ctx, stream.end = context.WithCancelCause(wire.Context())
	defer l.detach(stream)
	// Returning is what unblocks both directions, so neither runs on this goroutine.
	go func() { stream.end(l.receive(stream, wire)) }()
	go func() { stream.end(stream.send(wire)) }()
	select {
	case <-stream.ctx.Done():
	case <-l.ctx.Done():
		stream.end(rpc.ErrNotLeading)
	}
	if cause := context.Cause(stream.ctx); !errors.Is(cause, io.EOF) {
		return cause
	}
	return nil
}

func (l *Leader) detach(stream *agentStream) {
	l.change(func(s *scheduler.Scheduler) {
		for _, node := range stream.nodes {
			if l.attached[node].stream == stream {
				delete(l.attached, node)
				s.NodeDetached(node)
			}
		}
	})
}

func (stream *agentStream) send(wire grpc.BidiStreamingServer[apipb.Report, apipb.Orders]) error {
	for {
		select {
		case orders := <-stream.unsent:
			if err := wire.Send(orders); err != nil {
				return err
			}
		case <-stream.ctx.Done():
			return nil
		}
	}
}

func (l *Leader) receive(stream *agentStream, wire grpc.BidiStreamingServer[apipb.Report, apipb.Orders]) error {
	for {
		report, err := wire.Recv()
		if err != nil {
			return err
		}
		if len(report.GetRegistrations()) > maxRegistrations || len(report.GetExits()) > maxExits ||
			len(report.GetHeartbeats())+len(report.GetDepartures()) > 2*scheduler.MaxNodes {
			return fmt.Errorf("%w: a report can hold %d registrations and %d exits", scheduler.ErrInvalid, maxRegistrations, maxExits)
		}
		if err := l.awaitRoom(stream.ctx, callerBacklog); err != nil {
			return err
		}
		var refusal error
		b := l.inTurn(report, func(s *scheduler.Scheduler) { refusal = l.takeReport(s, stream, report) })
		if b == nil || refusal != nil {
			if err := l.confirm(stream.ctx, b, 0); err != nil {
				return err
			}
			return refusal
		}
	}
}

// inTurn is change for a report. After a takeover every agent registers at once, and the threads must not queue behind them all.
func (l *Leader) inTurn(report *apipb.Report, work func(*scheduler.Scheduler)) *batch {
	if len(report.GetRegistrations()) > 0 {
		l.registering.Lock()
		defer l.registering.Unlock()
	}
	return l.change(work)
}

func (l *Leader) takeReport(s *scheduler.Scheduler, stream *agentStream, report *apipb.Report) error {
	if err := stream.ctx.Err(); err != nil {
		// Its nodes may be on another stream by now.
		return err
	}
	for _, registration := range report.GetRegistrations() {
		if err := l.register(s, stream, registration); err != nil {
			return err
		}
	}
	for _, exit := range report.GetExits() {
		l.open.bytes += len(exit.GetDiagnostics())
		s.ContainerExited(stream.node(exit.GetNode()), scheduler.Exit{
			ID:     ids.Container{App: exit.GetApp(), Attempt: exit.GetAttempt(), Sequence: exit.GetSequence()},
			Status: exit.GetStatus(), Diagnostics: exit.GetDiagnostics(), Lost: exit.GetLost(),
		})
	}
	for _, handle := range report.GetHeartbeats() {
		if node := stream.node(handle); node != 0 && !s.UpdateNode(node) {
			return errRemoved
		}
	}
	for _, departure := range report.GetDepartures() {
		node := stream.node(departure.GetNode())
		if departure.GetRestarting() {
			s.PauseNode(node)
		} else if node != 0 {
			s.RemoveNode(node, modelpb.NodeState_NODE_STATE_SHUTDOWN)
			delete(l.attached, node)
			stream.nodes[departure.GetNode()] = 0
		}
	}
	if len(report.GetRegistrations())+len(report.GetExits())+len(report.GetDepartures()) > 0 {
		// The acknowledgement must not overtake the orders that the report has caused.
		l.routeOrders()
		l.parcelFor(stream, 0).Acknowledged = report.GetSequence()
	}
	return nil
}

// node returns the number of the node with a handle, or 0, which no node has.
func (stream *agentStream) node(handle uint32) uint32 {
	if int(handle) < len(stream.nodes) {
		return stream.nodes[handle]
	}
	return 0
}

func (l *Leader) register(s *scheduler.Scheduler, stream *agentStream, r *apipb.Registration) error {
	if err := l.checkRegistration(s, stream, r); err != nil {
		return err
	}
	registration := scheduler.Registration{
		Name: r.GetName(), Incarnation: r.GetIncarnation(), Capacity: rpc.AmountsOf(r.GetCapacity()),
		Rack: r.GetRack(), Label: r.GetLabel(), Gossips: r.GetGossips(), Unenforced: r.GetUnenforced(),
	}
	for _, id := range r.GetContainers() {
		registration.Containers = append(registration.Containers, ids.FromProto(id))
	}
	node, err := s.AddNode(registration)
	if err != nil {
		return err
	}
	if old := l.attached[node].stream; old != nil {
		old.end(errSuperseded)
	}
	l.attached[node] = attachment{stream: stream, handle: uint32(len(stream.nodes))}
	stream.nodes = append(stream.nodes, node)
	return nil
}

func (l *Leader) checkRegistration(s *scheduler.Scheduler, stream *agentStream, r *apipb.Registration) error {
	name, founded := r.GetName(), s.State().Founded
	if !stream.agent.SpeaksFor(name) {
		return status.Errorf(codes.PermissionDenied, "the certificate of agent %s does not speak for node %.80q; use that name, or issue a certificate for this one", stream.agent.Name, name)
	}
	if r.GetCluster() != 0 && r.GetCluster() != founded {
		return fmt.Errorf("%w: the data directory of node %.80s belongs to cluster %d, and this is cluster %d; check the servers' addresses, or start with an empty directory",
			scheduler.ErrRefused, name, r.GetCluster(), founded)
	}
	if r.GetEpoch() > s.State().Epoch() {
		// The agent keeps its containers, and goes on looking for the right servers.
		return status.Errorf(codes.Unavailable, "node %.80s has served a restore of this cluster that these servers predate; stop them, or restore again with a correct clock", name)
	}
	if len(stream.nodes) >= scheduler.MaxNodes {
		return fmt.Errorf("%w: a stream can carry %d registrations", scheduler.ErrInvalid, scheduler.MaxNodes)
	}
	known := s.State().NodeNamed(name)
	if known == nil {
		return nil
	}
	switch other := l.attached[known.Number].stream; {
	case other == stream:
		return fmt.Errorf("%w: node %s is registered twice on one stream", scheduler.ErrInvalid, name)
	case other != nil && known.Spec.GetIncarnation() != r.GetIncarnation() && s.SkipReason(known.Number) == "":
		return status.Errorf(codes.AlreadyExists, "another agent is running as node %s; stop it, or choose another name", name)
	}
	return nil
}
