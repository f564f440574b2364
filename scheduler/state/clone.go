package state

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
)

// Clone returns a state that later records can change independently. It shares
// whatever can no longer change, such as specs and settled apps.
func (s *State) Clone() *State {
	c := *s
	c.nodes = s.nodes.Clone(func(node *Node) *Node {
		own := *node
		own.Reservations, own.Visits = slices.Clone(node.Reservations), slices.Clone(node.Visits)
		return &own
	})
	c.nodeNumber, c.Warned, c.promised = maps.Clone(s.nodeNumber), maps.Clone(s.Warned), slices.Clone(s.promised)
	c.forgotten = maps.Clone(s.forgotten)
	c.apps = s.apps.Clone((*App).clone)
	c.containers = s.containers.clone()
	return &c
}

func (a *App) clone() *App {
	if a.Settled() {
		return a
	}
	c := *a
	c.Runs, c.Master, c.Usage = a.Runs.clone(), a.Master.clone(), slices.Clone(a.Usage)
	c.containers.entries = slices.Clone(a.containers.entries)
	if a.Yarn != nil {
		c.Yarn = proto.CloneOf(a.Yarn)
	}
	c.asks = make(map[uint32]*Ask, len(a.asks))
	for number, ask := range a.asks {
		own := *ask
		own.Reservations, own.Places = slices.Clone(ask.Reservations), maps.Clone(ask.Places)
		c.asks[number] = &own
	}
	c.Outstanding = make([]*Ask, len(a.Outstanding))
	for i, ask := range a.Outstanding {
		c.Outstanding[i] = c.asks[ask.Number]
	}
	return &c
}
