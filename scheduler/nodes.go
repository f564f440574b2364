package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Registration is how a node describes itself.
type Registration struct {
	Name string
	// Incarnation changes when the node has forgotten its containers.
	Incarnation string
	Capacity    resource.Amounts
	Rack        string
	Label       string
	Gossips     bool
	// Unenforced says which limits the node does not enforce on its containers, and why.
	Unenforced string
	// Containers are those that the node has accepted, and not yet been told to forget.
	Containers []ids.Container
	// Manager is set for a NodeManager.
	Manager *logpb.NodeManager
}

// AddNode is NODE_ADDED, for an agent that is new or has attached again. It
// orders whatever brings the node's containers into line with the state, and
// returns its number. A node that the state already describes costs no record.
func (s *Scheduler) AddNode(r Registration) (uint32, error) {
	n, err := s.register(r)
	if err != nil {
		return 0, err
	}
	if n.Spec.GetOverride() != nil {
		s.orderResize(n)
	}
	s.reconcile(n, r.Containers)
	return n.Number, nil
}

func (s *Scheduler) register(r Registration) (*node, error) {
	spec := &logpb.NodeAdded{
		Node: s.state.LastNode + 1, Name: r.Name, Incarnation: r.Incarnation, Rack: cmp.Or(r.Rack, "/default-rack"), Label: r.Label,
		Gossips: r.Gossips, Unenforced: Clip(r.Unenforced, maxContainerDiagnostics), Manager: r.Manager,
	}
	kind := state.KindOf(spec)
	if err := cmp.Or(checkRegistration(r), s.checkRoomForLabel(kind, r.Label), s.checkRoomForNode(kind, r.Name)); err != nil {
		return nil, err
	}
	if err := s.addTypes(r.Capacity); err != nil {
		return nil, err
	}
	capacity, _ := s.state.Types.Vector(r.Capacity)
	spec.Capacity = capacity.List()
	known := s.state.NodeNamed(r.Name)
	if known != nil {
		spec.Node = known.Number
		if override := known.Spec.GetOverride(); override != nil {
			s.layOver(spec, override.Label, override.GetCapacity())
		}
	}
	if known == nil || !known.Running() || !proto.Equal(spec, known.Spec) {
		s.describeNode(spec)
	}
	n := s.nodes.Get(spec.Node)
	s.revive(n)
	return n, nil
}

func (s *Scheduler) checkRoomForLabel(kind state.Kind, label string) error {
	if _, known := s.findPartition(kind, label); known || len(s.partitions) < maxPartitions {
		return nil
	}
	// A fresh index leaves out the labels that are no longer in use.
	if s.rebuild(s.config); len(s.partitions) >= maxPartitions {
		return fmt.Errorf("%w: a cluster can have %d labels, and %q would be one more", ErrRefused, maxPartitions, label)
	}
	return nil
}

func (s *Scheduler) checkRoomForNode(kind state.Kind, name string) error {
	switch known := s.state.NodeNamed(name); {
	case known != nil && known.Kind != kind:
		return fmt.Errorf("%w: the name %s is taken by another kind of node; choose another, or see `capstan node remove`", ErrRefused, name)
	case s.fleets[kind].nodes >= MaxNodes && (known == nil || !known.Running()):
		return fmt.Errorf("%w: the cluster has reached its limit of %d nodes", ErrRefused, MaxNodes)
	}
	return nil
}

func (s *Scheduler) describeNode(spec *logpb.NodeAdded) {
	n := s.nodes.Get(spec.GetNode())
	if n != nil {
		s.unreserveAll(n)
		if n.Spec.GetIncarnation() != spec.GetIncarnation() {
			s.vacate(n, fmt.Sprintf("node %s came back with a new data directory", spec.GetName()))
		}
		for c := range s.state.ContainersOn(n.Node) {
			s.touchApp(s.apps.Get(c.ID.App))
		}
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeAdded{NodeAdded: spec}})
	if n == nil {
		n = s.trackNode(s.state.Node(spec.GetNode()))
	}
	s.touchNode(n)
}

// containersOn lists a node's containers in an order that does not depend on how the state was stored.
func (s *Scheduler) containersOn(n *node) []ids.Container {
	list := make([]ids.Container, 0, n.Containers())
	for c := range s.state.ContainersOn(n.Node) {
		list = append(list, c.ID)
	}
	slices.SortFunc(list, compareContainers)
	return list
}

func compareContainers(a, b ids.Container) int {
	return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Attempt, b.Attempt))
}

// reconcile kills what a node should not have, and launches what it lacks.
func (s *Scheduler) reconcile(n *node, has []ids.Container) {
	has = slices.SortedFunc(slices.Values(has), compareContainers)
	for _, id := range has {
		if c := s.state.Container(id); c == nil || c.Node != n.Number {
			s.orderKill(n.Number, id)
		}
	}
	for _, id := range s.containersOn(n) {
		_, present := slices.BinarySearchFunc(has, id, compareContainers)
		switch c := s.state.Container(id); {
		case c == nil:
			// It has ended with its master, earlier in this loop.
		case c.Leaving():
			s.orderKill(n.Number, id)
		case c.Phase != state.Running || present:
		case s.state.FromEarlierEpoch(id):
			s.abort(c, "it ended after the state that the cluster was restored to, so its outcome is unknown")
		default:
			s.orderLaunch(c)
		}
	}
}

// UpdateNode is the heartbeat of NODE_UPDATE, after its finished containers. It
// undoes a skip, and allocates on the node if there are no schedule threads.
// It reports false if the node is not running, and so must register again.
func (s *Scheduler) UpdateNode(number uint32) bool {
	n := s.runningNode(number)
	if n == nil {
		return false
	}
	s.revive(n)
	if !s.config.Async.Enabled {
		s.allocateOn(n)
	}
	return true
}

// PauseNode stops scheduling on a node whose agent has said that it will be back.
func (s *Scheduler) PauseNode(number uint32) {
	if n := s.runningNode(number); n != nil && !n.Restarting {
		s.logSilence(n, true, true)
	}
}

var removals = map[modelpb.NodeState]string{
	modelpb.NodeState_NODE_STATE_LOST: "was lost", modelpb.NodeState_NODE_STATE_SHUTDOWN: "was shut down",
	modelpb.NodeState_NODE_STATE_UNHEALTHY: "became unhealthy", modelpb.NodeState_NODE_STATE_DECOMMISSIONED: "was decommissioned",
}

// RemoveNode is NODE_REMOVED: the node's containers and reservation end with it, in one step.
func (s *Scheduler) RemoveNode(number uint32, final modelpb.NodeState) {
	s.removeNode(&logpb.NodeRemoved{Node: number, State: final})
}

func (s *Scheduler) removeNode(record *logpb.NodeRemoved) {
	known := s.state.Node(record.GetNode())
	if known == nil || !present(known) {
		return
	}
	if n := s.runningNode(known.Number); n != nil {
		why := fmt.Sprintf("node %s %s", n.Spec.GetName(), removals[record.GetState()])
		s.note("%s, with %d containers", why, n.Containers())
		s.unreserveAll(n)
		s.vacate(n, why)
		s.touchNode(n)
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeRemoved{NodeRemoved: record}})
	if known.State == modelpb.NodeState_NODE_STATE_SHUTDOWN && len(known.Visits) > 0 {
		// It may be restarting, and yet report on its apps' logs. expireManagers ends the wait.
		delete(s.contacts, known.Number)
		s.contactOf(known)
	} else if !present(known) {
		s.dismissManager(known)
	}
	s.liveness.trimDue = true
}

// present reports whether a node is expected to send heartbeats.
func present(n *state.Node) bool {
	return n.Running() || n.State == modelpb.NodeState_NODE_STATE_UNHEALTHY
}

func (s *Scheduler) vacate(n *node, why string) {
	for _, id := range s.containersOn(n) {
		// The loss of a master ends its unstarted containers too.
		if c := s.state.Container(id); c != nil {
			s.abort(c, why)
		}
	}
}
