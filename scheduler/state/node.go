package state

import (
	"iter"
	"slices"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
)

// Node is one machine. It keeps its number for as long as its name is remembered.
type Node struct {
	Number   uint32
	Spec     *logpb.NodeAdded
	State    modelpb.NodeState
	Capacity resource.Vector
	// Free ignores the reservation. It is negative only after the node has shrunk.
	Free resource.Vector
	// Reserved names the ask that holds the node, if its App is not zero.
	Reserved AskRef
	// Silent records a silence long enough for the next leader to know of it.
	Silent     bool
	Restarting bool
	// Removed is when the node stopped running.
	Removed int64

	containers containerList
}

// AskRef names an ask.
type AskRef struct{ App, Ask uint32 }

// Running reports whether the node is part of the cluster's capacity.
func (n *Node) Running() bool { return n.State == modelpb.NodeState_NODE_STATE_RUNNING }

// Containers counts the node's containers, those that are stopping included.
func (n *Node) Containers() int { return int(n.containers.length) }

// Node returns the node with a number, or nil.
func (s *State) Node(number uint32) *Node { return s.nodes.byNumber[number] }

// NodeNamed returns the node with a name, or nil.
func (s *State) NodeNamed(name string) *Node { return s.Node(s.nodeNumber[name]) }

// Nodes lists the nodes from a number on, in order.
func (s *State) Nodes(first uint32) iter.Seq[*Node] { return s.nodes.from(first) }

func (s *State) addNode(spec *logpb.NodeAdded) error {
	node := s.Node(spec.GetNode())
	if node != s.NodeNamed(spec.GetName()) || node == nil && spec.GetNode() <= s.LastNode {
		return refuse("node %q cannot have number %d", spec.GetName(), spec.GetNode())
	}
	if node == nil {
		node = &Node{Number: spec.GetNode(), Spec: spec}
		s.nodes.add(node.Number, node)
		s.nodeNumber[spec.GetName()] = node.Number
		s.LastNode = node.Number
	}
	if node.Reserved.App != 0 {
		return refuse("node %q is reserved", spec.GetName())
	}
	if from, to := node.Spec.GetLabel(), spec.GetLabel(); from != to {
		for c := range s.ContainersOn(node) {
			app := s.App(c.ID.App)
			size := &app.asks[c.Ask].Size
			app.usageOf(from).Allocated.Accumulate(size, -1)
			app.usageOf(to).Allocated.Accumulate(size, 1)
		}
	}
	capacity := resource.FromList(spec.GetCapacity())
	node.Free = node.Free.Add(capacity).Sub(node.Capacity)
	node.Spec, node.Capacity, node.State = spec, capacity, modelpb.NodeState_NODE_STATE_RUNNING
	node.Silent, node.Restarting, node.Removed = false, false, 0
	return nil
}

func (s *State) runningNode(number uint32) (*Node, error) {
	node := s.Node(number)
	if node == nil || !node.Running() {
		return nil, refuse("node %d is not running", number)
	}
	return node, nil
}

func (s *State) noteSilence(r *logpb.NodeSilence) error {
	node, err := s.runningNode(r.GetNode())
	if err != nil {
		return err
	}
	node.Silent, node.Restarting = r.GetSilent(), r.GetRestarting()
	return nil
}

func (s *State) removeNode(r *logpb.NodeRemoved) error {
	node, err := s.runningNode(r.GetNode())
	if err != nil {
		return err
	}
	if node.Containers() > 0 || node.Reserved.App != 0 || r.GetState() == node.State {
		return refuse("node %d is still in use", node.Number)
	}
	node.State, node.Removed, node.Silent, node.Restarting = r.GetState(), s.Now, false, false
	return nil
}

func (s *State) forgetNode(number uint32) error {
	node := s.Node(number)
	if node == nil || node.Running() {
		return refuse("node %d cannot be forgotten", number)
	}
	s.nodes.remove(number)
	delete(s.nodeNumber, node.Spec.GetName())
	return nil
}

func (s *State) reserve(r *logpb.Reservation) error {
	node, app, ask, err := s.placement(r.GetNode(), r.GetApp(), r.GetAsk())
	if err != nil {
		return err
	}
	if node.Reserved.App != 0 {
		return refuse("node %d is already reserved", node.Number)
	}
	node.Reserved = AskRef{App: app.Number, Ask: ask.Number}
	at, _ := slices.BinarySearch(ask.Reservations, node.Number)
	ask.Reservations = slices.Insert(ask.Reservations, at, node.Number)
	app.usageOf(node.Spec.GetLabel()).Reserved.Accumulate(&ask.Size, 1)
	return nil
}

func (s *State) unreserve(number uint32) error {
	node := s.Node(number)
	if node == nil || node.Reserved.App == 0 {
		return refuse("node %d is not reserved", number)
	}
	s.dropReservation(node)
	return nil
}

func (s *State) dropReservation(node *Node) {
	app := s.App(node.Reserved.App)
	ask := app.asks[node.Reserved.Ask]
	node.Reserved = AskRef{}
	at, _ := slices.BinarySearch(ask.Reservations, node.Number)
	ask.Reservations = slices.Delete(ask.Reservations, at, at+1)
	app.usageOf(node.Spec.GetLabel()).Reserved.Accumulate(&ask.Size, -1)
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
	ask := app.asks[askNumber]
	if ask == nil || ask.Count == 0 {
		return nil, nil, nil, refuse("ask %d of app %d is not outstanding", askNumber, appNumber)
	}
	return node, app, ask, nil
}
