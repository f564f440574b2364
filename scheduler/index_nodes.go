package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"capstan/proto/logpb"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// fleet is the running nodes of one kind.
type fleet struct {
	nodes int
	// total is all its partitions together. Hadoop ranks usage against a limit by its shares of this.
	total resource.Vector
	// largest is the most of each resource that any one node has.
	largest resource.Vector
	// lenders are the partitions whose nodes also serve asks without a label.
	lenders []*partition
}

// partition is the running nodes of one kind with one label.
type partition struct {
	kind state.Kind
	// fleet is nil unless the partition is in the index.
	fleet *fleet
	label string
	lends bool
	total resource.Vector
	// shapes counts the nodes of each capacity, and largest is the most of each resource among them.
	shapes  map[resource.Vector]int
	largest resource.Vector

	// shares holds the queues that have had demand or usage here, each parent before its children.
	shares []*share
	// open holds the unreserved nodes with room for a minimum allocation.
	open bitset
	// byUsage holds the same nodes, least allocated first, in multi-node mode only.
	byUsage ordered[*node]

	// opened is the version at which an ask last became worth trying on every node.
	opened uint64
	// changed is the version at which usage or a limit last changed.
	changed uint64
	stale   bool
}

// serves reports whether the asks with a label, of apps of some kind, may be placed here.
func (p *partition) serves(kind state.Kind, label string) bool {
	return kind == p.kind && (label == p.label || label == "" && p.lends)
}

// wanted reports whether any queue could be served in this pass.
func (p *partition) wanted(pass pass) bool { return len(p.shares) > 0 && p.shares[0].listed[pass] }

// node is a running node.
type node struct {
	*state.Node
	pulse
	slot      int
	partition *partition
	// described is the description that was counted, or nil if every change may alter the count.
	described *logpb.NodeAdded
	open      bool
	// allocated is the memory by which byUsage has ranked it.
	allocated int64
	changed   uint64
	stale     bool
	// shape is its size in the index, and counted the part of that which is in the totals.
	shape, counted resource.Vector
}

func (n *node) before(other *node) bool {
	if n.allocated != other.allocated {
		return n.allocated < other.allocated
	}
	return n.Number < other.Number
}

func (s *Scheduler) findPartition(kind state.Kind, label string) (int, bool) {
	return slices.BinarySearchFunc(s.partitions, label, func(p *partition, label string) int {
		return cmp.Or(cmp.Compare(p.kind, kind), strings.Compare(p.label, label))
	})
}

// peekPartition returns a partition of the index, or else an empty one. It only reads.
func (s *Scheduler) peekPartition(kind state.Kind, label string) *partition {
	if at, known := s.findPartition(kind, label); known {
		return s.partitions[at]
	}
	return &partition{kind: kind, label: label}
}

// partitionOf puts a partition into the index if need be. The first of its kind brings the default one and the lenders along.
func (s *Scheduler) partitionOf(kind state.Kind, label string) *partition {
	at, known := s.findPartition(kind, label)
	if known {
		return s.partitions[at]
	}
	p := &partition{kind: kind, fleet: &s.fleets[kind], label: label, lends: s.config.NonExclusive[label], shapes: map[resource.Vector]int{}}
	s.partitions = slices.Insert(s.partitions, at, p)
	// Walkers remember partitions by position.
	s.openAll()
	if label != "" {
		s.partitionOf(kind, "")
		return p
	}
	for _, shared := range slices.Sorted(maps.Keys(s.config.NonExclusive)) {
		p.fleet.lenders = append(p.fleet.lenders, s.partitionOf(kind, shared))
	}
	return p
}

func (s *Scheduler) openAll() {
	for _, p := range s.partitions {
		p.opened = s.nextVersion()
	}
}

// runningNode returns a node unless it has been removed, which the index may not know yet.
func (s *Scheduler) runningNode(number uint32) *node {
	if n := s.nodes.Get(number); n != nil && n.Running() {
		return n
	}
	return nil
}

func (s *Scheduler) trackNode(n *state.Node) *node {
	view := &node{Node: n, pulse: pulse{heard: s.now, awaited: n.Kind == state.Agents}, slot: len(s.slots)}
	if vacant := len(s.vacantSlots); vacant > 0 {
		view.slot, s.vacantSlots = s.vacantSlots[vacant-1], s.vacantSlots[:vacant-1]
	} else {
		s.slots = append(s.slots, nil)
	}
	s.slots[view.slot] = view
	s.nodes.Add(n.Number, view)
	s.fleets[n.Kind].nodes++
	s.touchNode(view)
	return view
}

func (s *Scheduler) touchNode(n *node) { mark(&s.staleNodes, n, &n.stale) }

func (s *Scheduler) refreshNode(n *node) {
	n.stale, n.changed = false, s.nextVersion()
	s.setOpen(n, false)
	if !n.Running() || n.described != n.Spec || n.Draining() {
		s.recountNode(n)
	}
	if !n.Running() {
		s.ripe.set(n.slot, false)
		s.slots[n.slot], s.vacantSlots = nil, append(s.vacantSlots, n.slot)
		s.nodes.Remove(n.Number)
		s.fleets[n.Kind].nodes--
		return
	}
	s.ripe.set(n.slot, s.ripeReservation(n) >= 0)
	s.setOpen(n, s.offersRoom(n) && !s.passedOver(n))
	if s.config.Async.MultiNode {
		// A visit then covers the whole partition, so any node's change is news for it.
		n.partition.opened = n.changed
	}
}

func (s *Scheduler) offersRoom(n *node) bool {
	return len(n.Reservations) == 0 && !n.Draining() && s.calc.Step.FitsIn(&n.Free)
}

// recountNode brings the totals of the partitions into line with a node.
func (s *Scheduler) recountNode(n *node) {
	offered := n.Capacity
	if n.described = n.Spec; n.Draining() {
		// As in Hadoop, so that its free room is nobody's guarantee.
		offered, n.described = n.Capacity.Sub(n.Free).Min(n.Capacity), nil
	}
	if p := n.partition; p != nil && (!n.Running() || p.label != n.Spec.GetLabel() || n.shape != n.Capacity || n.counted != offered) {
		s.count(n, -1)
		n.partition = nil
	}
	if n.partition == nil && n.Running() {
		n.partition, n.shape, n.counted = s.partitionOf(n.Kind, n.Spec.GetLabel()), n.Capacity, offered
		s.count(n, 1)
	}
}

// ripeReservation returns the position of the node's first reservation that fits now, or -1.
func (s *Scheduler) ripeReservation(n *node) int {
	return slices.IndexFunc(n.Reservations, func(r state.Reservation) bool { return s.askOf(r).Size.FitsIn(&n.Free) })
}

func (s *Scheduler) askOf(r state.Reservation) *state.Ask { return s.state.App(r.App).Ask(r.Ask) }

func (s *Scheduler) setOpen(n *node, open bool) {
	if n.open == open {
		return
	}
	n.open = open
	n.partition.open.set(n.slot, open)
	switch {
	case !s.config.Async.MultiNode:
	case open:
		n.allocated = n.Capacity[resource.Memory] - n.Free[resource.Memory]
		n.partition.byUsage.insert(n)
	default:
		n.partition.byUsage.remove(n)
	}
}

// count adds a node's capacity to its partition, or takes it away.
func (s *Scheduler) count(n *node, sign int) {
	p := n.partition
	p.total.Accumulate(&n.counted, int64(sign))
	p.fleet.total.Accumulate(&n.counted, int64(sign))
	if p.shapes[n.shape] += sign; p.shapes[n.shape] == 0 {
		delete(p.shapes, n.shape)
	}
	mark(&s.stalePartitions, p, &p.stale)
}

// refreshPartition recomputes what follows from a partition's size.
func (s *Scheduler) refreshPartition(p *partition) {
	p.stale, p.largest, p.fleet.largest = false, resource.Vector{}, resource.Vector{}
	for shape := range p.shapes {
		p.largest = p.largest.Max(shape)
	}
	for _, other := range s.partitions {
		if other.kind != p.kind {
			continue
		}
		p.fleet.largest = p.fleet.largest.Max(other.largest)
		for _, sh := range other.shares {
			if sh.queue.Leaf() {
				s.touchLeaf(sh)
			}
		}
	}
	// The largest node sets how fast a waiting ask may reserve more, on every partition.
	s.openAll()
	delete(s.divided, p)
	for _, sh := range p.shares {
		s.size(sh, s.entitlements(p)[sh.queue.position])
		for _, holder := range sh.holders {
			s.reweigh(holder)
		}
	}
	for _, settings := range s.config.Queues {
		s.requestSweep(s.queues[settings.Path])
	}
}
