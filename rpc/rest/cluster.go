package rest

import (
	"context"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/resource"
)

// isActive is for load balancers, so it holds on every replica that can reach a leader.
func (c call) isActive(ctx context.Context) (reply, error) {
	return plain("I am Active!"), c.read(ctx, func(view.View) error { return nil })
}

func (c call) info(ctx context.Context) (reply, error) {
	var founded int64
	err := c.read(ctx, func(v view.View) error {
		founded = v.State().Founded
		return nil
	})
	const build = view.Version + " as served by Capstan"
	return wrapped("clusterInfo", object{
		{"id", founded}, {"startedOn", founded}, {"state", "STARTED"}, {"haState", c.variable(haStateHeader)}, {"rmStateStoreName", "Capstan's Raft log"},
		{"resourceManagerVersion", view.Version}, {"resourceManagerBuildVersion", build}, {"resourceManagerVersionBuiltOn", view.Unknown},
		{"hadoopVersion", view.Version}, {"hadoopBuildVersion", build}, {"hadoopVersionBuiltOn", view.Unknown},
		{"haZooKeeperConnectionState", "Raft elects the leader, without ZooKeeper."},
	}), err
}

// metrics has resources and containers of the default partition alone, as in Hadoop, unless a name says otherwise.
func (c call) metrics(ctx context.Context) (reply, error) {
	queues, nodes, err := c.survey(ctx)
	if err != nil {
		return reply{}, err
	}
	const mb, cores = resource.Memory, resource.VCores
	standing, apps := queues.Standings[""][queues.Config.Root], queues.Tallies.Of(queues.Config.Root.Path)
	load, everywhere, total, all := apps.In("").Load, apps.Everywhere(), standing.Guaranteed, int32(0)
	available := standing.Available(load)
	for _, count := range nodes.counts {
		all += count
	}
	return wrapped("clusterMetrics", object{
		{"appsSubmitted", apps.Totals.GetSubmitted()}, {"appsCompleted", apps.Totals.GetCompleted()}, {"appsPending", apps.Waiting}, {"appsRunning", apps.Running},
		{"appsFailed", apps.Totals.GetFailed()}, {"appsKilled", apps.Totals.GetKilled()},
		{"reservedMB", load.Reserved[mb]}, {"availableMB", available[mb]}, {"allocatedMB", load.Allocated[mb]}, {"pendingMB", load.Pending[mb]},
		{"reservedVirtualCores", load.Reserved[cores]}, {"availableVirtualCores", available[cores]},
		{"allocatedVirtualCores", load.Allocated[cores]}, {"pendingVirtualCores", load.Pending[cores]},
		{"containersAllocated", load.Containers}, {"containersReserved", load.Reservations}, {"containersPending", load.Wanted},
		{"totalMB", total[mb]}, {"utilizedMB", nodes.usedMB}, {"totalVirtualCores", total[cores]}, {"utilizedVirtualCores", int64(nodes.usedCores)},
		{"utilizedMBPercent", int(percent(nodes.usedMB, nodes.capacity[mb]))}, {"utilizedVirtualCoresPercent", int(percent(nodes.usedCores, nodes.capacity[cores]))},
		// This is Hadoop's word for not measured.
		{"rmSchedulerBusyPercent", -1},
		{"totalNodes", all}, {"lostNodes", nodes.counts[hadooppb.NodeState_NS_LOST]}, {"unhealthyNodes", nodes.counts[hadooppb.NodeState_NS_UNHEALTHY]},
		{"decommissioningNodes", nodes.counts[hadooppb.NodeState_NS_DECOMMISSIONING]}, {"decommissionedNodes", nodes.counts[hadooppb.NodeState_NS_DECOMMISSIONED]},
		{"rebootedNodes", 0}, {"activeNodes", nodes.counts[hadooppb.NodeState_NS_RUNNING]}, {"shutdownNodes", nodes.counts[hadooppb.NodeState_NS_SHUTDOWN]},
		{"containerAssignedPerSecond", 0},
		{"totalUsedResourcesAcrossPartition", size{queues.Resource(everywhere.Held())}},
		{"totalClusterResourcesAcrossPartition", size{queues.Resource(nodes.capacity)}},
		{"totalReservedResourcesAcrossPartition", size{queues.Resource(everywhere.Reserved)}},
		{"totalAllocatedContainersAcrossPartition", everywhere.Containers + everywhere.Reservations}, {"crossPartitionMetricsAvailable", true},
		{"rmEventQueueSize", 0}, {"schedulerEventQueueSize", 0},
	}), nil
}
