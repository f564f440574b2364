package rpc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

type nodeRow struct {
	number            uint32
	name, rack, label string
	sortKey           string
	running           bool
	condition         apipb.Condition
	capacity, used    resource.Vector
	containers        int
}

var nodeOrders = orders[*nodeRow]{
	"name": func(a, b *nodeRow) int { return strings.Compare(a.sortKey, b.sortKey) },
	// Conditions are numbered by urgency, but for the first, which this wraps round to the end.
	"trouble": func(a, b *nodeRow) int {
		return cmp.Compare(uint32(a.condition-apipb.Condition_CONDITION_SKIPPED), uint32(b.condition-apipb.Condition_CONDITION_SKIPPED))
	},
	"memory":     func(a, b *nodeRow) int { return cmp.Compare(b.percent(resource.Memory), a.percent(resource.Memory)) },
	"containers": func(a, b *nodeRow) int { return cmp.Compare(b.containers, a.containers) },
}

func (clusterService) SearchNodes(ctx context.Context, request *apipb.SearchNodesRequest) (*apipb.SearchNodesResponse, error) {
	wanted, err := wordsOf(request.GetText())
	if err != nil {
		return nil, err
	}
	order, err := nodeOrders.named(cmp.Or(request.GetOrder(), "trouble"))
	if err != nil {
		return nil, err
	}
	leader, reply := callOf(ctx).leader, &apipb.SearchNodesResponse{Conditions: map[string]uint32{}}
	rows, err := copyRows(ctx, AllNodes, nodeRowOf)
	if err != nil {
		return nil, err
	}
	var matches []*nodeRow
	var capacity, used resource.Vector
	for _, row := range rows {
		if len(wanted) > 0 && !wanted.occurIn(row.name, row.rack, row.label) {
			continue
		}
		if reply.Conditions[row.condition.String()]++; cmp.Or(request.GetCondition(), row.condition) != row.condition {
			continue
		}
		row.sortKey, matches = naturalKey(row.name), append(matches, row)
		if row.running {
			capacity, used, reply.Containers = capacity.Add(row.capacity), used.Add(row.used), reply.Containers+uint64(row.containers)
		}
	}
	slices.SortFunc(matches, nodeOrders["name"])
	if reply.Total = uint32(len(matches)); request.GetWithMap() {
		reply.Map = mapOf(matches)
	}
	slices.SortStableFunc(matches, order)
	return reply, leader.View(ctx, func(s *scheduler.Scheduler) error {
		reply.Capacity, reply.Used = ResourcesOf(s, capacity), ResourcesOf(s, used)
		for row := range within(request.GetWindow(), slices.Values(matches)) {
			if node := s.State().Node(row.number); node != nil {
				reply.Nodes = append(reply.Nodes, describeNode(s, node))
			}
		}
		return nil
	})
}

func nodeRowOf(s *scheduler.Scheduler, node *state.Node) nodeRow {
	return nodeRow{
		number: node.Number, name: node.Spec.GetName(), rack: node.Spec.GetRack(), label: node.Spec.GetLabel(), running: node.Running(),
		condition: conditionOf(s, node), capacity: node.Capacity, used: node.Capacity.Sub(node.Free), containers: node.Containers(),
	}
}

func conditionOf(s *scheduler.Scheduler, node *state.Node) apipb.Condition {
	switch {
	case node.State == modelpb.NodeState_NODE_STATE_LOST:
		return apipb.Condition_CONDITION_LOST
	case node.State == modelpb.NodeState_NODE_STATE_UNHEALTHY:
		return apipb.Condition_CONDITION_UNHEALTHY
	case !node.Running():
		return apipb.Condition_CONDITION_STOPPED
	case s.SkipReason(node.Number) != "":
		return apipb.Condition_CONDITION_SKIPPED
	case node.Draining():
		return apipb.Condition_CONDITION_DRAINING
	default:
		return apipb.Condition_CONDITION_READY
	}
}

// percent rounds up, so that only an empty node shows as empty.
func (row *nodeRow) percent(of int) byte {
	whole := max(row.capacity[of], 1)
	return byte(min((100*row.used[of]+whole-1)/whole, 100))
}

func mapOf(rows []*nodeRow) *apipb.NodeMap {
	m := &apipb.NodeMap{}
	for _, row := range rows {
		m.Names, m.Conditions = append(m.Names, row.name), append(m.Conditions, byte(row.condition))
		m.Memory, m.Vcores = append(m.Memory, row.percent(resource.Memory)), append(m.Vcores, row.percent(resource.VCores))
	}
	return m
}

// naturalKey puts the length of each run of digits before it, so that n-9 sorts before n-10.
func naturalKey(name string) string {
	key := make([]byte, 0, len(name)+4)
	for name != "" {
		digits := len(name) - len(strings.TrimLeft(name, "0123456789"))
		if digits > 0 {
			key = append(key, '0', byte(digits))
		}
		key, name = append(key, name[:max(digits, 1)]...), name[max(digits, 1):]
	}
	return string(key)
}
