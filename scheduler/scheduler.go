// Package scheduler holds the policy: it decides which apps are admitted and
// activated, and which container runs on which node.
//
// A Scheduler owns a draft of the replicated state. Each event and each
// accepted commit request becomes records, which it applies to the draft at
// once and hands out through Drain, for the log. Beside the draft it keeps an
// index of totals and orders, which New rebuilds from any state.
//
// Nothing here reads a clock, starts a goroutine or depends on map order, so
// one state and one seed always give one result. Methods that only read may run
// concurrently, provided that Settle has followed the last change.
//
// Start with walker.go, then search.go and commit.go.
package scheduler

import (
	"errors"
	"fmt"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	"capstan/scheduler/packing"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

var (
	// ErrInvalid marks a request that is wrong in itself.
	ErrInvalid = errors.New("invalid request")
	// ErrRefused marks a request that the cluster's present state or configuration does not allow.
	ErrRefused = errors.New("refused")
	// ErrDenied marks a request that a queue's ACLs do not allow.
	ErrDenied = errors.New("not allowed")
	// ErrNotFound marks a request for an app that is not known.
	ErrNotFound = errors.New("not found")
)

// Scheduler decides on one draft, for one spell of leadership.
type Scheduler struct {
	state  *state.State
	config *config.Config
	calc   resource.Calculator
	// now and began are Unix milliseconds. Every wait counts from began at the earliest.
	now, began int64

	index
	history  [state.Kinds]history
	liveness liveness
	// lastUsed is when each auto-created queue was last submitted to.
	lastUsed map[string]int64
	// nextRound is when preemption is next due.
	nextRound int64
	setAside  setAside
	// contacts is keyed by the number of a NodeManager that is present, or has stopped with visits open.
	contacts map[uint32]*contact
	errands  []Errand
	// endings rises, from 1, with each app that ends.
	endings uint64

	decided packing.List
	scratch *packing.Scratch
	changed []uint32
	orders  []Order
	notes   []string
	// drains counts the calls of Drain, to list each changed app only once in an Output.
	drains uint64
}

// Output is what the scheduler has decided since the last Drain.
type Output struct {
	// Records are packed, and must reach the log together and in order.
	Records []*logpb.Record
	// Changed lists the apps that the records touch.
	Changed []uint32
}

// Order tells a node to launch or kill a container, once the records before it have committed.
type Order struct {
	Node uint32
	ID   ids.Container
	// The rest describes a launch, and is empty for a kill. With only Size set, it gives the node a new capacity.
	Command *modelpb.Command
	App     *logpb.AppAdded
	Size    *resource.Vector
	Task    uint32
}

// New takes over a state, which the scheduler then owns. A state that is not
// yet founded is founded with the seed configuration.
func New(draft *state.State, seed config.Properties, now int64) (*Scheduler, error) {
	s := newScheduler(draft, now)
	if draft.Founded == 0 {
		s.emit(&logpb.Record{Kind: &logpb.Record_Founded{Founded: s.now}})
		s.emit(&logpb.Record{Kind: &logpb.Record_Configured{Configured: &logpb.Configured{Properties: seed}}})
	}
	cfg, _, err := config.Parse(draft.Properties())
	if cfg == nil {
		return nil, fmt.Errorf("the stored configuration has no queues: %w", err)
	}
	if err != nil {
		s.note("running on a stored configuration that this version would refuse: %v", err)
	}
	if err := s.adopt(cfg); err != nil {
		return nil, err
	}
	s.resumeYarn()
	return s, nil
}

func newScheduler(draft *state.State, now int64) *Scheduler {
	now = max(now, draft.Now)
	s := &Scheduler{state: draft, now: now, began: now, drains: 1, endings: 1, scratch: packing.NewScratch(), lastUsed: map[string]int64{}, contacts: map[uint32]*contact{}}
	s.liveness.greeted = map[string]int{}
	for app := range draft.Apps(0) {
		if app.Settled() {
			s.history[app.Kind()].add(app)
		}
	}
	for kind := range s.history {
		s.history[kind].sort()
	}
	return s
}

// State returns the draft, for reading.
func (s *Scheduler) State() *state.State { return s.state }

// Config returns the live configuration.
func (s *Scheduler) Config() *config.Config { return s.config }

// Advance moves the scheduler's clock forward, to a time in Unix milliseconds.
func (s *Scheduler) Advance(now int64) { s.now = max(s.now, now) }

// Now returns the scheduler's clock.
func (s *Scheduler) Now() int64 { return s.now }

// Undrained returns the records that Drain would, for reading.
func (s *Scheduler) Undrained() []*logpb.Record { return s.decided.Records }

// Decided counts those records as if they were not packed.
func (s *Scheduler) Decided() int { return s.decided.Length }

// Drain hands over the records made so far.
func (s *Scheduler) Drain() Output {
	s.Settle()
	out := Output{Records: s.decided.Records, Changed: s.changed}
	s.decided, s.changed = s.decided.Next(), make([]uint32, 0, len(s.changed))
	s.drains++
	return out
}

// TakeOrders returns the orders given since its last call. They are good until the next change.
func (s *Scheduler) TakeOrders() []Order {
	orders := s.orders
	s.orders = orders[:0]
	return orders
}

// TakeNotes returns the lines for the server's own log that have come up since its last call.
func (s *Scheduler) TakeNotes() []string {
	notes := s.notes
	s.notes = nil
	return notes
}

// StampClock logs the time, if it has moved. Every other record does so by itself.
func (s *Scheduler) StampClock() {
	if s.now > s.state.Now {
		s.apply(&logpb.Record{Kind: &logpb.Record_Clock{Clock: s.now}})
	}
}

// emit applies a decision to the draft, and keeps it for the log.
func (s *Scheduler) emit(record *logpb.Record) {
	s.StampClock()
	s.apply(record)
}

func (s *Scheduler) apply(record *logpb.Record) {
	if err := s.state.Apply(record); err != nil {
		// Policy is stricter than the invariants, so this is a bug, and the draft must not be used further.
		panic(fmt.Errorf("scheduler decided on %v: %w", record, err))
	}
	s.decided.Add(record)
}

func (s *Scheduler) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// AppName returns the id by which users know an app.
func (s *Scheduler) AppName(app uint32) string { return ids.AppName(s.state.Stamp(app), app) }

func (s *Scheduler) describe(v resource.Vector) string { return s.state.Types.Amounts(v).String() }
