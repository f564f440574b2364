package scheduler

import (
	"capstan/scheduler/resource"
)

var nothing resource.Vector

// roundLimit rounds a limit down to whole allocations. A limit that is all of
// the partition stays, so that a task may be as large as an oddly sized node.
func (s *Scheduler) roundLimit(p *partition, limit *resource.Vector) {
	for i := range s.calc.Width() {
		if limit[i] != p.total[i] {
			limit[i] = s.calc.Floor(i, limit[i])
		}
	}
}

// ceiling is the most that a queue may use, whatever its siblings do.
func (sh *share) ceiling(pass pass) *resource.Vector {
	if pass == borrowed {
		return &sh.partition.total
	}
	return &sh.maximum
}

// handDown turns what a parent has spare into a child's limit. Unlike
// Hadoop it takes the minimum of each resource, as the check of a commit does.
func (s *Scheduler) handDown(child *share, pass pass, spare *resource.Vector) {
	ceiling := child.ceiling(pass)
	for i := range s.calc.Width() {
		spare[i] = min(spare[i]+child.used[i], ceiling[i])
	}
	s.roundLimit(child.partition, spare)
}

// currentLimit is the most that a queue may use, given what the others use now.
func (s *Scheduler) currentLimit(sh *share) resource.Vector {
	if sh.parent == nil {
		return sh.maximum
	}
	limit := s.currentLimit(sh.parent).Sub(sh.parent.used)
	s.handDown(sh, own, &limit)
	return limit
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
	if released != &nothing && !released.IsZero() {
		used = new(used.Sub(*released))
	}
	return s.calc.Compare(&p.fleet.total, used, limit)
}

// withinUserLimit reports whether a user may have another container, after
// giving something up. The new one is not counted, so it may exceed the limit.
func (s *Scheduler) withinUserLimit(h *holder, pass pass, released *resource.Vector) bool {
	limit := &h.leaf.userLimit[pass]
	if h.weighted {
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

func (s *Scheduler) userLimit(leaf *share, pass pass) (limit resource.Vector) {
	s.setUserLimit(&limit, leaf, pass)
	return limit
}

// setUserLimit is Hadoop's formula: an even split among the asking users, but no
// less than minimum-user-limit-percent and no more than user-limit-factor allows.
// It works in place, since it runs for every container.
func (s *Scheduler) setUserLimit(limit *resource.Vector, leaf *share, pass pass) {
	askers := leaf.askers()
	if askers.users == 0 {
		askers.weight = 1
	}
	for i := range s.calc.Width() {
		limit[i] = resource.DivideUp(leaf.askersUsed[i]+s.calc.Step[i], askers.weight)
	}
	var current resource.Vector
	s.setCurrentCapacity(&current, leaf)
	s.boundUserLimit(limit, leaf, pass, &current)
}

// setCurrentCapacity finds what a leaf's users share: its guarantee, or once that is used a little more than they have.
func (s *Scheduler) setCurrentCapacity(current *resource.Vector, leaf *share) {
	calc, total := &s.calc, &leaf.partition.total
	if calc.Dominant {
		calc.SetScaledUp(current, total, float64(leaf.holdersPart)/partUnit)
	} else {
		calc.SetUp(current, &leaf.used)
	}
	if calc.Compare(total, current, &leaf.floor) < 0 {
		*current = leaf.floor
	} else {
		current.Accumulate(&calc.Step, 1)
	}
}

// boundUserLimit turns an even split into the limit.
func (s *Scheduler) boundUserLimit(fair *resource.Vector, leaf *share, pass pass, current *resource.Vector) {
	calc, total, most := &s.calc, &leaf.partition.total, &leaf.userCap
	if pass == borrowed {
		most = total
	}
	var least resource.Vector
	for i := range calc.Width() {
		least[i] = resource.DivideUp(resource.Scale(current[i], float64(leaf.queue.MinimumUserLimit)), 100)
	}
	calc.SetUp(fair, calc.Smaller(total, calc.Larger(total, fair, &least), most))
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
	return *s.calc.Smaller(&p.fleet.total, &limits.queue, new(s.calc.ScaleUp(h.leaf.guarantee, float64(factor))))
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
