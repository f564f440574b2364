// Package plan describes the workloads of the benchmarks, so that Capstan and its peers do the same work and pass the same checks.
//
// Every app asks for containers of one size without end. Whenever the containers of a label hold more
// than its window, the oldest are released. Start with cases.go.
package plan

import (
	"fmt"
)

// Plan is one workload. The peers read it as JSON.
type Plan struct {
	Name string `json:"name"`
	// Queues has each parent before its children. Leaves order their apps fairly, and any queue or user may take all that is idle.
	Queues []Queue `json:"queues"`
	// Properties say the same in Hadoop's keys.
	Properties map[string]string `json:"properties"`
	Nodes      []Node            `json:"nodes"`
	Apps       []App             `json:"apps"`
	// WindowMB is keyed by label, with "" for the nodes that have none. Labels are exclusive.
	WindowMB map[string]int64 `json:"window_mb"`
	// EqualDemand says that every queue can always use more, so that usage must follow capacity.
	EqualDemand bool `json:"equal_demand"`
	// The rate is measured for Seconds, once the windows have filled and WarmUpSeconds more have passed.
	WarmUpSeconds float64 `json:"warm_up_seconds"`
	Seconds       float64 `json:"seconds"`
}

// Queue has the same percentage of its parent under every label.
type Queue struct {
	Path    string  `json:"path"`
	Percent float64 `json:"percent"`
	Leaf    bool    `json:"leaf"`
}

// Size is that of a node or container.
type Size struct {
	MemoryMB int64 `json:"memory_mb"`
	VCores   int64 `json:"vcores"`
	GPUs     int64 `json:"gpus"`
}

// Node is one machine.
type Node struct {
	Size
	Label string `json:"label"`
}

// App is one that never has enough.
type App struct {
	Size
	Label string `json:"label"`
	Queue string `json:"queue"`
	User  string `json:"user"`
}

// Result is what one side did. The peers print it as JSON.
type Result struct {
	// Allocations were granted and released within Seconds.
	Allocations int64   `json:"allocations"`
	Seconds     float64 `json:"seconds"`
	// Held is how many containers the driver has at the end, and Counted how many the scheduler says that there are.
	Held    int64 `json:"held"`
	Counted int64 `json:"counted"`
	// OverCommits counts the grants for which, by the driver's own books, the node had no room or the wrong label.
	OverCommits int64 `json:"over_commits"`
	// HeldByApp counts each app's containers when the measurement ends.
	HeldByApp []int64 `json:"held_by_app"`
}

// Rate is in allocations a second.
func (r Result) Rate() float64 { return float64(r.Allocations) / r.Seconds }

// Check fails a result that was fast by being wrong.
func (p *Plan) Check(r Result) error {
	if r.Allocations == 0 || r.OverCommits > 0 || r.Held != r.Counted {
		return fmt.Errorf("%d allocations with %d over-commits; the driver holds %d containers, and the scheduler counts %d", r.Allocations, r.OverCommits, r.Held, r.Counted)
	}
	return p.checkShares(r.HeldByApp)
}
