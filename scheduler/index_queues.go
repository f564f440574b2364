package scheduler

import (
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
)

// pass says which asks a search of a partition serves.
type pass uint8

const (
	// own serves the asks for the partition's label, within the queues' limits.
	own pass = iota
	// borrowed serves asks without a label, on a partition that is not exclusive.
	borrowed
	passes
)

// queue holds what a queue has across partitions.
type queue struct {
	*config.Queue
	parent *queue
	// position is the queue's place in the configuration, which breaks ties.
	position int
	shares   []*share

	// The rest applies to leaves only.

	users map[string]*user
	// apps counts those that have not ended, and activeApps those that may be given containers.
	apps, activeApps int
	// waiting holds the pending attempts, oldest first.
	waiting ordered[*app]
	// askingUsers counts the users that have an active app with an outstanding ask.
	askingUsers int
	unswept     bool
}

// share is one queue in one partition.
type share struct {
	queue     *queue
	partition *partition
	parent    *share

	settings   config.Share
	accessible bool
	guarantee  resource.Vector
	maximum    resource.Vector
	// yardstick is the part of the partition against which usage is ranked.
	yardstick float64

	// used includes reserved.
	used, reserved resource.Vector
	// pending counts the containers that active apps have asked for under this label.
	pending int64

	// load is the usage by which the parent has ranked it.
	load float32
	// listed says that it has demand which its own limits allow, and so is among its parent's children.
	listed   [passes]bool
	children [passes]ordered[*share]

	// The rest applies to leaves only.

	claims  [passes]ordered[*claim]
	holders []*holder
	// askersUsed is the usage of the queue's asking users.
	askersUsed resource.Vector
	// holdersWeight sums the holders' weights.
	holdersWeight int64
	userLimit     [passes]resource.Vector
	mastersUsed   resource.Vector
	stale         bool
}

// before orders siblings as Hadoop's utilization policy does.
func (sh *share) before(other *share) bool {
	mine, theirs := sh.settings.Capacity, other.settings.Capacity
	switch {
	case sh.accessible != other.accessible:
		return sh.accessible
	case (mine > 0) != (theirs > 0):
		return mine > 0
	case sh.load != other.load:
		return sh.load < other.load
	case mine != theirs:
		return mine > theirs
	default:
		return sh.queue.position < other.queue.position
	}
}

func (q *queue) shareIn(p *partition) *share {
	for _, sh := range q.shares {
		if sh.partition == p {
			return sh
		}
	}
	return nil
}

// newShare returns a queue's unused share of a partition, which is not part of the index.
func (s *Scheduler) newShare(q *queue, p *partition, parent *share) *share {
	sh := &share{queue: q, partition: p, parent: parent, settings: q.Share(p.label), accessible: q.Accessible(p.label)}
	sh.accessible = sh.accessible && (parent == nil || parent.accessible)
	s.size(sh)
	return sh
}

func (s *Scheduler) shareOf(q *queue, p *partition) *share {
	if q == nil {
		return nil
	}
	sh := q.shareIn(p)
	if sh == nil {
		sh = s.newShare(q, p, s.shareOf(q.parent, p))
		q.shares, p.shares = append(q.shares, sh), append(p.shares, sh)
	}
	return sh
}

// size computes a share's guarantee and maximum from the partition's total.
func (s *Scheduler) size(sh *share) {
	total := &sh.partition.total
	sh.guarantee = total.Scale(float64(sh.settings.Capacity))
	sh.maximum = s.roundLimit(sh.partition, total.Scale(float64(sh.settings.Maximum)))
	sh.yardstick = 1
	if guarantee := s.calc.Larger(total, sh.guarantee, s.calc.Step); sh.settings.Capacity > 0 && !total.IsZero() {
		sh.yardstick = s.calc.Share(total, &guarantee)
	}
}

func (s *Scheduler) touchLeaf(leaf *share) { mark(&s.staleLeaves, leaf, &leaf.stale) }

// refreshLeaf recomputes a leaf's user limits, and then its place and its ancestors' in their orders.
func (s *Scheduler) refreshLeaf(leaf *share) {
	leaf.stale, leaf.partition.changed = false, s.nextVersion()
	var wants [passes]bool
	for pass := range passes {
		if len(leaf.claims[pass]) > 0 {
			leaf.userLimit[pass] = s.userLimit(leaf, pass)
			wants[pass] = s.anyUserMayGrow(leaf, pass)
		}
	}
	for sh := leaf; sh != nil; sh = sh.parent {
		s.relist(sh, wants)
		if parent := sh.parent; parent != nil {
			wants = [passes]bool{len(parent.children[own]) > 0, len(parent.children[borrowed]) > 0}
		}
	}
}

func (s *Scheduler) anyUserMayGrow(leaf *share, pass pass) bool {
	for _, h := range leaf.holders {
		if h.asking[pass] > 0 && s.withinUserLimit(h, pass, s.tradable(&h.reserved)) {
			return true
		}
	}
	return false
}

// relist ranks a share anew among its siblings, or sets it aside if it can take nothing.
func (s *Scheduler) relist(sh *share, wants [passes]bool) {
	for pass, listed := range sh.listed {
		if listed && sh.parent != nil {
			sh.parent.children[pass].remove(sh)
		}
	}
	sh.load = float32(s.calc.Share(&sh.partition.total, &sh.used) / sh.yardstick)
	for pass := range passes {
		listed := wants[pass] && (sh.accessible || pass == borrowed) && !s.full(sh, sh.ceiling(pass), &sh.reserved)
		if listed && !sh.listed[pass] {
			sh.partition.opened = s.nextVersion()
		}
		if sh.listed[pass] = listed; listed && sh.parent != nil {
			sh.parent.children[pass].insert(sh)
		}
	}
}
