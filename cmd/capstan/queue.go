package main

import (
	"context"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/scheduler/resource"
)

func queueCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the queues, with their guarantees and what they use",
		Example: "capstan queue list\ncapstan queue list --label gpu -o json", Args: takes(),
	}
	request := &apipb.ListQueuesRequest{}
	list.Flags().Var(textFlag(&request.Label), "label", "report on the nodes with this label (default those without one)")
	return group("queue", "Show the cluster's queues", "capstan queue list",
		reporting(list, func(ctx context.Context, c call) error { return queueList(ctx, c, request) }),
	)
}

type queueReport struct {
	Path              string `json:"path"`
	Leaf              bool   `json:"leaf"`
	AutoCreated       bool   `json:"auto_created"`
	State             string `json:"state"`
	GuaranteedMB      int64  `json:"guaranteed_mb"`
	MaximumMB         int64  `json:"maximum_mb"`
	UsedMB            int64  `json:"used_mb"`
	ReservedMB        int64  `json:"reserved_mb"`
	AMLimitMB         int64  `json:"am_limit_mb"`
	AMUsedMB          int64  `json:"am_used_mb"`
	GuaranteedVCores  int64  `json:"guaranteed_vcores"`
	MaximumVCores     int64  `json:"maximum_vcores"`
	UsedVCores        int64  `json:"used_vcores"`
	ActiveApps        uint32 `json:"active_apps"`
	PendingApps       uint32 `json:"pending_apps"`
	PendingContainers uint64 `json:"pending_containers"`
}

func reportQueue(q *apipb.Queue) queueReport {
	return queueReport{
		Path: q.GetPath(), Leaf: q.GetLeaf(), AutoCreated: q.GetDynamic(), State: q.GetState(),
		GuaranteedMB: q.GetGuaranteed().GetMemoryMb(), MaximumMB: q.GetMaximum().GetMemoryMb(), UsedMB: q.GetUsed().GetMemoryMb(),
		ReservedMB: q.GetReserved().GetMemoryMb(), AMLimitMB: q.GetAmLimit().GetMemoryMb(), AMUsedMB: q.GetAmUsed().GetMemoryMb(),
		GuaranteedVCores: q.GetGuaranteed().GetVcores(), MaximumVCores: q.GetMaximum().GetVcores(), UsedVCores: q.GetUsed().GetVcores(),
		ActiveApps: q.GetActiveApps(), PendingApps: q.GetPendingApps(), PendingContainers: q.GetPendingContainers(),
	}
}

func queueList(ctx context.Context, c call, request *apipb.ListQueuesRequest) error {
	reply, err := c.ListQueues(ctx, request)
	if err != nil {
		return err
	}
	reports := output.Map(reply.GetQueues(), reportQueue)
	return c.print(map[string]any{"queues": reports}, func(t *output.Table) {
		t.Row("QUEUE", "STATE", "GUARANTEED", "MAXIMUM", "USED", "VCORES", "APPS", "WAITING CONTAINERS", "AUTO-CREATED")
		for _, q := range reports {
			t.Row(q.Path, q.State, resource.FormatMemory(q.GuaranteedMB), resource.FormatMemory(q.MaximumMB), resource.FormatMemory(q.UsedMB),
				q.UsedVCores, q.ActiveApps+q.PendingApps, q.PendingContainers, q.AutoCreated)
		}
	})
}
