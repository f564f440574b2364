package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/scheduler/resource"
)

func nodeCommand() *cobra.Command {
	return group("node", "Show the cluster's nodes, change what they offer, and drain them", "capstan node list",
		reporting(&cobra.Command{
			Use: "list", Short: "List the nodes, with what they offer and what is in use",
			Example: "capstan node list -o json", Args: takes(),
		}, nodeList),
		nodeUpdateCommand(),
		nodeDrainCommand(),
		reporting(&cobra.Command{
			Use: "undrain NAME", Short: "Open a drained node to new containers again",
			Example: "capstan node undrain worker-7", Args: takes("NAME"),
		}, nodeUndrain),
		reporting(&cobra.Command{
			Use: "remove NAME", Short: "Forget a node whose agent has gone, and run its tasks elsewhere",
			Example: "capstan node remove worker-7", Args: takes("NAME"),
		}, nodeRemove),
	)
}

type nodeReport struct {
	Name            string           `json:"name"`
	Kind            string           `json:"kind"`
	State           string           `json:"state"`
	Schedulable     bool             `json:"schedulable"`
	SkipReason      string           `json:"skip_reason"`
	Containers      uint32           `json:"containers"`
	CapacityMB      int64            `json:"capacity_mb"`
	UsedMB          int64            `json:"used_mb"`
	CapacityVCores  int64            `json:"capacity_vcores"`
	UsedVCores      int64            `json:"used_vcores"`
	Resources       []resourceReport `json:"resources"`
	Rack            string           `json:"rack"`
	Label           string           `json:"label"`
	ReservedFor     string           `json:"reserved_for"`
	Overridden      bool             `json:"overridden"`
	DrainDeadlineMS int64            `json:"drain_deadline_ms"`
	LimitsEnforced  bool             `json:"limits_enforced"`
	Unenforced      string           `json:"unenforced"`
}

// resourceReport is one of a node's resources other than memory and cores.
type resourceReport struct {
	Name     string `json:"name"`
	Capacity int64  `json:"capacity"`
	Used     int64  `json:"used"`
}

func reportNode(node *apipb.Node) nodeReport {
	capacity, used := node.GetCapacity(), node.GetUsed()
	return nodeReport{
		Name: node.GetName(), Kind: node.GetKind(), State: output.State(node.GetState()), Schedulable: node.GetSchedulable(), SkipReason: node.GetSkipReason(),
		Containers: node.GetContainers(), CapacityMB: capacity.GetMemoryMb(), UsedMB: used.GetMemoryMb(),
		CapacityVCores: capacity.GetVcores(), UsedVCores: used.GetVcores(),
		Resources: output.Map(slices.Sorted(maps.Keys(capacity.GetNamed())), func(name string) resourceReport {
			return resourceReport{Name: name, Capacity: capacity.GetNamed()[name], Used: used.GetNamed()[name]}
		}),
		Rack: node.GetRack(), Label: node.GetLabel(), ReservedFor: node.GetReservedFor(), Overridden: node.GetOverridden(),
		DrainDeadlineMS: node.GetDrainDeadlineMs(), LimitsEnforced: node.GetUnenforced() == "", Unenforced: node.GetUnenforced(),
	}
}

func nodeList(ctx context.Context, c call) error {
	nodes, err := c.AllNodes(ctx)
	if err != nil {
		return err
	}
	reports := output.Map(nodes, reportNode)
	slices.SortFunc(reports, func(a, b nodeReport) int { return strings.Compare(a.Name, b.Name) })
	return c.print(map[string]any{"nodes": reports}, func(t *output.Table) { fillNodes(t, reports...) })
}

func fillNodes(t *output.Table, nodes ...nodeReport) {
	t.Row("NAME", "STATE", "SCHEDULABLE", "CONTAINERS", "MEMORY", "VCORES", "OTHER", "LABEL", "RACK", "OVERRIDDEN", "LIMITS")
	for _, n := range nodes {
		var schedulable any = n.Schedulable
		if n.SkipReason != "" {
			schedulable = "no: " + n.SkipReason
		}
		other := output.Map(n.Resources, func(r resourceReport) string { return fmt.Sprintf("%s=%d/%d", r.Name, r.Used, r.Capacity) })
		t.Row(n.Name, n.State, schedulable, n.Containers, resource.FormatMemory(n.UsedMB)+"/"+resource.FormatMemory(n.CapacityMB),
			fmt.Sprintf("%d/%d", n.UsedVCores, n.CapacityVCores), strings.Join(other, ","), n.Label, n.Rack, n.Overridden, cmp.Or(n.Unenforced, "enforced"))
	}
}

func printNode(c call, node *apipb.Node) error {
	report := reportNode(node)
	return c.print(report, func(t *output.Table) { fillNodes(t, report) })
}
