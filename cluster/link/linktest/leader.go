// Package linktest is a Nodes server that a test plays by hand, over real gRPC on loopback.
package linktest

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"capstan/proto/apipb"
)

// Cluster is the identity of the leader's cluster.
const Cluster = 1700000000000

// patience only keeps a failing test from hanging.
const patience = 30 * time.Second

// A Leader hands each stream and each log delivery to the test.
type Leader struct {
	// Conn reaches the leader.
	Conn *grpc.ClientConn

	t          testing.TB
	streams    chan *Stream
	deliveries chan *apipb.DeliverLogsRequest
}

// NewLeader serves until the test ends.
func NewLeader(t testing.TB) *Leader {
	t.Helper()
	l := &Leader{t: t, streams: make(chan *Stream), deliveries: make(chan *apipb.DeliverLogsRequest, 16)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	apipb.RegisterNodesServer(server, service{leader: l})
	var serving sync.WaitGroup
	// Serve fails only if the test ends before it has begun.
	serving.Go(func() { _ = server.Serve(listener) })
	if l.Conn, err = Dial(listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Conn.Close(); err != nil {
			t.Error(err)
		}
		server.Stop()
		serving.Wait()
	})
	return l
}

// Dial connects to the Conn.Target of a leader, as from another process.
func Dial(target string) (*grpc.ClientConn, error) {
	return grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
}

// Accept returns the next stream.
func (l *Leader) Accept() *Stream {
	l.t.Helper()
	return Await(l.t, "a stream", l.streams)
}

// Streams yields the streams that Accept would, for a test that waits for other things too.
func (l *Leader) Streams() <-chan *Stream { return l.streams }

// Delivery returns the next answer to a log query.
func (l *Leader) Delivery() *apipb.DeliverLogsRequest {
	l.t.Helper()
	return Await(l.t, "a log delivery", l.deliveries)
}

// A Stream is the leader's end of one call of Attach.
type Stream struct {
	t       testing.TB
	call    apipb.Nodes_AttachServer
	reports chan *apipb.Report
	end     chan error
}

// Report returns the next report.
func (s *Stream) Report() *apipb.Report {
	s.t.Helper()
	return Await(s.t, "a report", s.reports)
}

// News returns the next report that has more than heartbeats.
func (s *Stream) News() *apipb.Report {
	s.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if r := s.Report(); len(r.Registrations)+len(r.Exits)+len(r.Departures) > 0 {
			return r
		}
	}
	s.t.Fatal("nothing but heartbeats arrived")
	return nil
}

// Send sends orders, from Cluster unless they name another.
func (s *Stream) Send(orders *apipb.Orders) {
	s.t.Helper()
	if orders.Cluster == 0 {
		orders.Cluster = Cluster
	}
	if err := s.call.Send(orders); err != nil {
		s.t.Fatal(err)
	}
}

// End ends the stream with a status, unless it has ended already.
func (s *Stream) End(err error) {
	select {
	case s.end <- err:
	default:
	}
}

// Await receives from a channel, or fails the test if what it waits for never comes.
func Await[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

type service struct {
	apipb.UnimplementedNodesServer
	leader *Leader
}

// Attach implements apipb.NodesServer.
func (v service) Attach(call apipb.Nodes_AttachServer) error {
	ctx := call.Context()
	s := &Stream{t: v.leader.t, call: call, reports: make(chan *apipb.Report, 1024), end: make(chan error, 1)}
	go func() {
		for report, err := call.Recv(); err == nil; report, err = call.Recv() {
			select {
			case s.reports <- report:
			case <-ctx.Done():
			}
		}
	}()
	select {
	case v.leader.streams <- s:
	case <-ctx.Done():
	}
	select {
	case err := <-s.end:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// DeliverLogs implements apipb.NodesServer.
func (v service) DeliverLogs(ctx context.Context, request *apipb.DeliverLogsRequest) (*apipb.DeliverLogsResponse, error) {
	select {
	case v.leader.deliveries <- request:
		return &apipb.DeliverLogsResponse{}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
