package state

import (
	"slices"

	"capstan/proto/logpb"
)

// Reservation keeps room on a node for one container of an ask.
type Reservation struct {
	App, Ask uint32
	// Hold says that preemption has made the room.
	Hold bool
}

// ReservedFor returns the position of the node's first reservation for an ask, or -1.
func (n *Node) ReservedFor(app, ask uint32) int {
	return slices.IndexFunc(n.Reservations, func(r Reservation) bool { return r.App == app && r.Ask == ask })
}

func (s *State) reserve(r *logpb.Reservation) error {
	node, app, ask, err := s.placement(r.GetNode(), r.GetApp(), r.GetAsk())
	if err != nil {
		return err
	}
	if len(node.Reservations) > 0 && (!r.GetHold() || !node.Reservations[0].Hold) {
		return refuse("node %d is already reserved", node.Number)
	}
	node.Reservations = append(node.Reservations, Reservation{App: app.Number, Ask: ask.Number, Hold: r.GetHold()})
	at, _ := slices.BinarySearch(ask.Reservations, node.Number)
	ask.Reservations = slices.Insert(ask.Reservations, at, node.Number)
	app.usageOf(node.Spec.GetLabel()).Reserved.Accumulate(&ask.Size, 1)
	return nil
}

func (s *State) unreserve(r *logpb.Reservation) error {
	node := s.Node(r.GetNode())
	if node == nil || node.ReservedFor(r.GetApp(), r.GetAsk()) < 0 {
		return refuse("node %d is not reserved for that ask", r.GetNode())
	}
	app := s.App(r.GetApp())
	app.dropReservation(node, app.asks[r.GetAsk()])
	return nil
}

func (a *App) dropReservation(node *Node, ask *Ask) {
	at := node.ReservedFor(a.Number, ask.Number)
	node.Reservations = slices.Delete(node.Reservations, at, at+1)
	at, _ = slices.BinarySearch(ask.Reservations, node.Number)
	ask.Reservations = slices.Delete(ask.Reservations, at, at+1)
	a.usageOf(node.Spec.GetLabel()).Reserved.Accumulate(&ask.Size, -1)
}

// placement finds a running node and an outstanding ask of an active app.
func (s *State) placement(nodeNumber, appNumber, askNumber uint32) (*Node, *App, *Ask, error) {
	node, err := s.runningNode(nodeNumber)
	if err != nil {
		return nil, nil, nil, err
	}
	app, err := s.appIn(appNumber, Active)
	if err != nil {
		return nil, nil, nil, err
	}
	if app.Kind() != node.Kind {
		return nil, nil, nil, refuse("app %d does not run on the kind of node %d", appNumber, nodeNumber)
	}
	ask := app.Ask(askNumber)
	if ask == nil || ask.Count == 0 {
		return nil, nil, nil, refuse("ask %d of app %d is not outstanding", askNumber, appNumber)
	}
	return node, app, ask, nil
}
