package scheduler

import (
	"cmp"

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
	a, n := s.apps.Get(r.App), s.nodes.Get(r.Node)
	if a == nil || a.Phase != state.Active || a.Attempt != r.Attempt {
		return StaleAttempt
	}
	ask := a.Ask(r.Ask)
	if ask == nil || ask.Count == 0 {
		return AskMet
	}
	if r.Decline {
		a.clock(r.Ask, func(c *askClock) { c.offered = cmp.Or(c.offered, s.now) })
		return Accepted
	}
	if outcome := s.checkNode(r, n, a, ask); outcome != Accepted {
		return outcome
	}
	locality, _ := localityOn(a, ask, n)
	if !r.FromReservation {
		if outcome := s.checkLimits(r, a, n, ask); outcome != Accepted {
			return outcome
		}
		s.restartWaits(a, ask, n, locality)
	}
	if r.Unreserve != 0 {
		s.unreserve(s.nodes.Get(r.Unreserve), a, ask)
	}
	// Serving one ask can uncover the app's next one, or end its preference for a place.
	a.reopened = a.reopened || len(a.Outstanding) > 1 || ask.Wanted > 0
	if r.Reserve {
		s.reserve(n, a, ask, false)
	} else {
		s.allocate(n, a, ask, locality)
	}
	return Accepted
}

func (s *Scheduler) checkNode(r Request, n *node, a *app, ask *state.Ask) Outcome {
	if n == nil || s.closed(n) || !usable(n, a, ask) {
		return NodeUnusable
	}
	if r.FromReservation && n.ReservedFor(r.App, r.Ask) < 0 || !r.FromReservation && len(n.Reservations) > 0 {
		return StaleReservation
	}
	if r.Unreserve != 0 {
		if traded := s.nodes.Get(r.Unreserve); traded == nil || traded.ReservedFor(r.App, r.Ask) < 0 {
			return StaleReservation
		}
	}
	if !r.Reserve && !ask.Size.FitsIn(&n.Free) {
		return NodeFull
	}
	return Accepted
}

// usable reports whether an ask could ever be placed on a node, as both are now.
func usable(n *node, a *app, ask *state.Ask) bool {
	_, permitted := localityOn(a, ask, n)
	return permitted && n.partition.serves(a.user.kind, ask.Label) && ask.Size.FitsIn(&n.Capacity)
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
	if r.Unreserve != 0 && s.nodes.Get(r.Unreserve).partition == n.partition {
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

func (s *Scheduler) allocate(n *node, a *app, ask *state.Ask, locality logpb.Locality) {
	if ask.Count == 1 {
		s.closeAsk(a, ask)
	} else if len(n.Reservations) > 0 {
		s.restartStarvation(a, ask.Number)
	}
	s.emit(s.scratch.Allocated(a.Number, ask.Number, n.Number, locality))
	id := ids.Container{App: a.Number, Attempt: a.Attempt, Sequence: a.LastContainer}
	if a.IsJob() {
		s.orders = append(s.orders, jobLaunch(a.App, ask, n.Number, id, int32(a.History.Len()-1)))
	} else if ask.Master {
		a.heard = s.now
		s.launchMaster(a, s.state.Container(id))
	}
	if locality != logpb.Locality_LOCALITY_ANY {
		s.dropUnusable(a, ask)
	}
	s.touchNode(n)
	s.touchApp(a)
}
