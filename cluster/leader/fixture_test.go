package leader

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"google.golang.org/grpc"

	"capstan/fsm"
	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

// fakeLog commits to a real FSM, in order, unless the test holds it up or has it drop an entry.
type fakeLog struct {
	fsm *fsm.FSM
	// hold is locked by a test to keep entries from committing.
	hold sync.Mutex

	mu       sync.Mutex
	appended uint64
	dropNext bool
	previous *fakeFuture
}

type fakeFuture struct {
	done     chan struct{}
	index    uint64
	err      error
	response any
}

func (f *fakeFuture) Error() error  { <-f.done; return f.err }
func (f *fakeFuture) Index() uint64 { return f.index }
func (f *fakeFuture) Response() any { return f.response }

func (l *fakeLog) Apply(entry []byte, _ time.Duration) raft.ApplyFuture {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.appended++
	future, previous, drop := &fakeFuture{done: make(chan struct{}), index: l.appended}, l.previous, l.dropNext
	l.previous, l.dropNext = future, false
	go func() {
		defer close(future.done)
		if previous != nil {
			<-previous.done
		}
		l.hold.Lock()
		defer l.hold.Unlock()
		if drop {
			future.err = raft.ErrLeadershipTransferInProgress
		} else {
			future.response = l.fsm.Apply(&raft.Log{Index: future.index, Term: 1, Data: entry})
		}
	}()
	return future
}

func (l *fakeLog) count() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.appended
}

type noGossip struct{}

func (noGossip) Alive(string) bool { return true }
func (noGossip) Dead() []string    { return nil }

type fixture struct {
	*Leader
	t   *testing.T
	log *fakeLog
}

// start leads on a clock that stands still, so that no node is ever skipped.
func start(t *testing.T, seed config.Properties) *fixture {
	log := &fakeLog{fsm: fsm.New(hclog.NewNullLogger(), func(err error) { t.Error(err) })}
	l, err := Start(t.Context(), Options{
		Log: log, Term: 1, Draft: log.fsm.Clone(), Seed: seed, Now: func() int64 { return now }, Gossip: noGossip{}, Logger: hclog.NewNullLogger(),
		Metrics: NewMetrics(nil),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Wait() })
	f := &fixture{Leader: l, t: t, log: log}
	f.view(func(*scheduler.Scheduler) {})
	return f
}

const now = 1_700_000_000_000

func (f *fixture) view(look func(*scheduler.Scheduler)) {
	f.t.Helper()
	if err := f.View(f.t.Context(), func(s *scheduler.Scheduler) error { look(s); return nil }); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) submit(sub scheduler.Submission) error {
	return f.Update(f.t.Context(), func(s *scheduler.Scheduler) error {
		_, err := s.Submit(sub)
		return err
	})
}

// eventually waits for something that another goroutine brings about. The test's own time-out bounds it.
func eventually(holds func() bool) {
	for !holds() {
		time.Sleep(time.Millisecond)
	}
}

// peek looks at the draft without waiting for a commit.
func (f *fixture) peek(holds func(*scheduler.Scheduler) bool) func() bool {
	return func() (held bool) {
		f.read(func(s *scheduler.Scheduler) { held = holds(s) })
		return held
	}
}

// fakeAgent is the far end of an Attach stream.
type fakeAgent struct {
	grpc.ServerStream
	ctx      context.Context
	reports  chan *apipb.Report
	orders   chan *apipb.Orders
	ended    chan error
	sequence uint64
}

func (a *fakeAgent) Context() context.Context { return a.ctx }

func (a *fakeAgent) Send(orders *apipb.Orders) error {
	select {
	case a.orders <- orders:
		return nil
	case <-a.ctx.Done():
		return a.ctx.Err()
	}
}

func (a *fakeAgent) Recv() (*apipb.Report, error) {
	select {
	case report := <-a.reports:
		return report, nil
	case <-a.ctx.Done():
		return nil, a.ctx.Err()
	}
}

func (a *fakeAgent) report(report *apipb.Report) {
	a.sequence++
	report.Sequence = a.sequence
	a.reports <- report
}

func node(name string, vcores int64) *apipb.Registration {
	return &apipb.Registration{Name: name, Incarnation: "first", Capacity: &apipb.Resources{MemoryMb: vcores << 10, Vcores: vcores}}
}

func (f *fixture) attach(nodes ...*apipb.Registration) *fakeAgent {
	a := &fakeAgent{ctx: f.t.Context(), reports: make(chan *apipb.Report, 1024), orders: make(chan *apipb.Orders), ended: make(chan error, 1)}
	go func() { a.ended <- f.Attach(pki.Identity{Role: pki.Agent, Name: "n*"}, a) }()
	a.report(&apipb.Report{Registrations: nodes})
	return a
}

func exitOf(launch *apipb.Launch) *apipb.Exit {
	return &apipb.Exit{Node: launch.GetNode(), App: launch.GetApp(), Attempt: launch.GetAttempt(), Sequence: launch.GetSequence()}
}
