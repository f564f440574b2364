package rest

import (
	"context"
	"fmt"
	"slices"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

func (c call) listNodes(ctx context.Context) (reply, error) {
	states, err := nodeStates.parseAll(c.list("states"))
	if err != nil {
		return reply{}, err
	}
	var nodes []object
	err = c.EachNode(ctx, c.Leader, func(v view.View, n *state.Node) bool {
		if len(states) == 0 || slices.Contains(states, view.NodeState(n)) {
			nodes = append(nodes, nodeInfo(v, n))
		}
		return true
	})
	return wrapped("nodes", object{{"node", nodes}}), err
}

// describeNode answers about the node that the path names. An agent's id is its name and the port 0.
func (c call) describeNode(ctx context.Context, describe func(view.View, *state.Node) reply) (answer reply, err error) {
	id, err := parseNodeID(c.variable("node"))
	if err != nil {
		return answer, err
	}
	err = c.read(ctx, func(v view.View) error {
		n := v.State().NodeNamed(view.NodeName(id))
		if agent := v.State().NodeNamed(id.GetHost()); n == nil && id.GetPort() == 0 && agent != nil && agent.Kind == state.Agents {
			n = agent
		}
		if n == nil {
			return fmt.Errorf("%w: there is no node %.300q; see %s/nodes", scheduler.ErrNotFound, view.NodeName(id), api)
		}
		answer = describe(v, n)
		return nil
	})
	return answer, err
}

func (c call) oneNode(ctx context.Context) (reply, error) {
	return c.describeNode(ctx, func(v view.View, n *state.Node) reply { return wrapped("node", nodeInfo(v, n)) })
}

// present holds for a node that is still in touch.
func present(report *hadooppb.NodeReport) bool {
	return view.NodeCounts{report.GetNodeState(): 1}.Present() > 0
}

func webAddress(n *state.Node, report *hadooppb.NodeReport) string {
	return choose(present(report) && n.Kind == state.NodeManagers, report.GetHttpAddress(), "")
}

func nodeInfo(v view.View, n *state.Node) object {
	report := view.Node(v.Scheduler, n)
	total, used, available := size{report.GetCapability()}, size{}, size{}
	if n.Running() {
		used, available = size{report.GetUsed()}, sizeOf(v, n.Capacity.Sub(state.WithCores(n.Capacity.Sub(n.Free), int64(n.Containers()))))
	}
	whole, containers := report.GetNodeUtilization(), report.GetContainersUtilization()
	return object{
		{"rack", report.GetRackName()}, {"state", nodeStates.name(report.GetNodeState())}, {"id", nodeID(n)},
		{"nodeHostName", report.GetNodeId().GetHost()}, {"nodeHTTPAddress", webAddress(n, report)}, {"lastHealthUpdate", report.GetLastHealthReportTime()},
		{"version", versionOf(n)}, {"healthReport", report.GetHealthReport()}, {"numContainers", report.GetNumContainers()},
		{"usedMemoryMB", used.GetMemory()}, {"availMemoryMB", available.GetMemory()},
		{"usedVirtualCores", used.GetVirtualCores()}, {"availableVirtualCores", available.GetVirtualCores()},
		{"memUtilization", percent(whole.GetPmem(), n.Capacity[resource.Memory])}, {"cpuUtilization", percent(whole.GetCpu(), n.Capacity[resource.VCores])},
		{"numRunningOpportContainers", 0}, {"usedMemoryOpportGB", 0}, {"usedVirtualCoresOpport", 0}, {"numQueuedContainers", 0},
		{"nodeLabels", report.GetNodeLabels()}, {"allocationTags", object{}},
		{"resourceUtilization", object{
			{"nodePhysicalMemoryMB", whole.GetPmem()}, {"nodeVirtualMemoryMB", whole.GetVmem()}, {"nodeCPUUsage", float64(whole.GetCpu())},
			{"aggregatedContainersPhysicalMemoryMB", containers.GetPmem()}, {"aggregatedContainersVirtualMemoryMB", containers.GetVmem()},
			{"containersCPUUsage", float64(containers.GetCpu())},
		}},
		{"usedResource", when(n.Running(), used)}, {"availableResource", when(n.Running(), available)}, {"nodeAttributesInfo", object{}}, {"totalResource", total},
	}
}

// versionOf tells agents from NodeManagers.
func versionOf(n *state.Node) string {
	if n.Kind == state.Agents {
		return "capstan-agent"
	}
	return n.Spec.GetManager().GetVersion()
}

func percent[T int32 | int64 | float32](part T, whole int64) float32 {
	if whole <= 0 {
		return 0
	}
	return 100 * float32(part) / float32(whole)
}

func (c call) resizeNode(ctx context.Context) (reply, error) {
	id, err := parseNodeID(c.variable("node"))
	if err != nil {
		return reply{}, err
	}
	body, err := c.body()
	if err != nil {
		return reply{}, err
	}
	body = body.inside("resourceOption")
	option := &hadooppb.ResourceOption{Resource: resourceOf(body.first("resource")), OverCommitTimeout: body.integer("overCommitTimeout")}
	if body.of.fault != nil {
		return reply{}, body.of.fault
	}
	if _, err := c.ResizeNodes(ctx, &hadooppb.UpdateNodeResourceRequest{NodeResourceMap: []*hadooppb.NodeResourceMap{{NodeId: id, ResourceOption: option}}}); err != nil {
		return reply{}, err
	}
	return c.describeNode(ctx, func(v view.View, n *state.Node) reply { return wrapped("resourceInfo", sizeOf(v, n.Capacity).object()) })
}
