package link

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cluster/link/linktest"
	"capstan/proto/apipb"
	"capstan/scheduler/ids"
)

var errNewLeader = status.Error(codes.Unavailable, "the leader changed")

// A fixture is a link, its leader, and a host that writes down what it is told.
type fixture struct {
	*Link
	t      testing.TB
	leader *linktest.Leader
	calls  chan string
	result chan error
}

func newFixture(t testing.TB, nodeCount int, adjust ...func(*Options)) *fixture {
	f := &fixture{t: t, leader: linktest.NewLeader(t), calls: make(chan string, 100), result: make(chan error, 1)}
	options := Options{Conn: f.leader.Conn, Host: f}
	for i := range nodeCount {
		options.Nodes = append(options.Nodes, &apipb.Registration{Name: fmt.Sprint("n", i)})
	}
	for _, change := range adjust {
		change(&options)
	}
	f.Link = New(options)
	return f
}

func (f *fixture) start() {
	go func() { f.result <- f.Run(f.t.Context()) }()
	f.t.Cleanup(func() { <-f.ended })
}

// attach starts the link and takes its first report.
func (f *fixture) attach() *linktest.Stream {
	f.start()
	s := f.leader.Accept()
	s.News()
	return s
}

func (f *fixture) Advance(Position) error { return nil }

func (f *fixture) Resize(node uint32, capacity *apipb.Resources) {
	f.calls <- fmt.Sprintf("resize %d to %d", node, capacity.GetMemoryMb())
}

func (f *fixture) Launch(l Launch) {
	f.calls <- fmt.Sprintf("launch %d on %d as %s", l.ID.Sequence, l.Node, l.Spec.GetUser())
}

func (f *fixture) Kill(node uint32, id ids.Container) {
	f.calls <- fmt.Sprintf("kill %d on %d", id.Sequence, node)
}

func (f *fixture) Forget(forgotten []ids.Container) {
	for _, id := range forgotten {
		f.calls <- fmt.Sprint("forget ", id.Sequence)
	}
}

func (f *fixture) ReadLogs(ctx context.Context, _ uint32, cursors []*apipb.LogCursor, wait time.Duration) []*apipb.LogChunk {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return []*apipb.LogChunk{{ContainerId: cursors[0].GetContainerId()}}
}

func (f *fixture) expectCalls(calls ...string) {
	f.t.Helper()
	for _, want := range calls {
		if got := linktest.Await(f.t, want, f.calls); got != want {
			f.t.Fatalf("the host was told %q, want %q", got, want)
		}
	}
}

func container(sequence uint64) ids.Container {
	return ids.Container{App: 1, Attempt: 1, Sequence: sequence}
}

func specOf(user string) []*apipb.LaunchSpec { return []*apipb.LaunchSpec{{App: 1, User: user}} }

func launches(node uint32, sequences ...uint64) (list []*apipb.Launch) {
	for _, sequence := range sequences {
		list = append(list, &apipb.Launch{Node: node, App: 1, Attempt: 1, Sequence: sequence})
	}
	return list
}

func kills(node uint32, sequence uint64) []*apipb.Kill {
	return []*apipb.Kill{{Node: node, Id: container(sequence).Proto()}}
}

// expectNews checks the next report that has more than heartbeats, and returns it.
func expectNews(t *testing.T, s *linktest.Stream, want ...string) *apipb.Report {
	t.Helper()
	report := s.News()
	var got []string
	for _, r := range report.Registrations {
		var sequences []uint64
		for _, id := range r.Containers {
			sequences = append(sequences, id.Sequence)
		}
		slices.Sort(sequences)
		got = append(got, fmt.Sprintf("register %s with %v", r.Name, sequences))
	}
	for _, e := range report.Exits {
		got = append(got, fmt.Sprintf("exit %d on %d: %d, lost %v", e.Sequence, e.Node, e.Status, e.Lost))
	}
	for _, d := range report.Departures {
		got = append(got, fmt.Sprintf("depart %d, restarting %v", d.Node, d.Restarting))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("reported %q, want %q", got, want)
	}
	return report
}
