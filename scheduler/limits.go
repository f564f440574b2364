package scheduler

import (
	"capstan/scheduler/resource"
)

var nothing resource.Vector

// roundLimit rounds a limit down to whole allocations. A limit that is all of
// the partition stays, so that a task may be as large as an oddly sized node.
func (s *Scheduler) roundLimit(p *partition, limit resource.Vector) resource.Vector {
	for i, step := range &s.calc.Step {
		if step > 1 && limit[i] != p.total[i] {
			limit[i] -= limit[i] % step
		}
	}
	return limit
}

// ceiling is the most that a queue may use, whatever its siblings do.
func (sh *share) ceiling(pass pass) *resource.Vector {
	if pass == borrowed {
		return &sh.partition.total
	}
	return &sh.maximum
}

// handDown returns a child's limit, given what its parent has spare. Unlike
// Hadoop it takes the minimum of each resource, as the check of a commit does.
func (s *Scheduler) handDown(child *share, pass pass, spare *resource.Vector) resource.Vector {
	limit := child.used
	limit.Accumulate(spare, 1)
	return s.roundLimit(child.partition, limit.Min(*child.ceiling(pass)))
}

// currentLimit is the most that a queue may use, given what the others use now.
func (s *Scheduler) currentLimit(sh *share) resource.Vector {
	if sh.parent == nil {
		return sh.maximum
	}
	spare := s.currentLimit(sh.parent).Sub(sh.parent.used)
	return s.handDown(sh, own, &spare)
}

// tradable returns the part of some reservations that may be given up for room elsewhere.
func (s *Scheduler) tradable(reserved *resource.Vector) *resource.Vector {
	if s.config.ContinueLooking {
		return reserved
	}
	return &nothing
}

// full reports whether a queue has reached a limit, even without the given reservations.
func (s *Scheduler) full(sh *share, limit, reserved *resource.Vector) bool {
	return s.compareWithout(sh.partition, &sh.used, s.tradable(reserved), limit) >= 0
}

// compareWithout ranks some usage, less what would be given up, against a limit.
func (s *Scheduler) compareWithout(p *partition, used, released, limit *resource.Vector) int {
	if !released.IsZero() {
		used = new(used.Sub(*released))
	}
	return s.calc.Compare(&p.fleet.total, used, limit)
}

// withinUserLimit reports whether a user may have another container, after
// giving something up. The new one is not counted, so it may exceed the limit.
func (s *Scheduler) withinUserLimit(h *holder, pass pass, released *resource.Vector) bool {
	limit := &h.leaf.userLimit[pass]
	if h.user.weight != 1 {
		limit = new(s.weighted(h.user, *limit))
	}
	return s.compareWithout(h.leaf.partition, &h.used, released, limit) <= 0
}

// weighted gives a user's own limit. The weight comes after the cap of user-limit-factor, and so can exceed it.
func (s *Scheduler) weighted(u *user, limit resource.Vector) resource.Vector {
	if u.weight == 1 {
		return limit
	}
	return s.calc.Down(limit.Scale(u.weight))
}

// userLimit is Hadoop's formula: an even split among the asking users, but no
// less than minimum-user-limit-percent and no more than user-limit-factor allows.
func (s *Scheduler) userLimit(leaf *share, pass pass) resource.Vector {
	weight := leaf.askers().weight
	if leaf.askers().users == 0 {
		weight = 1
	}
	return s.boundUserLimit(leaf, pass, leaf.askersUsed.Add(s.calc.Step).DivideUp(weight), s.currentCapacity(leaf))
}

// currentCapacity is what a leaf's users share: its guarantee, or once that is used a little more than they have.
func (s *Scheduler) currentCapacity(leaf *share) resource.Vector {
	calc, total := &s.calc, &leaf.partition.total
	guarantee, consumed := calc.Larger(total, leaf.guarantee, calc.Step), leaf.used
	if calc.Dominant {
		consumed = calc.ScaleUp(*total, float64(leaf.holdersPart)/partUnit)
	} else {
		consumed = calc.Up(consumed)
	}
	if calc.Compare(total, &consumed, &guarantee) < 0 {
		return guarantee
	}
	return consumed.Add(calc.Step)
}

func (s *Scheduler) boundUserLimit(leaf *share, pass pass, fair, current resource.Vector) resource.Vector {
	calc, q, total := &s.calc, leaf.queue, &leaf.partition.total
	least := current.Scale(float64(q.MinimumUserLimit)).DivideUp(100)
	return calc.Up(calc.Smaller(total, calc.Larger(total, fair, least), s.userCap(leaf, pass)))
}

// userCap is the most that user-limit-factor lets one user have.
func (s *Scheduler) userCap(leaf *share, pass pass) resource.Vector {
	if factor := leaf.queue.UserLimitFactor; pass == own && factor != -1 && !leaf.guarantee.IsZero() {
		return s.calc.Larger(&leaf.partition.total, leaf.guarantee, s.calc.Step).Scale(float64(factor))
	}
	return *leaf.ceiling(pass)
}

// masterLimit is how much of a leaf's share its masters may take.
func (s *Scheduler) masterLimit(leaf *share) resource.Vector {
	usable := leaf.guarantee
	if limit := s.currentLimit(leaf); leaf.partition.label == "" && s.calc.Fits(&usable, &limit) {
		usable = limit
	}
	return s.calc.ScaleUp(usable, float64(leaf.queue.MasterShare(leaf.partition.label)))
}

// masterLimits are the AM limits of one leaf's share, as they stand for one sweep.
type masterLimits struct {
	queue resource.Vector
	// users counts those who ask for containers, and those who have only pending apps.
	users int
}

func (s *Scheduler) masterLimitsOf(leaf *share) masterLimits {
	limits := masterLimits{queue: s.masterLimit(leaf), users: leaf.askers().users}
	for _, u := range leaf.queue.users {
		if u.kind == leaf.partition.kind && u.pendingApps > 0 && u.activeApps == 0 {
			limits.users++
		}
	}
	return limits
}

// userMasterLimit is how much one user's masters may take.
func (s *Scheduler) userMasterLimit(h *holder, limits masterLimits) resource.Vector {
	q, p := h.leaf.queue, h.leaf.partition
	factor := q.MasterShare(p.label)
	if q.UserLimitFactor != -1 {
		even := max(q.MinimumUserLimit/100, 1/float32(max(limits.users, 1)))
		factor = float32(factor*min(1, float32(even*float32(h.user.weight)))) * q.UserLimitFactor
	}
	return s.calc.Smaller(&p.fleet.total, limits.queue, s.calc.ScaleUp(h.leaf.guarantee, float64(factor)))
}

// masterObstacle returns the AM limit that a master of some size would exceed, if any.
func (s *Scheduler) masterObstacle(h *holder, size resource.Vector, limits masterLimits) Reason {
	inQueue, ofUser, userLimit := size.Add(h.leaf.mastersUsed), size.Add(h.mastersUsed), s.userMasterLimit(h, limits)
	switch {
	case h.leaf.mastersUsed.IsZero():
		// A queue's first master is let in whatever its size, or a small queue could run nothing.
		return NotWaiting
	case !s.calc.Fits(&inQueue, &limits.queue):
		return MasterLimit
	case !s.calc.Fits(&ofUser, &userLimit):
		return UserMasterLimit
	default:
		return NotWaiting
	}
}

// headroom advises a master how much more it could be given in its own partition.
func (s *Scheduler) headroom(a *app) resource.Vector {
	h := s.claimOf(a, a.Spec.GetMasterLabel()).holder
	leaf, p := h.leaf, h.leaf.partition
	queueLimit := leaf.maximum
	if p.label == "" {
		queueLimit = s.currentLimit(leaf)
	}
	room := s.calc.Down(s.weighted(h.user, s.userLimit(leaf, own)).Minus(h.used).Min(queueLimit.Minus(leaf.used)))
	return room.Min(p.total.Minus(p.shares[0].used))
}
