package hadoop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

func (c Session) refreshNodes(ctx context.Context, request *hadooppb.RefreshNodesRequest) (*hadooppb.RefreshNodesResponse, error) {
	return &hadooppb.RefreshNodesResponse{}, c.Administer(ctx, func(v view.View) error {
		if err := c.refresh(v, config.HostLists); err != nil {
			return err
		}
		v.Decommission(graceOf(request))
		return nil
	})
}

// graceOf returns nil for the configured grace.
func graceOf(request *hadooppb.RefreshNodesRequest) *time.Duration {
	switch {
	case request.GetDecommissionType() != hadooppb.DecommissionType_GRACEFUL:
		return new(time.Duration)
	case request.DecommissionTimeout == nil:
		return nil
	}
	return new(time.Duration(request.GetDecommissionTimeout()) * time.Second)
}

func (c Session) listDecommissioning(ctx context.Context, _ *hadooppb.CheckForDecommissioningNodesRequest) (*hadooppb.CheckForDecommissioningNodesResponse, error) {
	if err := c.read(ctx, checkAdmin); err != nil {
		return nil, err
	}
	reply := &hadooppb.CheckForDecommissioningNodesResponse{}
	return reply, c.eachManager(ctx, func(_ view.View, n *state.Node) {
		if view.NodeState(n) == hadooppb.NodeState_NS_DECOMMISSIONING {
			reply.DecommissioningNodes = append(reply.DecommissioningNodes, view.NodeID(n.Spec.GetManager()))
		}
	})
}

// ResizeNodes overrides what NodeManagers have declared as their size.
func (c Session) ResizeNodes(ctx context.Context, request *hadooppb.UpdateNodeResourceRequest) (*hadooppb.UpdateNodeResourceResponse, error) {
	return &hadooppb.UpdateNodeResourceResponse{}, c.Administer(ctx, func(v view.View) (err error) {
		changes := request.GetNodeResourceMap()
		sizes := make([]resource.Amounts, len(changes))
		for i, change := range changes {
			if sizes[i], err = newSize(v, change); err != nil {
				return err
			}
		}
		for i, change := range changes {
			if err := v.OverrideNode(view.NodeName(change.GetNodeId()), scheduler.Override{Capacity: sizes[i]}); err != nil {
				return err
			}
		}
		return nil
	})
}

func newSize(v view.View, change *hadooppb.NodeResourceMap) (resource.Amounts, error) {
	name, option := view.NodeName(change.GetNodeId()), change.GetResourceOption()
	n := v.State().NodeNamed(name)
	if n == nil || n.Kind != state.NodeManagers || !n.Running() {
		return nil, fmt.Errorf("%w: there is no running NodeManager %s; see `yarn node -list`", scheduler.ErrNotFound, config.Shown(name))
	}
	size, err := view.AmountsOf(option.GetResource())
	if err != nil {
		return nil, err
	}
	mustEvict := option != nil && option.OverCommitTimeout != nil && option.GetOverCommitTimeout() >= 0
	used := v.State().Types.Amounts(n.Capacity.Sub(n.Free))
	for kind, amount := range size {
		if !slices.Contains(v.Config().YARN.ResourceTypes, kind) {
			return nil, fmt.Errorf("%w: the cluster has no resource %s; declare it in yarn.resource-types", scheduler.ErrInvalid, config.Shown(kind))
		}
		if mustEvict && used[kind] > amount {
			return nil, unsupported("killing containers to shrink a node; leave out the over-commit timeout, and it shrinks as they end")
		}
	}
	return size, nil
}
