package leader

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/rpc"
)

const (
	// A batch is sealed early at either size. One change is never split, so it can be larger.
	batchRecords = 2048
	batchBytes   = 1 << 20
	// inFlight batches keep the disk and the network busy. More would only make each smaller.
	inFlight = 2
	// parcelsPerTurn keeps the senders to thousands of agents from all being ready at once, ahead of Raft's heartbeats.
	parcelsPerTurn = 16
	// callerBacklog is how many batches callers may add when the threads have already paused.
	callerBacklog = 16
	// gatherings is how often in one heartbeat interval the heartbeats that log nothing are confirmed.
	gatherings = 50
)

// batch is one Raft entry, and whatever waits for it. An empty one confirms the leadership.
type batch struct {
	entry   *logpb.Batch
	bytes   int
	parcels []*parcel
	// wanted says that it must be appended, even if it stays empty.
	wanted    atomic.Bool
	gathering sync.Once

	tally  tally
	future raft.ApplyFuture
	// committed is closed once it has been applied here, and index is set by then.
	committed chan struct{}
	index     uint64
}

func newBatch() *batch { return &batch{entry: &logpb.Batch{}, committed: make(chan struct{})} }

func (l *Leader) want(b *batch) {
	if !b.wanted.Load() {
		b.wanted.Store(true)
		nudge(l.unshipped)
	}
}

// seal closes the open batch. The caller holds the write lock.
func (l *Leader) seal() {
	b, output := l.open, l.scheduler.Drain()
	b.entry.Records = output.Records
	l.Draft.Seal(b.entry, l.Term)
	l.open, l.sealed = newBatch(), append(l.sealed, b)
	l.backlog.Add(1)
	l.watchers.wake(output.Changed)
	if l.scheduler.HasErrands() {
		l.Errands(l.ctx, l, l.scheduler, b.committed)
	}
	nudge(l.unshipped)
}

// nextBatch returns the oldest batch that has not been appended, if any is due.
func (l *Leader) nextBatch() *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return nil
	}
	if len(l.sealed) == 0 && l.open.wanted.Load() && !l.threads.rousing.Load() {
		l.seal()
	}
	if len(l.sealed) == 0 {
		return nil
	}
	b := l.sealed[0]
	l.sealed[0], l.sealed = nil, l.sealed[1:]
	return b
}

// ship appends batches in order. While all slots are taken the open batch grows, so load makes batches larger.
func (l *Leader) ship(tallier *tallier) {
	slots, appended := make(chan struct{}, inFlight), make(chan *batch, inFlight)
	defer close(appended)
	// Nobody waits for this goroutine, since Raft may never answer a future once it is shut down.
	go func() {
		for b := range appended {
			l.finish(b)
			<-slots
		}
	}()
	for {
		select {
		case slots <- struct{}{}:
		case <-l.ctx.Done():
			return
		}
		b := l.nextBatch()
		for ; b == nil; b = l.nextBatch() {
			select {
			case <-l.unshipped:
			case <-l.ctx.Done():
				return
			}
		}
		b.tally = tallier.read(b.entry.GetRecords())
		entry, err := proto.Marshal(b.entry)
		if err != nil {
			l.stop(err)
			return
		}
		b.entry, b.future = nil, l.Log.Apply(entry, 0)
		appended <- b
	}
}

// finish waits for a batch's fate, and then lets out what depends on it.
func (l *Leader) finish(b *batch) {
	err := b.future.Error()
	if err == nil {
		err, _ = b.future.Response().(error)
	}
	if err != nil {
		l.stop(err)
	} else {
		// Last, so that no launch waits for it.
		defer func() { l.Metrics.add(&b.tally, l.Now()) }()
	}
	if l.ctx.Err() != nil {
		return
	}
	b.index = b.future.Index()
	for i, p := range b.parcels {
		if p.deliver(b.index); i%parcelsPerTurn == parcelsPerTurn-1 {
			runtime.Gosched()
		}
	}
	close(b.committed)
	l.backlog.Add(-1)
	l.committed.raise()
}

// confirm waits until a batch has committed. It was still open when the caller
// used the draft, so its commit also shows that this replica led after the call arrived.
// A batch that nothing else needs is appended once the caller's patience has run out.
func (l *Leader) confirm(ctx context.Context, b *batch, patience time.Duration) error {
	switch {
	case b == nil:
		return rpc.ErrNotLeading
	case patience == 0:
		l.want(b)
	case !b.wanted.Load():
		b.gathering.Do(func() { time.AfterFunc(patience, func() { l.want(b) }) })
	}
	select {
	case <-b.committed:
		return nil
	case <-l.ctx.Done():
		return rpc.ErrNotLeading
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitRoom waits while the backlog is at its limit plus an allowance.
func (l *Leader) awaitRoom(ctx context.Context, allowance int64) error {
	full := func() bool { return l.backlog.Load() >= l.backlogLimit.Load()+allowance }
	for full() {
		if committed := l.committed.next(); full() {
			select {
			case <-committed:
			case <-l.ctx.Done():
				return rpc.ErrNotLeading
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// nudge wakes the reader of a channel with a buffer of one, now or when it next looks.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// signal wakes everyone who waits for it.
type signal struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
