package scheduler

import (
	"slices"

	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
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

var onlyOwn = [passes]bool{own: true}

// queue holds what a queue has across partitions.
type queue struct {
	*config.Queue
	parent *queue
	// position is the queue's place in the configuration, which breaks ties.
	position int
	shares   []*share
	// apps counts those in or below it that have not ended, and runnable those that are pending or active.
	// Each kind has the limits to itself, so that callers without credentials cannot hold up jobs.
	apps, runnable [state.Kinds]int

	// The rest applies to leaves only.

	users   map[userKey]*user
	members map[*app]struct{}
	// activeApps counts those that may be given containers.
	activeApps int
	// waiting holds the pending attempts, most urgent and then oldest first.
	waiting ordered[*app]
	askers  [state.Kinds]askers
	unswept bool
}

// askers counts the users that have an active app with an outstanding ask, and sums their weights.
type askers struct {
	users  int
	weight float64
}

func (sh *share) askers() askers { return sh.queue.askers[sh.partition.kind] }

// share is one queue in one partition.
// What each allocation reads comes first, so that it fills few of the processor's cache lines.
type share struct {
	// rank is what the parent has ordered it by.
	rank shareRank
	// listed says that it has demand which its own limits allow, and so is among its parent's children.
	listed                    [passes]bool
	accessible, isLeaf, stale bool
	// resized says that more of the rank than its load may have changed.
	resized bool
	// yardstick is the part of the partition against which usage is ranked.
	yardstick float64
	// pending counts the containers that active apps have asked for under this label.
	pending int64

	queue     *queue
	partition *partition
	parent    *share
	children  [passes]ordered[*share]
	maximum   resource.Vector
	// used includes reserved, and leaving, the room of containers that are stopping.
	used, reserved resource.Vector

	leafShare

	guarantee, leaving resource.Vector
	// capacity is its fraction of the partition, and minimum its configured memory in absolute mode.
	capacity float32
	minimum  int64
}

// leafShare is what only a leaf's share uses.
type leafShare struct {
	claims  [passes]ordered[*claim]
	holders []*holder
	// latest is the holder that changed last.
	latest *holder
	// holdersPart sums the holders' parts.
	holdersPart int64
	// askersUsed is the usage of the queue's asking users.
	askersUsed resource.Vector
	// floor is the guarantee, or one allocation if that is more. userCap is the most that user-limit-factor lets one user have.
	floor, userCap resource.Vector
	// userLimit is for a user of weight 1.
	userLimit   [passes]resource.Vector
	mastersUsed resource.Vector
}

// shareRank holds all that the order of siblings depends on, so that a comparison follows no pointer.
type shareRank struct {
	// load is the usage as a multiple of the guarantee.
	load, capacity float32
	minimum        int64
	// priority is zero unless the parent orders by it.
	priority   int
	position   int32
	accessible bool
}

// before orders siblings as Hadoop's utilization and priority-utilization policies do.
func (sh *share) before(other *share) bool {
	mine, theirs := &sh.rank, &other.rank
	switch {
	case mine.accessible != theirs.accessible:
		return mine.accessible
	case (mine.capacity > 0) != (theirs.capacity > 0):
		return mine.capacity > 0
	case mine.priority != theirs.priority && (mine.load < 1) == (theirs.load < 1):
		return mine.priority > theirs.priority
	case mine.load != theirs.load:
		return mine.load < theirs.load
	case mine.minimum != theirs.minimum:
		return mine.minimum > theirs.minimum
	case mine.capacity != theirs.capacity:
		return mine.capacity > theirs.capacity
	default:
		return mine.position < theirs.position
	}
}

// within reports whether a share is another, or below it.
func (sh *share) within(ancestor *share) bool {
	for sh != nil && sh != ancestor {
		sh = sh.parent
	}
	return sh != nil
}

// divide returns what a configuration gives each queue of a partition.
func (s *Scheduler) divide(cfg *config.Config, p *partition) []config.Entitlement {
	return cfg.Divide(p.label, p.total, s.state.Types)
}

// entitlements is divide for the live configuration, through a cache, and so not for readers.
func (s *Scheduler) entitlements(p *partition) []config.Entitlement {
	if p.fleet == nil {
		return s.divide(s.config, p)
	}
	if s.divided[p] == nil {
		s.divided[p] = s.divide(s.config, p)
	}
	return s.divided[p]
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
func (s *Scheduler) newShare(q *queue, p *partition, parent *share, due config.Entitlement) *share {
	sh := &share{queue: q, partition: p, parent: parent, isLeaf: q.Leaf(), accessible: q.Accessible(p.label) && (parent == nil || parent.accessible)}
	s.size(sh, due)
	return sh
}

func (s *Scheduler) shareOf(q *queue, p *partition) *share {
	if q == nil {
		return nil
	}
	sh := q.shareIn(p)
	if sh == nil {
		sh = s.newShare(q, p, s.shareOf(q.parent, p), s.entitlements(p)[q.position])
		q.shares, p.shares = append(q.shares, sh), append(p.shares, sh)
	}
	return sh
}

// size takes in what a share is entitled to at the partition's present size.
func (s *Scheduler) size(sh *share, due config.Entitlement) {
	total := &sh.partition.total
	sh.guarantee, sh.maximum = due.Guarantee, due.Maximum
	s.roundLimit(sh.partition, &sh.maximum)
	sh.capacity, sh.minimum = due.Capacity, due.Minimum[resource.Memory]
	sh.floor, sh.yardstick, sh.userCap = *s.calc.Larger(total, &sh.guarantee, &s.calc.Step), 1, sh.maximum
	if sh.capacity > 0 && !total.IsZero() {
		sh.yardstick = s.calc.Share(total, &sh.floor)
	}
	if factor := sh.queue.UserLimitFactor; factor != -1 && !sh.guarantee.IsZero() {
		sh.userCap = sh.floor.Scale(float64(factor))
	}
	sh.resized = true
}

func (sh *share) rankAt(load float32) shareRank {
	return shareRank{
		load: load, capacity: sh.capacity, minimum: sh.minimum,
		priority: sh.queue.rankedPriority(), position: int32(sh.queue.position), accessible: sh.accessible,
	}
}

func (s *Scheduler) touchLeaf(leaf *share) { mark(&s.staleLeaves, leaf, &leaf.stale) }

// refreshLeaf recomputes a leaf's user limits, and then its place and its ancestors' in their orders.
func (s *Scheduler) refreshLeaf(leaf *share) {
	leaf.stale, leaf.partition.changed = false, s.nextVersion()
	var wants [passes]bool
	for pass := range passes {
		if len(leaf.claims[pass]) > 0 {
			s.setUserLimit(&leaf.userLimit[pass], leaf, pass)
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
	mayGrow := func(h *holder) bool { return h.asking[pass] > 0 && s.withinUserLimit(h, pass, s.tradable(&h.reserved)) }
	// The latest is in the processor's cache. If it has left, it asks for nothing.
	return mayGrow(leaf.latest) || slices.ContainsFunc(leaf.holders, mayGrow)
}

// relist ranks a share anew among its siblings, or sets it aside if it can take nothing.
func (s *Scheduler) relist(sh *share, wants [passes]bool) {
	for pass := range passes {
		wants[pass] = wants[pass] && (sh.accessible || pass == borrowed) && !s.full(sh, sh.ceiling(pass), &sh.reserved)
		if wants[pass] && !sh.listed[pass] {
			sh.partition.opened = s.nextVersion()
		}
	}
	if sh.parent == nil {
		sh.listed = wants
		return
	}
	siblings, load := &sh.parent.children, s.load(sh, &sh.used)
	if wants == onlyOwn && sh.listed == wants && !sh.resized {
		if load != sh.rank.load {
			at, risen := siblings[own].find(sh), load > sh.rank.load
			sh.rank.load = load
			siblings[own].move(at, risen)
		}
		return
	}
	for pass, listed := range sh.listed {
		if listed {
			siblings[pass].remove(sh)
		}
	}
	sh.rank, sh.listed, sh.resized = sh.rankAt(load), wants, false
	for pass, listed := range sh.listed {
		if listed {
			siblings[pass].insert(sh)
		}
	}
}

func (s *Scheduler) load(sh *share, used *resource.Vector) float32 {
	return float32(s.calc.Share(&sh.partition.total, used) / sh.yardstick)
}

func (q *queue) rankedPriority() int {
	if q.parent == nil || !q.parent.ByPriority {
		return 0
	}
	return q.Priority
}

// allApps counts the unfinished apps of both kinds.
func (q *queue) allApps() int { return q.apps[state.Agents] + q.apps[state.NodeManagers] }
