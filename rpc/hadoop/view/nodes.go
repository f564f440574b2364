package view

import (
	"math"
	"slices"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// NodeState returns YARN's word for the state of a node of either kind. Any drain counts as decommissioning, so that masters leave the node.
func NodeState(n *state.Node) hadooppb.NodeState {
	switch n.State {
	case modelpb.NodeState_NODE_STATE_LOST:
		return hadooppb.NodeState_NS_LOST
	case modelpb.NodeState_NODE_STATE_SHUTDOWN:
		return hadooppb.NodeState_NS_SHUTDOWN
	case modelpb.NodeState_NODE_STATE_UNHEALTHY:
		return hadooppb.NodeState_NS_UNHEALTHY
	case modelpb.NodeState_NODE_STATE_DECOMMISSIONED:
		return hadooppb.NodeState_NS_DECOMMISSIONED
	default:
		if n.Draining() {
			return hadooppb.NodeState_NS_DECOMMISSIONING
		}
		return hadooppb.NodeState_NS_RUNNING
	}
}

// Node reports on a node. An agent has no ports, so they are 0.
func Node(s *scheduler.Scheduler, n *state.Node) *hadooppb.NodeReport {
	m, health := n.Spec.GetManager(), s.HealthOf(n)
	if m == nil {
		m = &logpb.NodeManager{Host: n.Spec.GetName()}
	}
	report := &hadooppb.NodeReport{
		NodeId: NodeID(m), HttpAddress: new(WebAddress(m)), RackName: new(n.Spec.GetRack()), NodeState: new(NodeState(n)),
		Capability: Resource(s, n.Capacity), Used: Resource(s, state.WithCores(n.Capacity.Sub(n.Free), int64(n.Containers()))), NumContainers: new(int32(n.Containers())),
		HealthReport: &health.Complaint, LastHealthReportTime: &health.Checked,
		NodeUtilization: utilization(health.Node), ContainersUtilization: utilization(health.Containers),
	}
	if label := n.Spec.GetLabel(); label != "" {
		report.NodeLabels = []string{label}
	}
	if n.Running() && n.Draining() {
		report.DecommissioningTimeout = new(uint32(min(max(n.DrainDeadline-s.Now()+999, 0)/1000, math.MaxInt32)))
	}
	return report
}

func utilization(u scheduler.Utilization) *hadooppb.ResourceUtilization {
	return &hadooppb.ResourceUtilization{Pmem: &u.Physical, Vmem: &u.Virtual, Cpu: &u.Cores}
}

// NodeCounts counts nodes by YARN's state.
type NodeCounts map[hadooppb.NodeState]int32

// CountNodes counts the nodes of some kinds.
func (v View) CountNodes(kinds ...state.Kind) NodeCounts {
	counts := NodeCounts{}
	for n := range v.State().Nodes(0) {
		if slices.Contains(kinds, n.Kind) {
			counts[NodeState(n)]++
		}
	}
	return counts
}

// Present counts those that are still in touch.
func (c NodeCounts) Present() int32 {
	return c[hadooppb.NodeState_NS_RUNNING] + c[hadooppb.NodeState_NS_UNHEALTHY] + c[hadooppb.NodeState_NS_DECOMMISSIONING]
}

// Labels lists the labels that the configuration names.
func (v View) Labels() (labels []*hadooppb.NodeLabel) {
	for _, name := range v.Config().Labels {
		labels = append(labels, &hadooppb.NodeLabel{Name: &name, IsExclusive: new(!v.Config().NonExclusive[name])})
	}
	return labels
}
