package rest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

const managerPackage = "org.apache.hadoop.yarn.server.resourcemanager."

// beans lists them all. An attribute that Capstan does not measure is left out.
func (c call) beans(ctx context.Context) ([]bean, error) {
	queues, nodes, err := c.survey(ctx)
	if err != nil {
		return nil, err
	}
	all := []bean{
		{"RMInfo", managerPackage + "RMInfo", func() (object, error) {
			return object{{"State", strings.ToLower(c.variable(haStateHeader))}, {"SecurityEnabled", false}, {"HostAndPort", c.variable(clientPortHeader)}}, nil
		}},
		{"RMNMInfo", managerPackage + "RMNMInfo", func() (object, error) { return c.liveNodes(ctx) }},
	}
	metrics := func(source string, tags object, attributes func() object) {
		all = append(all, bean{source, source, func() (object, error) {
			return slices.Concat(tags, object{{"tag.Context", "yarn"}, {"tag.Hostname", hostOf(c.Web)}}, attributes()), nil
		}})
	}
	metrics("ClusterMetrics", object{{"tag.ClusterMetrics", "ResourceManager"}}, nodes.attributes)
	for _, q := range queues.Config.Queues {
		metrics("QueueMetrics"+queueKeys(q), object{{"tag.Queue", q.Path}}, func() object { return queueAttributes(queues, q) })
	}
	for _, label := range queues.Labels {
		source, tag := "PartitionQueueMetrics,partition="+label, field{"tag.Partition", label}
		metrics(source, object{tag}, func() object { return loadAttributes(queues, queues.Config.Root, label) })
		for _, q := range queues.Config.Queues {
			if usesPartition(queues, q, label) {
				metrics(source+queueKeys(q), object{tag, {"tag.Queue", q.Path}}, func() object { return loadAttributes(queues, q, label) })
			}
		}
	}
	return all, nil
}

func queueKeys(q *config.Queue) (keys string) {
	for level, name := range strings.Split(q.Path, ".") {
		keys += fmt.Sprintf(",q%d=%s", level, name)
	}
	return keys
}

func (nodes *census) attributes() object {
	return object{
		{"CapabilityMB", nodes.capacity[resource.Memory]}, {"CapabilityVirtualCores", nodes.capacity[resource.VCores]},
		{"NumActiveNMs", nodes.counts[hadooppb.NodeState_NS_RUNNING]}, {"NumDecommissionedNMs", nodes.counts[hadooppb.NodeState_NS_DECOMMISSIONED]},
		{"NumDecommissioningNMs", nodes.counts[hadooppb.NodeState_NS_DECOMMISSIONING]}, {"NumLostNMs", nodes.counts[hadooppb.NodeState_NS_LOST]},
		{"NumRebootedNMs", 0}, {"NumShutdownNMs", nodes.counts[hadooppb.NodeState_NS_SHUTDOWN]}, {"NumUnhealthyNMs", nodes.counts[hadooppb.NodeState_NS_UNHEALTHY]},
		{"UtilizedMB", nodes.usedMB}, {"UtilizedVirtualCores", int64(nodes.usedCores)},
	}
}

// amounts makes an attribute for memory and one for cores.
func amounts(name string, v resource.Vector) object {
	return object{{name + "MB", v[resource.Memory]}, {name + "VCores", v[resource.VCores]}}
}

func loadAttributes(queues *view.Survey, q *config.Queue, label string) object {
	load := queues.Tallies.Of(q.Path).In(label).Load
	return slices.Concat(
		object{{"AllocatedContainers", load.Containers}, {"PendingContainers", load.Wanted}, {"ReservedContainers", load.Reservations}},
		amounts("Allocated", load.Allocated), amounts("Available", queues.Standings[label][q].Available(load)), amounts("Pending", load.Pending), amounts("Reserved", load.Reserved))
}

func queueAttributes(queues *view.Survey, q *config.Queue) object {
	own, apps := queues.Standings[""][q], queues.Tallies.Of(q.Path)
	step, _ := queues.Types.Vector(queues.Config.MinimumAllocation)
	whole := resource.Calculator{Dominant: true, Step: step}
	// Hadoop keeps these for leaves alone.
	masters, askers, asking := nothing, 0, int64(0)
	if q.Leaf() {
		masters, askers, asking = apps.In("").Masters, len(apps.Askers), apps.Asking
	}
	return slices.Concat(object{
		{"UsedCapacity", own.UsedCapacity}, {"AbsoluteUsedCapacity", own.AbsoluteUsed}, {"GuaranteedCapacity", own.Capacity},
		{"GuaranteedAbsoluteCapacity", own.AbsoluteCapacity}, {"MaxCapacity", own.MaximumCapacity}, {"MaxAbsoluteCapacity", own.AbsoluteMaximum},
		{"AppsSubmitted", apps.Totals.GetSubmitted()}, {"AppsPending", apps.Waiting}, {"AppsRunning", apps.Running},
		{"AppsCompleted", apps.Totals.GetCompleted()}, {"AppsFailed", apps.Totals.GetFailed()}, {"AppsKilled", apps.Totals.GetKilled()},
		{"ActiveUsers", askers}, {"ActiveApplications", asking}, {"AggregateContainersAllocated", apps.Totals.GetContainers()},
		{"AggregateContainersReleased", int64(apps.Totals.GetContainers()) - apps.Everywhere().Containers}, {"AggregateContainersPreempted", apps.Totals.GetPreempted()},
	}, amounts("Guaranteed", whole.Down(own.Guaranteed)), amounts("MaxCapacity", whole.Down(own.Maximum)), amounts("AMResourceLimit", own.MasterLimit), amounts("UsedAMResource", masters),
		loadAttributes(queues, q, ""))
}

// liveNodes has its list as JSON within a string, as Hadoop has.
func (c call) liveNodes(ctx context.Context) (object, error) {
	nodes := array{}
	err := c.EachNode(ctx, c.Leader, func(v view.View, n *state.Node) bool {
		if report := view.Node(v.Scheduler, n); present(report) {
			nodes = append(nodes, object{
				{"HostName", report.GetNodeId().GetHost()}, {"Rack", report.GetRackName()}, {"State", nodeStates.name(report.GetNodeState())}, {"NodeId", nodeID(n)},
				{"NodeHTTPAddress", webAddress(n, report)}, {"LastHealthUpdate", report.GetLastHealthReportTime()}, {"HealthReport", report.GetHealthReport()},
				{"NodeManagerVersion", versionOf(n)}, {"NumContainers", when(n.Running(), report.GetNumContainers())},
				{"UsedMemoryMB", when(n.Running(), report.GetUsed().GetMemory())}, {"AvailableMemoryMB", when(n.Running(), max(n.Free[resource.Memory], 0))},
			})
		}
		return true
	})
	return object{{"LiveNodeManagers", jsonText(nodes)}}, err
}
