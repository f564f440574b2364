package state

import (
	"iter"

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
	// Free ignores reservations. It is negative only after the node has shrunk.
	Free resource.Vector
	// Leaving is the room of the containers that are stopping.
	Leaving resource.Vector
	// Reservations keep the node from every other ask.
	Reservations []Reservation
	// Silent records a silence long enough for the next leader to know of it.
	Silent     bool
	Restarting bool
	// Removed is when the node stopped running.
	Removed int64
	// DrainDeadline, unless it is zero, closes it to new containers, and is when the others are stopped.
	DrainDeadline int64

	// label is that of Spec, which every container would otherwise fetch from far away.
	label      string
	containers containerList
}

// Running reports whether the node is part of the cluster's capacity.
func (n *Node) Running() bool { return n.State == modelpb.NodeState_NODE_STATE_RUNNING }

// Draining reports whether an admin has closed the node.
func (n *Node) Draining() bool { return n.DrainDeadline != 0 }

// Containers counts the node's containers, those that are stopping included.
func (n *Node) Containers() int { return int(n.containers.length) }

// Node returns the node with a number, or nil.
func (s *State) Node(number uint32) *Node { return s.nodes.get(number) }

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
	if len(node.Reservations) > 0 {
		return refuse("node %q is reserved", spec.GetName())
	}
	if from, to := node.Spec.GetLabel(), spec.GetLabel(); from != to {
		for c := range s.ContainersOn(node) {
			app := s.App(c.ID.App)
			app.charge(from, c, -1)
			app.charge(to, c, 1)
		}
	}
	capacity := resource.FromList(spec.GetCapacity())
	node.Free = node.Free.Add(capacity).Sub(node.Capacity)
	node.Spec, node.label, node.Capacity, node.State = spec, spec.GetLabel(), capacity, modelpb.NodeState_NODE_STATE_RUNNING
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

func (s *State) drainNode(r *logpb.NodeDrain) error {
	node := s.Node(r.GetNode())
	if node == nil || r.GetDeadline() != 0 && len(node.Reservations) > 0 {
		return refuse("node %d is unknown or reserved", r.GetNode())
	}
	node.DrainDeadline = r.GetDeadline()
	return nil
}

func (s *State) removeNode(r *logpb.NodeRemoved) error {
	node, err := s.runningNode(r.GetNode())
	if err != nil {
		return err
	}
	if node.Containers() > 0 || len(node.Reservations) > 0 || r.GetState() == node.State {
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
