package sim

import (
	"cmp"
	"slices"
	"strings"

	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Result is the cluster at one instant. Apps and nodes are in the order of their coming, and queues in that of their paths.
type Result struct {
	ElapsedMS int64         `json:"elapsed_ms"`
	Apps      []AppResult   `json:"apps"`
	Queues    []QueueResult `json:"queues"`
	Nodes     []NodeResult  `json:"nodes"`
}

// AppResult is one app. A refused one is FAILED.
type AppResult struct {
	Name        string `json:"name"`
	Queue       string `json:"queue"`
	State       string `json:"state"`
	Diagnostics string `json:"diagnostics"`
	Active      bool   `json:"active"`
	// Containers counts the live ones, the master's included.
	Containers int   `json:"containers"`
	UsedMB     int64 `json:"used_mb"`
	ReservedMB int64 `json:"reserved_mb"`
	Preempted  int   `json:"preempted"`
	// Reason and Message say why it waits.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// QueueResult is one queue. Its own amounts are those of the default partition.
type QueueResult struct {
	Path string `json:"path"`
	Leaf bool   `json:"leaf"`
	PartitionResult
	GuaranteedVCores int64  `json:"guaranteed_vcores"`
	MaximumVCores    int64  `json:"maximum_vcores"`
	AMLimitMB        int64  `json:"am_limit_mb"`
	MaxApps          int    `json:"max_apps"`
	MaxAppsPerUser   int    `json:"max_apps_per_user"`
	State            string `json:"state"`
	// Partitions has an entry for each label that the scenario declares, or ever gives a node.
	Partitions map[string]PartitionResult `json:"partitions"`
	// PendingContainers counts what is still asked for, in all partitions, and so is not in Waits.
	PendingContainers int64       `json:"pending_containers"`
	Waits             Waits       `json:"waits"`
	Utilisation       Utilisation `json:"utilisation"`
}

// PartitionResult is a queue's standing in one partition. What is used includes what is reserved.
type PartitionResult struct {
	GuaranteedMB int64 `json:"guaranteed_mb"`
	MaximumMB    int64 `json:"maximum_mb"`
	UsedMB       int64 `json:"used_mb"`
}

// NodeResult is one running node.
type NodeResult struct {
	Name       string `json:"name"`
	Containers int    `json:"containers"`
	UsedMB     int64  `json:"used_mb"`
}

func (w *world) result() Result {
	result := Result{ElapsedMS: w.Now() - epoch, Apps: []AppResult{}, Queues: w.queueResults(), Nodes: []NodeResult{}}
	for _, a := range w.apps {
		result.Apps = append(result.Apps, w.appResult(a))
	}
	for _, number := range w.nodes {
		n := w.State().Node(number)
		result.Nodes = append(result.Nodes, NodeResult{Name: n.Spec.GetName(), Containers: n.Containers(), UsedMB: n.Capacity.Sub(n.Free)[resource.Memory]})
	}
	return result
}

func (w *world) appResult(a *app) AppResult {
	why := w.Explain(a.Number)
	result := AppResult{
		Name: a.name, Queue: a.Queue, State: strings.TrimPrefix(a.State.String(), "APP_STATE_"), Diagnostics: a.Diagnostics,
		Active: a.Phase == state.Active, Containers: a.Containers(), Preempted: int(a.Preempted), Reason: string(why.Reason), Message: why.Message,
	}
	for _, usage := range a.Usage {
		result.UsedMB += usage.Allocated[resource.Memory]
		result.ReservedMB += usage.Reserved[resource.Memory]
	}
	return result
}

// partition reports on no queue at all for a label that the scheduler does not know at present.
func (w *world) partition(label string) []scheduler.QueueReport {
	reports, _ := w.Queues(label)
	return reports
}

func partitionResult(q scheduler.QueueReport) PartitionResult {
	return PartitionResult{GuaranteedMB: q.Guaranteed[resource.Memory], MaximumMB: q.Maximum[resource.Memory], UsedMB: q.Used[resource.Memory]}
}

func (w *world) queueResults() (queues []QueueResult) {
	w.ledger.accrue(w.Now())
	for _, q := range w.partition("") {
		path := q.Queue.Path
		result := QueueResult{
			Path: path, Leaf: q.Queue.Leaf(), PartitionResult: partitionResult(q), State: q.State,
			GuaranteedVCores: q.Guaranteed[resource.VCores], MaximumVCores: q.Maximum[resource.VCores], AMLimitMB: q.MasterLimit[resource.Memory],
			Partitions: map[string]PartitionResult{}, PendingContainers: q.PendingContainers,
			Waits: w.ledger.waits(path), Utilisation: w.ledger.utilisation(path, w.State().Types),
		}
		if result.Leaf {
			result.MaxApps, result.MaxAppsPerUser = w.AppLimits(q.Queue)
		}
		queues = append(queues, result)
	}
	for _, label := range w.scenario.labels {
		reports := make([]scheduler.QueueReport, len(queues))
		copy(reports, w.partition(label))
		for i, q := range reports {
			queues[i].Partitions[label] = partitionResult(q)
			queues[i].PendingContainers += q.PendingContainers
		}
	}
	slices.SortFunc(queues, func(a, b QueueResult) int { return cmp.Compare(a.Path, b.Path) })
	return queues
}
