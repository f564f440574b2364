package scheduler

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/state"
)

// The configuration says which NodeManagers may take part, and unless they declare their own, which labels they have.

func (s *Scheduler) admits(m *logpb.NodeManager) bool {
	return s.config.AdmitsHost(m.GetHost(), m.GetIp())
}

func errExcluded(m *logpb.NodeManager) error {
	return fmt.Errorf("%w: host %.80s is on the exclude list, or missing from the include list; change them, and run `yarn rmadmin -refreshNodes`", ErrRefused, m.GetHost())
}

// followHostLists follows a new configuration. Nodes that it excludes are decommissioned gracefully.
func (s *Scheduler) followHostLists() {
	for _, n := range s.managers() {
		switch admitted := s.admits(n.Spec.GetManager()); {
		case admitted && n.Decommissioning:
			s.drain(&logpb.NodeDrain{Node: n.Number})
		case !admitted && !n.Decommissioning && present(n):
			s.decommission(n, nil)
		}
		if running := s.runningNode(n.Number); running != nil {
			s.followLabels(running)
		}
	}
}

// Decommission sets, from now, how long each excluded NodeManager has left. It follows Configure.
// A grace of nil means the configured one, zero means no time, and a negative one means for ever. A host's own wins over any but zero.
func (s *Scheduler) Decommission(grace *time.Duration) {
	s.Settle()
	for _, n := range s.managers() {
		if present(n) && !s.admits(n.Spec.GetManager()) {
			s.decommission(n, grace)
		}
	}
	s.Settle()
	s.enforceDrains()
}

func (s *Scheduler) managers() []*state.Node {
	return slices.DeleteFunc(slices.Collect(s.state.Nodes(0)), func(n *state.Node) bool { return n.Kind != state.NodeManagers })
}

func (s *Scheduler) decommission(n *state.Node, grace *time.Duration) {
	m := n.Spec.GetManager()
	if _, own := s.config.OwnGrace(m.GetHost(), m.GetIp()); grace == nil || own && *grace != 0 {
		grace = new(s.config.DecommissionGrace(m.GetHost(), m.GetIp()))
	}
	if *grace < 0 || *grace > maxGrace {
		grace = new(maxGrace)
	}
	if s.drain(&logpb.NodeDrain{Node: n.Number, Deadline: s.now + grace.Milliseconds(), Decommission: true}); !n.Running() {
		s.RemoveNode(n.Number, modelpb.NodeState_NODE_STATE_DECOMMISSIONED)
	}
}

// vacated reports whether no app needs a node any more, not even for its shuffle data or its logs.
func (s *Scheduler) vacated(n *state.Node) bool { return n.Containers() == 0 && len(n.Visits) == 0 }

func (s *Scheduler) followLabels(n *node) {
	if m := n.Spec.GetManager(); !s.config.YARN.DistributedLabels {
		s.relabel(n, s.config.LabelOfHost(m.GetHost(), int(m.GetPort())))
	}
}

// checkDeclaredLabel keeps an unauthenticated node from making partitions.
func (s *Scheduler) checkDeclaredLabel(label string) error {
	if !s.config.KnowsLabel(label) || !labelPattern.MatchString(label) {
		return fmt.Errorf("%w: the cluster has no label %.64q; add it with `yarn rmadmin -addToClusterNodeLabels`", ErrRefused, label)
	}
	return nil
}

// relabel changes the label that a node has unless an admin has overridden it.
func (s *Scheduler) relabel(n *node, label string) {
	declared, override := n.Spec.GetLabel(), n.Spec.GetOverride()
	if override != nil {
		declared = override.GetDeclaredLabel()
	}
	if declared == label {
		return
	}
	spec := proto.CloneOf(n.Spec)
	if override != nil {
		spec.Override.DeclaredLabel = label
	}
	if override == nil || override.Label == nil {
		spec.Label = label
	}
	s.redescribe(n, spec)
}
