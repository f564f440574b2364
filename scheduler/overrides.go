package scheduler

import (
	"cmp"
	"fmt"
	"maps"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler/resource"
)

// Override is an admin's change to what a node declares. What it leaves unset stays as it is.
type Override struct {
	Label    *string
	Capacity resource.Amounts
	// Reset first drops earlier overrides.
	Reset bool
}

// OverrideNode is NODE_LABELS_UPDATE and NODE_RESOURCE_UPDATE. Running containers
// stay, and count towards the new partition. The node's reservations are dropped.
func (s *Scheduler) OverrideNode(name string, change Override) error {
	s.Settle()
	known := s.state.NodeNamed(name)
	if known == nil || !known.Running() {
		return fmt.Errorf("%w: there is no running node %.80q; see `capstan node list`", ErrNotFound, name)
	}
	spec, capacity := proto.CloneOf(known.Spec), resource.Amounts{}
	if earlier := spec.GetOverride(); earlier != nil {
		spec.Label, spec.Capacity, spec.Override = earlier.GetDeclaredLabel(), earlier.GetDeclaredCapacity(), nil
		if !change.Reset {
			change.Label = cmp.Or(change.Label, earlier.Label)
			maps.Copy(capacity, earlier.GetCapacity())
		}
	}
	maps.Copy(capacity, change.Capacity)

	result := Registration{Name: name, Incarnation: spec.GetIncarnation(), Label: *cmp.Or(change.Label, &spec.Label)}
	result.Capacity = s.state.Types.Amounts(resource.FromList(spec.GetCapacity()))
	maps.Copy(result.Capacity, capacity)
	if err := cmp.Or(checkRegistration(result), s.checkRoomForLabel(known.Kind, result.Label)); err != nil {
		return err
	}
	if err := s.addTypes(capacity); err != nil {
		return err
	}
	if change.Label != nil || len(capacity) > 0 {
		s.layOver(spec, change.Label, capacity)
	}
	s.redescribe(s.nodes.Get(known.Number), spec)
	return nil
}

// redescribe changes a running node that has not itself been heard from.
func (s *Scheduler) redescribe(n *node, spec *logpb.NodeAdded) {
	silent, restarting := n.Silent, n.Restarting
	if s.describeNode(spec); silent {
		s.logSilence(n, silent, restarting)
	}
	s.orderResize(n)
}

// layOver changes a node's own description, and keeps what it declared.
func (s *Scheduler) layOver(spec *logpb.NodeAdded, label *string, capacity resource.Amounts) {
	spec.Override = &logpb.NodeOverride{Label: label, Capacity: capacity, DeclaredLabel: spec.GetLabel(), DeclaredCapacity: spec.GetCapacity()}
	amounts := s.state.Types.Amounts(resource.FromList(spec.GetCapacity()))
	maps.Copy(amounts, capacity)
	effective, _ := s.state.Types.Vector(amounts)
	spec.Label, spec.Capacity = *cmp.Or(label, &spec.Label), effective.List()
}

func (s *Scheduler) orderResize(n *node) {
	s.orders = append(s.orders, Order{Node: n.Number, Size: new(n.Capacity)})
}
