package scheduler

import (
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/state"
)

func (s *Scheduler) reserve(n *node, a *app, ask *state.Ask, hold bool) {
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeReserved{NodeReserved: &logpb.Reservation{Node: n.Number, App: a.Number, Ask: ask.Number, Hold: hold}}})
	s.restartStarvation(a, ask.Number)
	s.touchApp(a)
	s.touchNode(n)
}

// unreserve drops one of an ask's reservations on a node.
func (s *Scheduler) unreserve(n *node, a *app, ask *state.Ask) {
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeUnreserved{NodeUnreserved: &logpb.Reservation{Node: n.Number, App: a.Number, Ask: ask.Number}}})
	s.restartStarvation(a, ask.Number)
	a.reopened = true
	s.touchApp(a)
	s.touchNode(n)
}

func (s *Scheduler) unreserveAll(n *node) {
	for len(n.Reservations) > 0 {
		r := n.Reservations[len(n.Reservations)-1]
		s.unreserve(n, s.apps.Get(r.App), s.askOf(r))
	}
}

// dropUnusable gives up an ask's reservations that it could no longer use, so that they block nobody.
func (s *Scheduler) dropUnusable(a *app, ask *state.Ask) {
	for _, number := range slices.Clone(ask.Reservations) {
		if n := s.nodes.Get(number); !usable(n, a, ask) {
			s.unreserve(n, a, ask)
		}
	}
}

// closeAsk prepares for an ask's count to reach zero, which drops its reservations.
func (s *Scheduler) closeAsk(a *app, ask *state.Ask) {
	delete(a.clocks, ask.Number)
	for _, number := range ask.Reservations {
		s.touchNode(s.nodes.Get(number))
	}
}
