package rpc

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// maxExact caps sums that have no bound of their own, at what a JSON number holds exactly.
const maxExact = 1 << 53

type clusterService struct {
	apipb.UnimplementedClusterServer
	replica Replica
}

func (clusterService) ListNodes(ctx context.Context, request *apipb.ListNodesRequest) (*apipb.ListNodesResponse, error) {
	reply := &apipb.ListNodesResponse{}
	return reply, callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		for node := range s.State().Nodes(request.GetPage()) {
			if len(reply.Nodes) == pageSize {
				reply.NextPage = node.Number
				break
			}
			reply.Nodes = append(reply.Nodes, describeNode(s, node))
		}
		return nil
	})
}

func describeNode(s *scheduler.Scheduler, node *state.Node) *apipb.Node {
	why := s.ClosedReason(node.Number)
	described := &apipb.Node{
		Name: node.Spec.GetName(), State: node.State, Schedulable: why == "", SkipReason: why, Containers: uint32(node.Containers()),
		Capacity: ResourcesOf(s, node.Capacity), Used: ResourcesOf(s, node.Capacity.Sub(node.Free)),
		Rack: node.Spec.GetRack(), Label: node.Spec.GetLabel(), Overridden: node.Spec.GetOverride() != nil, DrainDeadlineMs: node.DrainDeadline,
		Unenforced: node.Spec.GetUnenforced(), Kind: node.Kind.String(), Condition: conditionOf(s, node),
	}
	if len(node.Reservations) > 0 {
		described.ReservedFor = s.AppName(node.Reservations[0].App)
	}
	return described
}

// changeNode makes a write, and answers with the node as it is then.
func changeNode(ctx context.Context, id *apipb.RequestId, name string, change Work) (*apipb.Node, error) {
	reply := &apipb.Node{}
	return reply, once(ctx, id, reply, func(s *scheduler.Scheduler) error {
		err := change(s)
		if err == nil {
			proto.Merge(reply, describeNode(s, s.State().NodeNamed(name)))
		}
		return err
	})
}

func (clusterService) UpdateNode(ctx context.Context, request *apipb.UpdateNodeRequest) (*apipb.Node, error) {
	return changeNode(ctx, request.GetRequestId(), request.GetNode(), func(s *scheduler.Scheduler) error {
		return s.OverrideNode(request.GetNode(), scheduler.Override{Label: request.Label, Capacity: request.GetCapacity(), Reset: request.GetResetOverrides()})
	})
}

func (clusterService) DrainNode(ctx context.Context, request *apipb.DrainNodeRequest) (*apipb.Node, error) {
	return changeNode(ctx, request.GetRequestId(), request.GetNode(), func(s *scheduler.Scheduler) error {
		return s.DrainNode(request.GetNode(), request.GraceMs)
	})
}

func (clusterService) RemoveNode(ctx context.Context, request *apipb.RemoveNodeRequest) (*apipb.RemoveNodeResponse, error) {
	reply := &apipb.RemoveNodeResponse{}
	return reply, once(ctx, request.GetRequestId(), reply, func(s *scheduler.Scheduler) error { return s.ForgetNode(request.GetNode()) })
}

func (clusterService) ListQueues(ctx context.Context, request *apipb.ListQueuesRequest) (*apipb.ListQueuesResponse, error) {
	reply := &apipb.ListQueuesResponse{}
	var types resource.Types
	var reports []scheduler.QueueReport
	var pending map[string]resource.Vector
	err := callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) (err error) {
		types, reply.Partitions = slices.Clone(s.State().Types), s.Partitions()
		if reports, err = s.Queues(request.GetLabel()); err == nil && request.GetWithPending() && reports[0].PendingContainers > 0 {
			pending = pendingSizes(s, request.GetLabel())
		}
		return err
	})
	for i := range reports {
		described := describeQueue(types, &reports[i])
		if request.GetWithPending() {
			described.Pending = resourcesIn(types, pending[described.GetPath()])
		}
		reply.Queues = append(reply.Queues, described)
	}
	return reply, err
}

// pendingSizes sums, by the path of each queue, what the active apps in or below it ask for.
func pendingSizes(s *scheduler.Scheduler, label string) map[string]resource.Vector {
	var most resource.Vector
	for i := range most {
		most[i] = maxExact
	}
	leaves, sums := map[string]resource.Vector{}, map[string]resource.Vector{}
	for app := range s.State().Apps(0) {
		for _, ask := range app.Outstanding {
			if app.Phase == state.Active && ask.Label == label {
				leaves[app.Queue] = leaves[app.Queue].Add(ask.Size.Scale(float64(ask.Count)).Min(most)).Min(most)
			}
		}
	}
	for leaf, size := range leaves {
		for end := len(leaf); end > 0; end = strings.LastIndexByte(leaf[:end], '.') {
			sums[leaf[:end]] = sums[leaf[:end]].Add(size).Min(most)
		}
	}
	return sums
}

func describeQueue(types resource.Types, q *scheduler.QueueReport) *apipb.Queue {
	if q == nil {
		return nil
	}
	return &apipb.Queue{
		Path: q.Queue.Path, Leaf: q.Queue.Leaf(), State: q.State, Dynamic: q.Queue.Dynamic,
		Guaranteed: resourcesIn(types, q.Guaranteed), Maximum: resourcesIn(types, q.Maximum),
		Used: resourcesIn(types, q.Used), Reserved: resourcesIn(types, q.Reserved),
		AmLimit: resourcesIn(types, q.MasterLimit), AmUsed: resourcesIn(types, q.MastersUsed),
		ActiveApps: uint32(q.ActiveApps), PendingApps: uint32(q.PendingApps), PendingContainers: uint64(q.PendingContainers),
	}
}
