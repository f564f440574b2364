package scheduler

import (
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

const (
	// A trial gives up after this many requests or rounds of preemption.
	trialRequests = 2_000_000
	trialRounds   = 500
)

// Fork is a state on which a configuration can be tried without holding the scheduler.
type Fork struct {
	state   *state.State
	config  *config.Config
	now     int64
	skipped []uint32
}

// Fork notes what the state does not say. It only reads, and Fill must follow.
func (s *Scheduler) Fork() *Fork {
	f := &Fork{now: s.now}
	for _, n := range s.slots {
		if n != nil && s.skipped(n, s.now) {
			f.skipped = append(f.skipped, n.Number)
		}
	}
	return f
}

// Fill gives it a copy of the state, which may be later.
func (f *Fork) Fill(copied *state.State) error {
	s, err := New(copied, nil, f.now)
	if err == nil {
		f.state, f.config = copied, s.config
	}
	return err
}

// State returns the copy, for reading.
func (f *Fork) State() *state.State { return f.state }

// Diff is what a configuration would change.
type Diff struct {
	// Types names the amounts in Queues.
	Types  resource.Types
	Queues []QueueChange
	Apps   []AppChange
	// Incomplete says that a trial was cut short.
	Incomplete bool
}

// QueueChange is a queue whose guarantee, maximum or state changes. Before or After is nil if it is added or removed.
type QueueChange struct {
	Label         string
	Before, After *QueueReport
}

// AppChange is an app that would fare otherwise than under the live configuration.
type AppChange struct {
	App *state.App
	// Starts says that it waits now, and would be activated or get its first container.
	Starts                            bool
	ContainersBefore, ContainersAfter int
	Preempted                         uint32
}

// Try runs the live configuration and a new one, each on a copy and with no
// task ending, until scheduling and preemption have settled. It is refused as Configure would be.
func (f *Fork) Try(properties config.Properties, cfg *config.Config) (Diff, error) {
	before, after := f.start(), f.start()
	if err := after.Configure(properties, cfg, ""); err != nil {
		return Diff{}, err
	}
	after.Settle()
	diff := Diff{Types: after.state.Types, Queues: queueChanges(before, after)}
	settledBefore, settledAfter := f.settle(before), f.settle(after)
	diff.Incomplete = !settledBefore || !settledAfter
	started := func(a *state.App) bool {
		return a.Phase == state.Active && (a.Containers() > 0 || len(a.Outstanding) == 0)
	}
	for now := range f.state.Apps(0) {
		old, changed := before.state.App(now.Number), after.state.App(now.Number)
		if now.Ended() || old == nil || changed == nil {
			continue
		}
		change := AppChange{
			App: now, Starts: !started(now) && !started(old) && started(changed),
			ContainersBefore: old.Containers(), ContainersAfter: changed.Containers(), Preempted: changed.Preempted - min(old.Preempted, changed.Preempted),
		}
		if change.Starts || change.ContainersBefore != change.ContainersAfter || change.Preempted > 0 {
			diff.Apps = append(diff.Apps, change)
		}
	}
	return diff, nil
}

func (f *Fork) start() *Scheduler {
	s := newScheduler(f.state.Clone(), f.now)
	s.rebuild(f.config)
	for _, number := range f.skipped {
		if n := s.nodes.Get(number); n != nil {
			n.died = f.now
		}
	}
	return s
}

func queueChanges(before, after *Scheduler) (changes []QueueChange) {
	for _, p := range before.partitions {
		if p.label != "" && len(p.shapes) == 0 || p.kind != before.mainKind(p.label) {
			continue
		}
		// The label has nodes, so neither can refuse it.
		old, _ := before.Queues(p.label)
		changed, _ := after.Queues(p.label)
		for i := range changed {
			change := QueueChange{Label: p.label, After: &changed[i]}
			if q := before.queues[changed[i].Queue.Path]; q != nil {
				change.Before = &old[q.position]
			}
			if change.differs() {
				changes = append(changes, change)
			}
		}
		for i := range old {
			if after.queues[old[i].Queue.Path] == nil && (p.label == "" || !old[i].Guaranteed.IsZero()) {
				changes = append(changes, QueueChange{Label: p.label, Before: &old[i]})
			}
		}
	}
	return changes
}

// differs reports a new queue, or a change of state, under the default partition only, unless a label's share changes too.
func (c QueueChange) differs() bool {
	if c.Before == nil {
		return c.Label == "" || !c.After.Guaranteed.IsZero()
	}
	return c.Before.Guaranteed != c.After.Guaranteed || c.Before.Maximum != c.After.Maximum || c.Label == "" && c.Before.State != c.After.State
}

// settle schedules and preempts, skipping over the waits, and reports whether that came to an end.
func (f *Fork) settle(s *Scheduler) bool {
	walker, requests := NewWalker(1), 0
	wait := max(s.config.Preemption.Wait, s.config.Liveness.Heartbeat)
	if s.config.Preemption.Balance {
		wait = max(wait, s.config.Preemption.BalanceWait)
	}
	for quiet, rounds := 0, 0; quiet < 2; rounds++ {
		for s.Settle(); requests < trialRequests; requests++ {
			request, step := walker.Next(s, s.now)
			if step == Idle {
				break
			} else if step == Proposed && s.Commit(request) == Accepted {
				if !request.Reserve {
					quiet = -1
				}
				s.Drain()
				s.TakeOrders()
			}
		}
		if requests == trialRequests || rounds == trialRounds {
			return false
		}
		s.requestSweeps()
		s.runRound(false)
		s.endLeaving()
		if quiet++; len(s.Drain().Records) > 0 {
			quiet = 0
		}
		s.Advance(s.now + wait.Milliseconds())
		for _, n := range s.slots {
			if n != nil && n.died == 0 {
				n.heard = s.now
			}
		}
	}
	return true
}

// endLeaving plays the nodes' part in killing containers.
func (s *Scheduler) endLeaving() {
	for _, n := range s.slots {
		if n == nil || n.Leaving.IsZero() || n.died != 0 {
			continue
		}
		for _, id := range s.containersOn(n) {
			if c := s.state.Container(id); c != nil && c.Leaving() {
				s.abort(c, "")
			}
		}
	}
}
