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
	// accepted and refused count the requests since the last tick.
	accepted int
	refused  map[scheduler.Outcome]int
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
	commit := func(s *scheduler.Scheduler) {
		if outcome := s.Commit(request); outcome == scheduler.Accepted {
			l.threads.accepted++
		} else {
			l.threads.refused[outcome]++
		}
	}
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

// noteProgress counts a tick, unless the threads have done nothing since the last but make requests that were refused. The caller holds the write lock.
func (l *Leader) noteProgress() {
	if t := &l.threads; t.accepted > 0 || len(t.refused) == 0 {
		l.progress.Add(1)
	}
	l.Metrics.countRequests(&l.threads)
	l.threads.accepted = 0
	clear(l.threads.refused)
}

// Progress stands still if something keeps the draft's lock, or if the threads and the committer disagree for ever.
func (l *Leader) Progress() uint64 { return l.progress.Load() }
