package hadoop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/site"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

var labelName = ids.NewPattern(`^[0-9A-Za-z][\w-]*$`, 255)

// changeLabels commits what change makes of the labels, unless it refuses.
func (c Session) changeLabels(ctx context.Context, change func(view.View, config.NodeLabels) error) error {
	return c.Administer(ctx, func(v view.View) error {
		labels := v.Config().NodeLabels()
		if err := change(v, labels); err != nil {
			return err
		}
		return Reconfigure(v, config.Properties(v.State().Properties()).WithLabels(labels))
	})
}

// AddLabels makes labels known. One that is known already must be as exclusive as before.
func (c Session) AddLabels(ctx context.Context, request *hadooppb.AddToClusterNodeLabelsRequest) (*hadooppb.AddToClusterNodeLabelsResponse, error) {
	added := request.GetNodeLabels()
	if len(added) == 0 {
		for _, name := range request.GetDeprecatedNodeLabels() {
			added = append(added, &hadooppb.NodeLabel{Name: &name})
		}
	}
	return &hadooppb.AddToClusterNodeLabelsResponse{}, c.changeLabels(ctx, func(v view.View, labels config.NodeLabels) error {
		for _, label := range added {
			name, exclusive := strings.TrimSpace(label.GetName()), label.GetIsExclusive()
			if !labelName.MatchString(name) {
				return fmt.Errorf("%w: %s cannot be a label; use up to 255 letters, digits, - and _, and start with a letter or a digit", scheduler.ErrInvalid, config.Shown(name))
			}
			if was, known := labels.Exclusive[name]; known && was != exclusive || exclusive && v.Config().NonExclusive[name] {
				return fmt.Errorf("%w: the label %s exists with exclusive=%t; remove it first", scheduler.ErrRefused, name, !exclusive)
			}
			labels.Exclusive[name] = exclusive
		}
		return nil
	})
}

// RemoveLabels forgets labels that no queue names, and takes them off their hosts.
func (c Session) RemoveLabels(ctx context.Context, request *hadooppb.RemoveFromClusterNodeLabelsRequest) (*hadooppb.RemoveFromClusterNodeLabelsResponse, error) {
	return &hadooppb.RemoveFromClusterNodeLabelsResponse{}, c.changeLabels(ctx, func(v view.View, labels config.NodeLabels) error {
		removed := map[string]bool{}
		for _, name := range request.GetNodeLabels() {
			if name = strings.TrimSpace(name); removed[name] {
				continue
			}
			if key := v.Config().KeyNaming(name); key != "" {
				return fmt.Errorf("%w: %s still names the label %s; change that first", scheduler.ErrRefused, key, name)
			}
			if !v.Config().KnowsLabel(name) && !wasAdded(v, name) || name == "" {
				return errNoLabel(name)
			}
			removed[name] = true
			delete(labels.Exclusive, name)
		}
		for host, label := range labels.Hosts {
			if removed[label] {
				labels.Hosts[host] = ""
			}
		}
		return nil
	})
}

// wasAdded tells a removal that is repeated after a failover from a misspelt one.
func wasAdded(v view.View, label string) bool {
	return slices.ContainsFunc(v.State().Configs, func(c *logpb.ConfigVersion) bool {
		return config.Properties(c.GetConfig().GetProperties()).AddsLabel(label)
	})
}

func errNoLabel(name string) error {
	return fmt.Errorf("%w: the cluster has no label %s; see `yarn cluster -list-node-labels`, and `yarn rmadmin -addToClusterNodeLabels`", scheduler.ErrNotFound, config.Shown(name))
}

// LabelNodes gives NodeManagers a label, or none. Port 0 stands for every one on its host, now and later.
func (c Session) LabelNodes(ctx context.Context, request *hadooppb.ReplaceLabelsOnNodeRequest) (*hadooppb.ReplaceLabelsOnNodeResponse, error) {
	return &hadooppb.ReplaceLabelsOnNodeResponse{}, c.changeLabels(ctx, func(v view.View, labels config.NodeLabels) error {
		if v.Config().YARN.DistributedLabels {
			return fmt.Errorf("%w: yarn.node-labels.configuration-type is distributed, so set the label on the NodeManager", scheduler.ErrRefused)
		}
		changes := map[string]string{}
		for _, change := range request.GetNodeToLabels() {
			place, label, err := labelling(v, change)
			if err != nil {
				return err
			}
			changes[place] = label
		}
		if request.GetFailOnUnknownNodes() {
			if err := checkKnown(v, changes); err != nil {
				return err
			}
		}
		labels.Replace(changes)
		return nil
	})
}

// labelling returns the host or host:port that a change is for, and its label.
func labelling(v view.View, change *hadooppb.NodeIdToLabels) (place, label string, err error) {
	id, names := change.GetNodeId(), change.GetNodeLabels()
	if place = id.GetHost(); id.GetPort() != 0 {
		place = fmt.Sprintf("%s:%d", place, id.GetPort())
	}
	if len(names) > 0 {
		label = strings.TrimSpace(names[0])
	}
	switch {
	case !site.IsHost(id.GetHost()) || id.GetPort() < 0 || id.GetPort() > 65535:
		err = fmt.Errorf("%w: %s is not a host or a host:port", scheduler.ErrInvalid, config.Shown(place))
	case len(names) > 1:
		err = fmt.Errorf("%w: %s is given %d labels, and a node has at most one", scheduler.ErrInvalid, place, len(names))
	case !v.Config().KnowsLabel(label):
		err = errNoLabel(label)
	}
	return place, label, err
}

func checkKnown(v view.View, changes map[string]string) error {
	unknown := maps.Clone(changes)
	for n := range v.State().Nodes(0) {
		if m := n.Spec.GetManager(); n.Kind == state.NodeManagers {
			delete(unknown, m.GetHost())
			delete(unknown, fmt.Sprintf("%s:%d", m.GetHost(), m.GetPort()))
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("%w: unknown nodes %.1000s; see `yarn node -list -all`", scheduler.ErrNotFound, strings.Join(slices.Sorted(maps.Keys(unknown)), ", "))
	}
	return nil
}
