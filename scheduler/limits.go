package scheduler

import (
	"capstan/scheduler/resource"
)

var nothing resource.Vector

// roundLimit rounds a limit down to whole allocations. A limit that is all of
// the partition stays, so that a task may be as large as an oddly sized node.
func (s *Scheduler) roundLimit(p *partition, limit resource.Vector) resource.Vector {
	for i, step := range s.calc.Step {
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
	used := sh.used
	used.Accumulate(s.tradable(reserved), -1)
	return s.calc.Compare(&sh.partition.total, &used, limit) >= 0
}

// withinUserLimit reports whether a user may have another container, after
// giving something up. The new one is not counted, so it may exceed the limit.
func (s *Scheduler) withinUserLimit(h *holder, pass pass, released *resource.Vector) bool {
	used := h.used
	used.Accumulate(released, -1)
	return s.calc.Compare(&h.leaf.partition.total, &used, &h.leaf.userLimit[pass]) <= 0
}

// userLimit is Hadoop's formula: an even split among the asking users, but no
// less than minimum-user-limit-percent and no more than user-limit-factor allows.
func (s *Scheduler) userLimit(leaf *share, pass pass) resource.Vector {
	calc, q, total := &s.calc, leaf.queue, &leaf.partition.total
	guarantee := calc.Larger(total, leaf.guarantee, calc.Step)

	consumed := calc.Up(leaf.used)
	if calc.Dominant {
		consumed = calc.ScaleUp(*total, float64(leaf.holdersWeight)/weightUnit)
	}
	current := guarantee
	if calc.Compare(total, &consumed, &guarantee) >= 0 {
		current = consumed.Add(calc.Step)
	}
	fair := leaf.askersUsed.Add(calc.Step).DivideUp(int64(max(q.askingUsers, 1)))
	least := current.Scale(float64(q.MinimumUserLimit)).DivideUp(100)

	most := *leaf.ceiling(pass)
	if pass == own && q.UserLimitFactor != -1 && !leaf.guarantee.IsZero() {
		most = guarantee.Scale(float64(q.UserLimitFactor))
	}
	return calc.Up(calc.Smaller(total, calc.Larger(total, fair, least), most))
}

// masterLimit is how much of a leaf's share its masters may take.
func (s *Scheduler) masterLimit(leaf *share) resource.Vector {
	usable := leaf.guarantee
	if limit := s.currentLimit(leaf); leaf.partition.label == "" && s.calc.Fits(&usable, &limit) {
		usable = limit
	}
	return s.calc.ScaleUp(usable, float64(leaf.settings.Masters))
}

// userMasterLimit is how much of queueLimit one user's masters may take.
func (s *Scheduler) userMasterLimit(leaf *share, queueLimit resource.Vector) resource.Vector {
	q, factor := leaf.queue, leaf.settings.Masters
	if q.UserLimitFactor != -1 {
		users := q.askingUsers
		for _, u := range q.users {
			if u.pendingApps > 0 && u.activeApps == 0 {
				users++
			}
		}
		factor = factor * min(1, max(q.MinimumUserLimit/100, 1/float32(max(users, 1)))) * q.UserLimitFactor
	}
	return s.calc.Smaller(&leaf.partition.total, queueLimit, s.calc.ScaleUp(leaf.guarantee, float64(factor)))
}

// headroom advises a master how much more it could be given in its own partition.
func (s *Scheduler) headroom(a *app) resource.Vector {
	h := s.claimOf(a, a.Spec.GetMasterLabel()).holder
	leaf, p := h.leaf, h.leaf.partition
	queueLimit := leaf.maximum
	if p.label == "" {
		queueLimit = s.currentLimit(leaf)
	}
	room := s.calc.Down(s.userLimit(leaf, own).Minus(h.used).Min(queueLimit.Minus(leaf.used)))
	return room.Min(p.total.Minus(p.shares[0].used))
}
