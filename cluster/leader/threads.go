package leader

import (
	"context"
	"math/rand/v2"
	"time"

	"capstan/scheduler"
)

// threads are the schedule threads, and what they were last told.
type threads struct {
	running []*thread
	version uint64
}

type thread struct {
	wake chan struct{}
	stop context.CancelFunc
}

// steerThreads keeps as many threads as are configured, and wakes them after a change. The caller holds the write lock.
func (l *Leader) steerThreads() {
	t, version := &l.threads, l.scheduler.Version()
	if version == t.version {
		return
	}
	t.version = version
	async, wanted := l.scheduler.Config().Async, 0
	if async.Enabled {
		wanted = async.Threads
	}
	l.backlogLimit.Store(int64(max(async.Backlog, 1)))
	for ; len(t.running) > wanted; t.running = t.running[1:] {
		t.running[0].stop()
	}
	for len(t.running) < wanted {
		ctx, stop := context.WithCancel(l.ctx)
		started := &thread{wake: make(chan struct{}, 1), stop: stop}
		t.running = append(t.running, started)
		l.workers.Go(func() { l.schedule(ctx, started.wake) })
	}
	for _, running := range t.running {
		nudge(running.wake)
	}
}

// schedule is one thread: it searches under the read lock, and has each request committed before it makes the next.
func (l *Leader) schedule(ctx context.Context, wake <-chan struct{}) {
	walker := scheduler.NewWalker(rand.Uint64())
	var request scheduler.Request
	var step scheduler.Step
	search := func(s *scheduler.Scheduler) { request, step = walker.Next(s, l.Now()) }
	commit := func(s *scheduler.Scheduler) { s.Commit(request) }
	for ctx.Err() == nil && l.awaitRoom(ctx, 0) == nil && l.read(search) != nil {
		switch step {
		case scheduler.Proposed:
			l.change(commit)
		case scheduler.Idle:
			var due <-chan time.Time
			if at := walker.RetryAt(); at != scheduler.Never {
				due = time.After(time.Duration(min(at-l.Now(), time.Hour.Milliseconds())) * time.Millisecond)
			}
			select {
			case <-wake:
			case <-due:
			case <-ctx.Done():
			}
		case scheduler.Searching:
		}
	}
}
