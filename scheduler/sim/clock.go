package sim

import (
	"container/heap"
	"fmt"
	"time"

	"capstan/scheduler"
)

const (
	// epoch is the Unix millisecond at which every run starts. The scheduler takes 0 to mean "not yet".
	epoch  = 1_700_000_000_000
	second = 1000
	// maxDecisions bounds the containers and reservations of a run, and so its time and memory.
	maxDecisions = 20_000_000
)

// clock holds the times, in Unix milliseconds, that say when something can next happen.
type clock struct {
	// elapsed is where the steps so far have advanced to. Without threads, the scheduler's clock stops at the whole second before.
	elapsed int64
	// changed is when the state last changed, or one of the scheduler's waits ended.
	changed int64
	// retryAt is when the next of those waits ends.
	retryAt int64
	// nextRound is the tick at which the scheduler will next run preemption.
	nextRound int64
	// nodesHeard and mastersHeard are when all of them last called.
	nodesHeard, mastersHeard int64
	endings, lifetimes       timers
}

// nextSecond rounds up to a whole second.
func nextSecond(t int64) int64 {
	if t == scheduler.Never {
		return t
	}
	return (t + second - 1) / second * second
}

func (w *world) threaded() bool { return w.Config().Async.Enabled }

func (w *world) advance(span time.Duration) error {
	w.elapsed += span.Milliseconds()
	end := w.elapsed
	if !w.threaded() {
		end -= end % second
	}
	err := w.schedule()
	for err == nil && w.Now() < end {
		err = w.moment(min(w.nextEvent(), end))
	}
	return err
}

// moment plays one instant. Without threads it is a whole second, in the order
// that the Hadoop harness keeps: endings, lifetimes, heartbeats, masters, preemption.
func (w *world) moment(t int64) error {
	// A node must be heard before it would be skipped.
	patience := nextSecond(w.Config().Liveness.Skip.Milliseconds() / 2)
	t = min(t, nextSecond(w.Now()+patience))
	w.keepRounds(t)
	w.moveClock(t)
	if t >= w.retryAt {
		w.changed, w.retryAt = t, scheduler.Never
	}
	for w.endings.next() <= t {
		ended := heap.Pop(&w.endings).(timer)
		w.ContainerExited(ended.node, scheduler.Exit{ID: ended.container})
	}
	if w.respond(); w.lifetimes.next() <= t {
		w.tick()
	}
	if !w.threaded() || t-w.nodesHeard >= patience/2 {
		w.heartbeat()
	}
	if err := w.schedule(); err != nil {
		return err
	}
	if w.decisions > maxDecisions {
		return errTooLarge
	}
	if t%second != 0 {
		return nil
	}
	w.tick()
	return w.schedule()
}

var errTooLarge = fmt.Errorf("the run has placed more than %d containers; ask for fewer, or let them run longer", maxDecisions)

func (w *world) moveClock(t int64) {
	w.sampleUsage()
	w.Advance(t)
}

// tick runs what the scheduler does by time: lifetimes, expiry and preemption.
func (w *world) tick() {
	now := w.Now()
	if now-w.mastersHeard >= w.Config().Liveness.MasterExpiry.Milliseconds()/2 {
		w.keepMastersAlive()
	}
	for w.lifetimes.next() <= now {
		heap.Pop(&w.lifetimes)
	}
	if now >= w.nextRound {
		w.nextRound = now + w.roundPeriod()
	}
	w.Tick(func(string) bool { return true })
	w.respond()
}

func (w *world) roundPeriod() int64 {
	return max(nextSecond(w.Config().Preemption.Interval.Milliseconds()), second)
}

// keepRounds runs the last of the idle rounds that a jump passes over, so that later ones come when they would have.
func (w *world) keepRounds(until int64) {
	if w.nextRound < until {
		w.moveClock(until - 1 - (until-1-w.nextRound)%w.roundPeriod())
		w.tick()
	}
}

// nextEvent returns the first instant at which anything can happen, or scheduler.Never.
func (w *world) nextEvent() int64 {
	soon := nextSecond(w.Now() + 1)
	next := min(w.endings.next(), w.lifetimes.next(), w.nextUsefulTick(soon))
	if w.options.everySecond {
		next = min(next, soon)
	}
	if w.threaded() {
		return min(next, w.retryAt)
	}
	if w.changed == w.Now() || next <= soon {
		return soon
	}
	// A walker only reads, and so can tell whether a heartbeat would find anything, or else when.
	scout := scheduler.NewWalker(0)
	if _, found := w.propose(scout); found {
		return soon
	}
	w.retryAt = scout.RetryAt()
	return max(nextSecond(min(next, w.retryAt)), soon)
}

// nextUsefulTick returns the next tick that could act. Each of the waits behind a
// tick begins with a change, so once the longest has passed since then, none can.
func (w *world) nextUsefulTick(soon int64) int64 {
	cfg := w.Config()
	within := func(wait time.Duration) bool { return w.Now() <= w.changed+wait.Milliseconds()+w.roundPeriod() }
	switch {
	case len(w.State().Queues) > 0 && within(max(cfg.QueueExpiry, cfg.RationInterval)):
		return soon
	case len(w.State().Warned) > 0 && within(2*max(cfg.Preemption.Wait, cfg.Preemption.BalanceWait)):
		return soon
	case cfg.Preemption.Enabled && within(cfg.Liveness.Heartbeat):
		return w.nextRound
	default:
		return scheduler.Never
	}
}
