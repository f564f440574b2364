package rest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// labelled is a partition, with what replies say of it.
type labelled struct {
	label string
	// info has its name and whether it is exclusive, and room has its size.
	info  object
	room  field
	nodes []string
}

func labelInfo(v view.View, label string) object {
	return object{{"name", cmp.Or(label, view.DefaultPartition)}, {"exclusivity", !v.Config().NonExclusive[label]}}
}

// eachPartition collects what describe makes of each.
func (c call) eachPartition(ctx context.Context, describe func(labelled) []object) (described []object, err error) {
	nodes, err := c.census(ctx)
	if err != nil {
		return nil, err
	}
	var all []labelled
	err = c.read(ctx, func(v view.View) error {
		for _, label := range v.Partitions() {
			p := nodes.running[label]
			all = append(all, labelled{label, labelInfo(v, label), field{"partitionInfo", object{{"resourceAvailable", sizeOf(v, p.capacity)}}}, p.nodes})
		}
		return nil
	})
	for _, p := range all {
		described = append(described, describe(p)...)
	}
	return described, err
}

func labelsReply(labels []object) reply {
	return bare("nodeLabelsInfo", object{{"nodeLabelInfo", labels}})
}

// entries is how Hadoop writes a map, which it leaves out if that is empty.
func entries(pairs []object) any { return when(len(pairs) > 0, object{{"entry", pairs}}) }

func (c call) listLabels(ctx context.Context) (reply, error) {
	labels, err := c.eachPartition(ctx, func(p labelled) []object {
		if p.label == "" {
			return nil
		}
		return []object{append(p.info, p.room)}
	})
	return labelsReply(labels), err
}

func (c call) listPartitions(ctx context.Context) (reply, error) {
	labels, err := c.eachPartition(ctx, func(p labelled) []object {
		return []object{append(p.info, p.room, field{"activeNMs", len(p.nodes)})}
	})
	return labelsReply(labels), err
}

func (c call) labelsByNode(ctx context.Context) (reply, error) {
	pairs, err := c.eachPartition(ctx, func(p labelled) (pairs []object) {
		if p.label != "" {
			for _, node := range p.nodes {
				pairs = append(pairs, entry(node, labelsReply([]object{p.info}).document))
			}
		}
		return pairs
	})
	return bare("nodeToLabelsInfo", object{{"nodeToLabels", entries(pairs)}}), err
}

func (c call) nodesByLabel(ctx context.Context) (reply, error) {
	wanted := c.list("labels")
	pairs, err := c.eachPartition(ctx, func(p labelled) []object {
		if p.label == "" || len(p.nodes) == 0 || len(wanted) > 0 && !slices.Contains(wanted, p.label) {
			return nil
		}
		return []object{entry(p.info, object{{"nodes", p.nodes}, p.room})}
	})
	return bare("labelsToNodesInfo", object{{"labelsToNodes", entries(pairs)}}), err
}

// labelsOfNode answers for an unknown node with no labels, as Hadoop does.
func (c call) labelsOfNode(ctx context.Context) (reply, error) {
	var labels []object
	_, err := c.describeNode(ctx, func(v view.View, n *state.Node) reply {
		if label := n.Spec.GetLabel(); label != "" {
			labels = []object{labelInfo(v, label)}
		}
		return reply{}
	})
	if errors.Is(err, scheduler.ErrNotFound) {
		err = nil
	}
	return labelsReply(labels), err
}

// changed answers a change of labels. To Hadoop an unknown label is a fault in the request.
func changed[T any](_ T, err error) (reply, error) {
	if errors.Is(err, scheduler.ErrNotFound) {
		err = badRequest.with("%v", err)
	}
	return reply{}, err
}

func (c call) addLabels(ctx context.Context) (reply, error) {
	body, err := c.body()
	if err != nil {
		return reply{}, err
	}
	request := &hadooppb.AddToClusterNodeLabelsRequest{}
	for _, label := range body.inside("nodeLabelsInfo").all("nodeLabelInfo") {
		request.NodeLabels = append(request.NodeLabels, &hadooppb.NodeLabel{Name: label.optional("name"), IsExclusive: label.flag("exclusivity")})
	}
	if body.of.fault != nil || len(request.NodeLabels) == 0 {
		return reply{}, badRequest.with(`give the labels as in {"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}]}`)
	}
	return changed(c.AddLabels(ctx, request))
}

func (c call) removeLabels(ctx context.Context) (reply, error) {
	return changed(c.RemoveLabels(ctx, &hadooppb.RemoveFromClusterNodeLabelsRequest{NodeLabels: c.list("labels")}))
}

func (c call) labelNode(ctx context.Context) (reply, error) {
	id, err := parseNodeID(c.variable("node"))
	if err != nil {
		return reply{}, err
	}
	return changed(c.LabelNodes(ctx, &hadooppb.ReplaceLabelsOnNodeRequest{NodeToLabels: []*hadooppb.NodeIdToLabels{{NodeId: id, NodeLabels: c.list("labels")}}}))
}

func (c call) labelNodes(ctx context.Context) (reply, error) {
	body, err := c.body()
	if err != nil {
		return reply{}, err
	}
	request := &hadooppb.ReplaceLabelsOnNodeRequest{}
	for _, change := range body.inside("nodeToLabelsName").all("nodeToLabels") {
		id, err := parseNodeID(change.text("nodeId"))
		if err != nil {
			// A host stands for all of its NodeManagers.
			id = &hadooppb.NodeId{Host: change.optional("nodeId")}
		}
		request.NodeToLabels = append(request.NodeToLabels, &hadooppb.NodeIdToLabels{NodeId: id, NodeLabels: change.texts("labels")})
	}
	if len(request.NodeToLabels) == 0 {
		return reply{}, badRequest.with(`give the changes as in {"nodeToLabels": [{"nodeId": "host:8041", "labels": ["gpu"]}]}`)
	}
	return changed(c.LabelNodes(ctx, request))
}
