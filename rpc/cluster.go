package rpc

import (
	"context"

	"capstan/proto/apipb"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

type clusterService struct {
	apipb.UnimplementedClusterServer
}

func (clusterService) ListNodes(ctx context.Context, request *apipb.ListNodesRequest) (*apipb.ListNodesResponse, error) {
	reply := &apipb.ListNodesResponse{}
	return reply, callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		for node := range s.State().Nodes(request.GetPage()) {
			if len(reply.Nodes) == pageSize {
				reply.NextPage = node.Number
				break
			}
			why := s.SkipReason(node.Number)
			described := &apipb.Node{
				Name: node.Spec.GetName(), State: node.State, Schedulable: why == "", SkipReason: why, Containers: uint32(node.Containers()),
				Capacity: ResourcesOf(s, node.Capacity), Used: ResourcesOf(s, node.Capacity.Sub(node.Free)),
				Rack: node.Spec.GetRack(), Label: node.Spec.GetLabel(),
			}
			if node.Reserved.App != 0 {
				described.ReservedFor = s.AppName(node.Reserved.App)
			}
			reply.Nodes = append(reply.Nodes, described)
		}
		return nil
	})
}

func (clusterService) ListQueues(ctx context.Context, request *apipb.ListQueuesRequest) (*apipb.ListQueuesResponse, error) {
	reply := &apipb.ListQueuesResponse{}
	return reply, callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		reports, err := s.Queues(request.GetLabel())
		for _, q := range reports {
			reply.Queues = append(reply.Queues, &apipb.Queue{
				Path: q.Queue.Path, Leaf: q.Queue.Leaf(), Stopped: q.Queue.Stopped,
				Guaranteed: ResourcesOf(s, q.Guaranteed), Maximum: ResourcesOf(s, q.Maximum),
				Used: ResourcesOf(s, q.Used), Reserved: ResourcesOf(s, q.Reserved),
				AmLimit: ResourcesOf(s, q.MasterLimit), AmUsed: ResourcesOf(s, q.MastersUsed),
				ActiveApps: uint32(q.ActiveApps), PendingApps: uint32(q.PendingApps), PendingContainers: uint64(q.PendingContainers),
			})
		}
		return err
	})
}

func (clusterService) GetConfig(ctx context.Context, _ *apipb.GetConfigRequest) (*apipb.GetConfigResponse, error) {
	reply := &apipb.GetConfigResponse{}
	return reply, callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		reply.Properties, reply.Version = s.State().Properties, s.State().ConfigVersion
		return nil
	})
}

func (clusterService) ApplyConfig(ctx context.Context, request *apipb.ApplyConfigRequest) (*apipb.ApplyConfigResponse, error) {
	// Parsing comes first, so that scheduling does not wait for it.
	cfg, warnings, err := config.Parse(request.GetProperties())
	if err != nil {
		return nil, err
	}
	reply := &apipb.ApplyConfigResponse{}
	err = once(ctx, request.GetRequestId(), reply, func(s *scheduler.Scheduler) error {
		err := s.Configure(request.GetProperties(), cfg)
		reply.Version = s.State().ConfigVersion
		return err
	})
	reply.Warnings = warnings
	return reply, err
}
