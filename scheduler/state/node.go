package state

import (
	"cmp"
	"iter"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
)

// Kind tells agents from NodeManagers. An app runs on only one kind, and each has partitions of its own.
type Kind uint8

// The kinds of node.
const (
	Agents Kind = iota
	NodeManagers
	Kinds
)

// String names one node of the kind.
func (k Kind) String() string { return [Kinds]string{"agent", "NodeManager"}[k] }

// KindOf returns the kind of the node that a record describes.
func KindOf(spec *logpb.NodeAdded) Kind {
	if spec.GetManager() != nil {
		return NodeManagers
	}
	return Agents
}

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
	Kind          Kind

	// The next four apply to NodeManagers only.

	// Decommissioning says that the drain is for good.
	Decommissioning bool
	// Complaint is why it is unhealthy.
	Complaint string
	// Changed is the state's ManagerChanges at its last change.
	Changed uint64
	// Visits is sorted by stamp and app.
	Visits []Visit

	// label is that of Spec, which every container would otherwise fetch from far away.
	label      string
	containers nodeList
}

// Running reports whether the node is part of the cluster's capacity.
func (n *Node) Running() bool { return n.State == modelpb.NodeState_NODE_STATE_RUNNING }

// Draining reports whether an admin has closed the node.
func (n *Node) Draining() bool { return n.DrainDeadline != 0 }

// Place is the name by which asks and blacklists mean the node.
func (n *Node) Place() string { return cmp.Or(n.Spec.GetManager().GetPlace(), n.Spec.GetName()) }

// Containers counts the node's containers, those that are stopping included.
func (n *Node) Containers() int { return int(n.containers.length) }

// Node returns the node with a number, or nil.
func (s *State) Node(number uint32) *Node { return s.nodes.Get(number) }

// NodeNamed returns the node with a name, or nil.
func (s *State) NodeNamed(name string) *Node { return s.Node(s.nodeNumber[name]) }

// Nodes lists the nodes from a number on, in order.
func (s *State) Nodes(first uint32) iter.Seq[*Node] { return s.nodes.From(first) }

func (s *State) addNode(spec *logpb.NodeAdded) error {
	node := s.Node(spec.GetNode())
	if node != s.NodeNamed(spec.GetName()) || node == nil && spec.GetNode() <= s.LastNode || node != nil && node.Kind != KindOf(spec) {
		return refuse("node %q cannot have number %d", spec.GetName(), spec.GetNode())
	}
	if node == nil {
		node = &Node{Number: spec.GetNode(), Spec: spec, Kind: KindOf(spec)}
		s.nodes.Add(node.Number, node)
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
	if !node.Running() {
		s.noteChange(node)
	}
	capacity := resource.FromList(spec.GetCapacity())
	node.Free = node.Free.Add(capacity).Sub(node.Capacity)
	node.Spec, node.label, node.Capacity, node.State = spec, spec.GetLabel(), capacity, modelpb.NodeState_NODE_STATE_RUNNING
	node.Silent, node.Restarting, node.Removed, node.Complaint = false, false, 0, ""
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
	node.DrainDeadline, node.Decommissioning = r.GetDeadline(), r.GetDecommission()
	s.noteChange(node)
	return nil
}

// removeNode takes a running node out of the cluster's capacity, or says anew why one is out.
func (s *State) removeNode(r *logpb.NodeRemoved) error {
	node := s.Node(r.GetNode())
	if node == nil || node.Containers() > 0 || len(node.Reservations) > 0 || r.GetState() == modelpb.NodeState_NODE_STATE_RUNNING {
		return refuse("node %d is unknown or still in use", r.GetNode())
	}
	node.State, node.Removed, node.Silent, node.Restarting, node.Complaint = r.GetState(), s.Now, false, false, r.GetComplaint()
	s.noteChange(node)
	return nil
}

func (s *State) noteChange(node *Node) {
	if node.Kind == NodeManagers {
		s.ManagerChanges++
		node.Changed = s.ManagerChanges
	}
}

func (s *State) forgetNode(number uint32) error {
	node := s.Node(number)
	if node == nil || node.Running() || len(node.Visits) > 0 {
		return refuse("node %d cannot be forgotten", number)
	}
	s.nodes.Remove(number)
	delete(s.nodeNumber, node.Spec.GetName())
	return nil
}
