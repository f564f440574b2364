package rest

import (
	"context"

	"capstan/rpc/hadoop/view"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// census sums up the nodes, of both kinds.
type census struct {
	counts view.NodeCounts
	// running is keyed by label.
	running  map[string]partition
	capacity resource.Vector
	// usedMB and usedCores are what containers have been measured to use.
	usedMB    int64
	usedCores float32
}

type partition struct {
	nodes    []string
	capacity resource.Vector
}

func (c call) census(ctx context.Context) (*census, error) {
	all := &census{counts: view.NodeCounts{}, running: map[string]partition{}}
	return all, c.EachNode(ctx, c.Leader, func(v view.View, n *state.Node) bool {
		all.counts[view.NodeState(n)]++
		if n.Running() {
			p, used := all.running[n.Spec.GetLabel()], v.HealthOf(n).Containers
			all.running[n.Spec.GetLabel()] = partition{append(p.nodes, nodeID(n)), p.capacity.Add(n.Capacity)}
			all.capacity, all.usedMB, all.usedCores = all.capacity.Add(n.Capacity), all.usedMB+int64(used.Physical), all.usedCores+used.Cores
		}
		return true
	})
}

// nodeID gives an agent the port 0.
func nodeID(n *state.Node) string {
	if n.Kind == state.Agents {
		return n.Spec.GetName() + ":0"
	}
	return n.Spec.GetName()
}

// survey looks at the queues and the nodes, and leaves the scheduler unlocked for the reply to be put together.
func (c call) survey(ctx context.Context) (queues *view.Survey, nodes *census, err error) {
	if nodes, err = c.census(ctx); err != nil {
		return nil, nil, err
	}
	err = c.read(ctx, func(v view.View) (err error) {
		queues, err = v.Survey()
		return err
	})
	return queues, nodes, err
}
