package hadoop

import (
	"context"
	"maps"
	"math"
	"slices"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/state"
)

// Applications choose their places from these answers, so they leave agents out.

func (c Session) eachManager(ctx context.Context, visit func(view.View, *state.Node)) error {
	return c.EachNode(ctx, c.Leader, func(v view.View, n *state.Node) bool {
		if n.Kind == state.NodeManagers {
			visit(v, n)
		}
		return true
	})
}

func (c Session) clusterMetrics(ctx context.Context, _ *hadooppb.GetClusterMetricsRequest) (*hadooppb.GetClusterMetricsResponse, error) {
	reply := &hadooppb.GetClusterMetricsResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		counts := v.CountNodes(state.NodeManagers)
		reply.ClusterMetrics = &hadooppb.YarnClusterMetrics{
			NumNodeManagers: new(counts.Present()), NumActiveNms: new(counts[hadooppb.NodeState_NS_RUNNING]), NumUnhealthyNms: new(counts[hadooppb.NodeState_NS_UNHEALTHY]),
			NumDecommissioningNms: new(counts[hadooppb.NodeState_NS_DECOMMISSIONING]), NumDecommissionedNms: new(counts[hadooppb.NodeState_NS_DECOMMISSIONED]),
			NumLostNms: new(counts[hadooppb.NodeState_NS_LOST]), NumShutdownNms: new(counts[hadooppb.NodeState_NS_SHUTDOWN]), NumRebootedNms: new(int32(0)),
		}
		return nil
	})
}

func (c Session) listNodes(ctx context.Context, request *hadooppb.GetClusterNodesRequest) (*hadooppb.GetClusterNodesResponse, error) {
	reply, states := &hadooppb.GetClusterNodesResponse{}, slices.Compact(slices.Sorted(slices.Values(request.GetNodeStates())))
	return reply, c.eachManager(ctx, func(v view.View, n *state.Node) {
		if _, wanted := slices.BinarySearch(states, view.NodeState(n)); wanted || len(states) == 0 {
			reply.NodeReports = append(reply.NodeReports, view.Node(v.Scheduler, n))
		}
	})
}

// queueInfo answers for an unknown queue with no report, as Hadoop does.
func (c Session) queueInfo(ctx context.Context, request *hadooppb.GetQueueInfoRequest) (*hadooppb.GetQueueInfoResponse, error) {
	reply, levels := &hadooppb.GetQueueInfoResponse{}, 0
	if request.GetIncludeChildQueues() {
		if levels = 1; request.GetRecursive() {
			levels = math.MaxInt
		}
	}
	err := c.read(ctx, func(v view.View) (err error) {
		if q := v.Config().Lookup(request.GetQueueName()); q != nil {
			reply.QueueInfo, err = v.Queue(q, levels)
		}
		return err
	})
	if err != nil || reply.QueueInfo == nil || !request.GetIncludeApplications() {
		return reply, err
	}
	apps, err := c.listApps(ctx, &hadooppb.GetApplicationsRequest{
		Queues: []string{reply.QueueInfo.GetQueuePath()}, Scope: hadooppb.ApplicationsRequestScope_VIEWABLE.Enum(),
		ApplicationStates: []hadooppb.YarnApplicationState{hadooppb.YarnApplicationState_ACCEPTED, hadooppb.YarnApplicationState_RUNNING},
	})
	reply.QueueInfo.Applications = apps.GetApplications()
	return reply, err
}

func (c Session) queueRights(ctx context.Context, _ *hadooppb.GetQueueUserAclsInfoRequest) (*hadooppb.GetQueueUserAclsInfoResponse, error) {
	reply := &hadooppb.GetQueueUserAclsInfoResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		reply.QueueUserAcls = v.QueueRights()
		return nil
	})
}

func (c Session) listLabels(ctx context.Context, _ *hadooppb.GetClusterNodeLabelsRequest) (*hadooppb.GetClusterNodeLabelsResponse, error) {
	reply := &hadooppb.GetClusterNodeLabelsResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		reply.NodeLabels = v.Labels()
		return nil
	})
}

func (c Session) labelsByNode(ctx context.Context, _ *hadooppb.GetNodesToLabelsRequest) (*hadooppb.GetNodesToLabelsResponse, error) {
	reply := &hadooppb.GetNodesToLabelsResponse{}
	return reply, c.eachManager(ctx, func(_ view.View, n *state.Node) {
		if label := n.Spec.GetLabel(); label != "" && n.Running() {
			reply.NodeToLabels = append(reply.NodeToLabels, &hadooppb.NodeIdToLabels{NodeId: view.NodeID(n.Spec.GetManager()), NodeLabels: []string{label}})
		}
	})
}

func (c Session) nodesByLabel(ctx context.Context, request *hadooppb.GetLabelsToNodesRequest) (*hadooppb.GetLabelsToNodesResponse, error) {
	labelled, err := c.labelsByNode(ctx, nil)
	nodes := map[string][]*hadooppb.NodeId{}
	for _, entry := range labelled.GetNodeToLabels() {
		nodes[entry.GetNodeLabels()[0]] = append(nodes[entry.GetNodeLabels()[0]], entry.GetNodeId())
	}
	reply := &hadooppb.GetLabelsToNodesResponse{}
	for _, label := range slices.Sorted(maps.Keys(nodes)) {
		if wanted := request.GetNodeLabels(); len(wanted) == 0 || slices.Contains(wanted, label) {
			reply.LabelsToNodes = append(reply.LabelsToNodes, &hadooppb.LabelsToNodeIds{NodeLabels: &label, NodeId: nodes[label]})
		}
	}
	return reply, err
}

func (c Session) resourceTypes(ctx context.Context, _ *hadooppb.GetAllResourceTypeInfoRequest) (*hadooppb.GetAllResourceTypeInfoResponse, error) {
	reply := &hadooppb.GetAllResourceTypeInfoResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		reply.ResourceTypeInfo = view.ResourceTypes(v.Scheduler)
		return nil
	})
}
