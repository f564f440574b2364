// Package leader is the work of one spell of leadership: the draft, the
// committer, the schedule threads and the agents' streams.
//
// Every change is decided on the draft under one lock, and joins the open
// batch. Nothing about it leaves the process until that batch has committed.
// After any failure the spell ends, and the replica starts another from a new
// clone. Start with leader.go, then batch.go.
package leader

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"capstan/fsm"
	"capstan/proto/logpb"
	"capstan/rpc"
	"capstan/rpc/pki"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

// ErrPanicked ends a spell whose scheduler met a bug.
var ErrPanicked = errors.New("the scheduler panicked")

const (
	// tickInterval is how often silence is looked for.
	tickInterval = 250 * time.Millisecond
	// longestTick is a gap between ticks beyond which this process must have been paused.
	longestTick = 2 * time.Second
)

// Log is Raft's side of the committer.
type Log interface {
	Apply(entry []byte, timeout time.Duration) raft.ApplyFuture
}

// Gossip is what the pool knows of agents.
type Gossip interface {
	Alive(node string) bool
	Dead() []string
}

// Options describe a spell.
type Options struct {
	Log  Log
	Term uint64
	// Draft is a clone of the committed image, taken after a barrier in Term.
	Draft *fsm.Image
	// Seed is the configuration if the cluster is not yet founded.
	Seed config.Properties
	// Now reads a clock that never goes back, in Unix milliseconds.
	Now    func() int64
	Gossip Gossip
	// Errands takes the scheduler's errands as a batch is sealed, and must not block. It may run them once
	// committed is closed, and must drop them when ctx ends.
	Errands func(ctx context.Context, l rpc.Leader, s *scheduler.Scheduler, committed <-chan struct{})
	Metrics *Metrics
	Logger  hclog.Logger
}

// Leader implements rpc.Leader.
type Leader struct {
	Options
	ctx     context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup

	// registering is taken before mu.
	registering sync.Mutex
	// mu guards the draft and the fields below it. Searches and views take it for reading.
	mu        sync.RWMutex
	scheduler *scheduler.Scheduler
	open      *batch
	sealed    []*batch
	// attached says on which stream each node is.
	attached map[uint32]attachment
	threads  threads
	// announcedHeartbeat is the interval that the attached nodes have been told.
	announcedHeartbeat uint32

	// unshipped tells the shipper that there may be a batch to append.
	unshipped chan struct{}
	// backlog counts the batches that are sealed and have not committed, and backlogLimit is the configured limit.
	backlog, backlogLimit atomic.Int64
	// progress counts the ticks that found the scheduler getting on.
	progress  atomic.Uint64
	committed signal
	watchers  watchers
	queries   sync.Map // from a log query's id to its *logQuery
}

// Start begins a spell. It lasts until ctx ends, or a batch fails to commit.
func Start(ctx context.Context, options Options) (*Leader, error) {
	tallier := options.Metrics.newTallier(options.Draft.State)
	s, err := scheduler.New(options.Draft.State, options.Seed, options.Now())
	if err != nil {
		return nil, err
	}
	if s.State().Access.GetGossipKeys() == nil {
		s.SetGossipKeys(&logpb.GossipKeys{Current: pki.NewGossipKey()})
	}
	l := &Leader{Options: options, scheduler: s, open: newBatch(), attached: map[uint32]attachment{}, unshipped: make(chan struct{}, 1)}
	l.ctx, l.stop = context.WithCancelCause(ctx)
	l.threads.refused = map[scheduler.Outcome]int{}
	l.NodesDied(l.Gossip.Dead()...)
	l.workers.Go(func() { l.ship(tallier) })
	l.workers.Go(l.tick)
	return l, nil
}

// Wait returns why the spell ended, once it can append nothing more.
func (l *Leader) Wait() error {
	<-l.ctx.Done()
	// A change that is still under way may start threads, and none begins after it.
	l.mu.Lock()
	l.scheduler = nil
	l.noteProgress()
	l.mu.Unlock()
	l.workers.Wait()
	return context.Cause(l.ctx)
}

// NodesDied tells the scheduler of deaths that gossip has seen.
func (l *Leader) NodesDied(names ...string) {
	l.change(func(s *scheduler.Scheduler) {
		for _, name := range names {
			s.NodeDied(name)
		}
	})
}

// change is the committer: it does work under the write lock, and returns the
// batch that the work is part of, or nil if the spell has ended.
func (l *Leader) change(work func(*scheduler.Scheduler)) (joined *batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return nil
	}
	defer l.endOnPanic()
	s := l.scheduler
	s.Advance(l.Now())
	work(s)
	s.Settle()
	for _, note := range s.TakeNotes() {
		l.Logger.Warn(note)
	}
	l.routeOrders()
	l.steerThreads()
	b := l.open
	if records := s.Decided(); records >= batchRecords || b.bytes >= batchBytes {
		l.seal()
	} else if records > 0 || len(b.parcels) > 0 || s.HasErrands() {
		l.want(b)
	}
	return b
}

// read does work under the read lock, and returns the batch that it has seen the start of, or nil if the spell has ended.
func (l *Leader) read(work func(*scheduler.Scheduler)) (seen *batch) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.ctx.Err() != nil {
		return nil
	}
	defer l.endOnPanic()
	work(l.scheduler)
	return l.open
}

// endOnPanic gives up a draft that a bug may have left half changed. The committed state is unharmed.
func (l *Leader) endOnPanic() {
	if cause := recover(); cause != nil {
		l.Logger.Error("the scheduler panicked, and will start again from the committed state", "panic", cause, "stack", string(debug.Stack()))
		l.stop(fmt.Errorf("%w: %v", ErrPanicked, cause))
	}
}

func (l *Leader) tick() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for last := l.Now(); ; {
		select {
		case <-ticker.C:
			l.change(func(s *scheduler.Scheduler) {
				if pause := s.Now() - last; pause > longestTick.Milliseconds() {
					s.Overlook(pause)
				}
				last = s.Now()
				s.Tick(l.Gossip.Alive)
				l.noteProgress()
			})
		case <-l.ctx.Done():
			return
		}
	}
}
