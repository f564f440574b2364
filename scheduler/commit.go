package scheduler

import (
	"capstan/proto/logpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// Outcome says whether a commit request counted, or why not.
type Outcome string

// A request that another has overtaken is simply dropped, for one of these reasons.
const (
	Accepted         Outcome = "accepted"
	StaleAttempt     Outcome = "stale_attempt"
	AskMet           Outcome = "ask_met"
	NodeUnusable     Outcome = "node_unusable"
	NodeFull         Outcome = "node_full"
	StaleReservation Outcome = "stale_reservation"
	OverUserLimit    Outcome = "user_limit"
	OverQueueMaximum Outcome = "queue_maximum"
)

// Commit checks a request against the draft as it is now, and applies it if it still holds.
func (s *Scheduler) Commit(r Request) Outcome {
	s.Settle()
	a, n := s.apps[r.App], s.nodes[r.Node]
	if a == nil || a.Phase != state.Active || a.Attempt != r.Attempt {
		return StaleAttempt
	}
	ask := a.Ask(r.Ask)
	if ask == nil || ask.Count == 0 {
		return AskMet
	}
	if outcome := s.checkNode(r, n, ask); outcome != Accepted {
		return outcome
	}
	if !r.FromReservation {
		if outcome := s.checkLimits(r, a, n, ask); outcome != Accepted {
			return outcome
		}
	}
	if r.Unreserve != 0 {
		s.unreserve(s.nodes[r.Unreserve])
	}
	// Serving one ask can uncover the app's next one.
	a.reopened = a.reopened || len(a.Outstanding) > 1
	if r.Reserve {
		s.emit(&logpb.Record{Kind: &logpb.Record_NodeReserved{NodeReserved: &logpb.Reservation{Node: r.Node, App: r.App, Ask: r.Ask}}})
		s.restartStarvation(a, ask)
	} else {
		s.allocate(a, n, ask)
	}
	s.touchNode(n)
	s.touchApp(a)
	return Accepted
}

func (s *Scheduler) checkNode(r Request, n *node, ask *state.Ask) Outcome {
	if n == nil || s.skipped(n, s.now) || !n.partition.serves(ask.Label) {
		return NodeUnusable
	}
	mine, expected := state.AskRef{App: r.App, Ask: r.Ask}, state.AskRef{}
	if r.FromReservation {
		expected = mine
	}
	if n.Reserved != expected {
		return StaleReservation
	}
	if r.Unreserve != 0 {
		if traded := s.nodes[r.Unreserve]; traded == nil || traded.Reserved != mine {
			return StaleReservation
		}
	}
	if r.Reserve && !ask.Size.FitsIn(&n.Capacity) || !r.Reserve && !ask.Size.FitsIn(&n.Free) {
		return NodeFull
	}
	return Accepted
}

// checkLimits tests the user and every queue up to the root. The order of queues and apps is not tested again.
func (s *Scheduler) checkLimits(r Request, a *app, n *node, ask *state.Ask) Outcome {
	if r.Reserve && s.gateOpens(a, ask) > s.now {
		return AskMet
	}
	pass, released := own, &nothing
	if ask.Label != n.partition.label {
		pass = borrowed
	}
	if r.Unreserve != 0 && s.nodes[r.Unreserve].partition == n.partition {
		released = &ask.Size
	}
	h := a.claimIn(n.partition.label).holder
	if pass == own && !h.leaf.accessible {
		return NodeUnusable
	}
	if !s.withinUserLimit(h, pass, released) {
		return OverUserLimit
	}
	for sh := h.leaf; sh != nil; sh = sh.parent {
		if !s.fitsUnder(sh, sh.ceiling(pass), &ask.Size, released) {
			return OverQueueMaximum
		}
	}
	return Accepted
}

func (s *Scheduler) allocate(a *app, n *node, ask *state.Ask) {
	switch {
	case ask.Count == 1:
		s.closeAsk(a, ask)
	case n.Reserved.App != 0:
		s.restartStarvation(a, ask)
	case len(s.lenders) > 0 && n.partition.label == "":
		s.restartMissing(a, ask.Number)
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_ContainerAllocated{ContainerAllocated: &logpb.ContainerAllocated{Node: n.Number, App: a.Number, Ask: ask.Number}}})
	if a.IsJob() {
		id := ids.Container{App: a.Number, Attempt: a.Attempt, Sequence: a.LastContainer}
		s.orders = append(s.orders, jobLaunch(a.App, ask, n.Number, id, int32(len(a.History)-1)))
	}
}

// closeAsk prepares for an ask's count to reach zero, which drops its reservations.
func (s *Scheduler) closeAsk(a *app, ask *state.Ask) {
	delete(a.clocks, ask.Number)
	for _, number := range ask.Reservations {
		s.touchNode(s.nodes[number])
	}
}

// unreserve drops a node's reservation, if it has one.
func (s *Scheduler) unreserve(n *node) {
	if n.Reserved.App == 0 {
		return
	}
	a := s.apps[n.Reserved.App]
	s.restartStarvation(a, a.Ask(n.Reserved.Ask))
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeUnreserved{NodeUnreserved: n.Number}})
	a.reopened = true
	s.touchApp(a)
	s.touchNode(n)
}

func (s *Scheduler) restartStarvation(a *app, ask *state.Ask) {
	a.setClock(ask.Number, askClock{reserved: s.now, missing: a.clocks[ask.Number].missing})
}

func (s *Scheduler) restartMissing(a *app, ask uint32) {
	a.setClock(ask, askClock{reserved: a.clocks[ask].reserved, missing: s.now})
}

func (a *app) setClock(ask uint32, clock askClock) {
	if a.clocks == nil {
		a.clocks = map[uint32]askClock{}
	}
	a.clocks[ask] = clock
}
