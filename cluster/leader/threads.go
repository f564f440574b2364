package leader

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"capstan/scheduler"
)

// threads are the schedule threads, and what they were last told.
type threads struct {
	running []*thread
	version uint64
	// asleep says that a thread is idle. rousing says that a change has woken it, and that the open batch waits
	// for its first step, so that a submission and its first container need only one commit.
	asleep, rousing atomic.Bool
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
	if t.asleep.Load() && wanted > 0 {
		t.rousing.Store(true)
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
	defer l.releaseBatch()
	for ctx.Err() == nil && l.awaitRoom(ctx, 0) == nil && l.read(search) != nil {
		if step == scheduler.Proposed {
			l.change(commit)
		}
		if l.releaseBatch(); step == scheduler.Idle {
			l.sleep(ctx, wake, walker.RetryAt())
		}
	}
}

func (l *Leader) releaseBatch() {
	if l.threads.rousing.Load() {
		l.threads.rousing.Store(false)
		nudge(l.unshipped)
	}
}

func (l *Leader) sleep(ctx context.Context, wake <-chan struct{}, until int64) {
	var due <-chan time.Time
	if until != scheduler.Never {
		due = time.After(time.Duration(min(until-l.Now(), time.Hour.Milliseconds())) * time.Millisecond)
	}
	l.threads.asleep.Store(true)
	defer l.threads.asleep.Store(false)
	select {
	case <-wake:
	case <-due:
	case <-ctx.Done():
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
