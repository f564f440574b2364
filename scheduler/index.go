package scheduler

import (
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
	"capstan/scheduler/table"
)

// index is everything that the scheduler derives from the draft. A change only
// marks what it touched; Settle then brings the index up to date, with the same
// code that builds it from nothing.
type index struct {
	queues     map[string]*queue
	apps       table.Of[app]
	nodes      table.Of[node]
	partitions []*partition // sorted by kind and label
	fleets     [state.Kinds]fleet
	// slots gives each running node a position in the bitsets. A vacant one is nil.
	slots       []*node
	vacantSlots []int
	// ripe holds the nodes whose reservation now fits.
	ripe bitset
	// unfinished counts the apps that have not ended.
	unfinished [state.Kinds]int
	// runnable counts each user's pending and active apps, and parked holds those over max-parallel-apps.
	runnable  map[userKey]int
	parked    ordered[*app]
	unparkDue bool
	// divided caches what the configuration gives each queue.
	divided map[*partition][]config.Entitlement

	// version rises with every change that could let an ask fit.
	version uint64

	staleApps       []*app
	staleNodes      []*node
	stalePartitions []*partition
	staleLeaves     []*share
	unswept         []*queue
}

// Version rises with every change that could let an ask fit, so idle walkers should wake.
func (s *Scheduler) Version() uint64 { return s.version }

func (s *Scheduler) nextVersion() uint64 {
	s.version++
	return s.version
}

// rebuild makes the index anew under a configuration that has a leaf for every
// unsettled app. Clocks that run for nodes and apps carry over.
func (s *Scheduler) rebuild(cfg *config.Config) {
	old := s.index
	s.index = index{
		version: old.version + 1, queues: map[string]*queue{},
		runnable: map[userKey]int{}, divided: map[*partition][]config.Entitlement{},
	}
	s.config = cfg
	step, _ := s.state.Types.Vector(cfg.MinimumAllocation)
	s.calc = resource.Calculator{Dominant: cfg.Dominant, Step: step, Types: len(s.state.Types)}
	for position, settings := range cfg.Queues {
		q := &queue{Queue: settings, position: position, users: map[userKey]*user{}, members: map[*app]struct{}{}}
		if settings.Parent != nil {
			q.parent = s.queues[settings.Parent.Path]
		}
		s.queues[settings.Path] = q
	}
	s.partitionOf(state.Agents, "")
	for n := range s.state.Nodes(0) {
		if n.Running() {
			view := s.trackNode(n)
			if before := old.nodes.Get(n.Number); before != nil {
				view.pulse = before.pulse
			}
		}
	}
	for a := range s.state.Apps(0) {
		if !a.Settled() {
			view := s.trackApp(a)
			if before := old.apps.Get(a.Number); before != nil {
				view.memory = before.memory
			}
		}
	}
	s.Settle()
}

// Settle brings the index up to date with the draft, and activates the apps that now may be.
func (s *Scheduler) Settle() {
	consume(&s.staleNodes, s.refreshNode)
	consume(&s.stalePartitions, s.refreshPartition)
	consume(&s.staleApps, s.refreshApp)
	if s.unparkDue {
		s.unpark()
	}
	consume(&s.unswept, s.sweep)
	consume(&s.staleApps, s.refreshApp)
	consume(&s.staleLeaves, s.refreshLeaf)
}

// consume empties a list, which visit may add to.
func consume[T any](list *[]*T, visit func(*T)) {
	for i := 0; i < len(*list); i++ {
		visit((*list)[i])
	}
	clear(*list)
	*list = (*list)[:0]
}

// mark puts an item on a list, unless its flag says that it is there.
func mark[T any](list *[]*T, item *T, listed *bool) {
	if !*listed {
		*listed, *list = true, append(*list, item)
	}
}
