package scheduler

import (
	"math"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

func (s *Scheduler) refreshApp(a *app) {
	a.stale = false
	if s.recount(a); a.Settled() {
		s.untrack(a)
		s.history[a.Kind()].add(a.App)
		s.trimHistory()
	}
}

// recount carries whatever has changed about an app into the totals and orders above it.
func (s *Scheduler) recount(a *app) {
	s.countApp(a)
	var allocated, demand int64
	for i := range a.Usage {
		s.charge(s.claimOf(a, a.Usage[i].Label), &a.Usage[i])
		allocated += a.Usage[i].Allocated[resource.Memory]
	}
	for _, c := range a.claims {
		c.wanted, c.onlySize = 0, nil
	}
	var unlabelled bool
	if a.asking {
		for _, ask := range a.Outstanding {
			c := s.claimOf(a, ask.Label)
			if c.wanted += int64(ask.Count); len(a.Outstanding) == 1 {
				c.onlySize = &ask.Size
			}
			demand = min(demand+min(ask.Size[resource.Memory], math.MaxInt32)*int64(ask.Count), resource.Unlimited)
			unlabelled = unlabelled || ask.Label == ""
		}
	}
	if unlabelled {
		for _, p := range s.fleets[a.user.kind].lenders {
			s.claimOf(a, p.label)
		}
	}
	switch {
	case !a.queue.Fair:
		a.rank = -float64(a.priority)
	case a.queue.SizeBasedWeight && allocated > 0:
		a.rank = float64(allocated) / math.Log2(float64(1+allocated+demand))
	default:
		a.rank = float64(allocated)
	}
	for _, c := range a.claims {
		c.countPending()
		s.listClaim(c, [passes]bool{own: c.pending > 0, borrowed: unlabelled && c.holder.leaf.partition.lends})
	}
	a.reopened = false
}

// countApp keeps the numbers of apps by phase, and of asking users.
func (s *Scheduler) countApp(a *app) {
	q, u := a.queue, a.user
	if step := toggle(&a.unfinished, !a.Ended()); step != 0 {
		s.unfinished[u.kind] += step
		for above := q; above != nil; above = above.parent {
			above.apps[u.kind] += step
		}
	}
	if a.phase != a.Phase {
		s.countPhase(a, -1)
		a.phase = a.Phase
		s.countPhase(a, 1)
		s.requestSweep(q)
	}
	step := toggle(&a.asking, a.Phase == state.Active && len(a.Outstanding) > 0)
	if u.askingApps += step; step == 0 || u.askingApps != max(step, 0) {
		return
	}
	q.askers[u.kind].users += step
	q.askers[u.kind].weight += float64(step) * u.weight
	for _, h := range u.holders {
		h.leaf.askersUsed.Accumulate(&h.used, int64(step))
	}
	for _, leaf := range q.shares {
		s.touchLeaf(leaf)
	}
}

func (s *Scheduler) countPhase(a *app, step int) {
	if a.phase == state.Pending || a.phase == state.Active {
		for q := a.queue; q != nil; q = q.parent {
			q.runnable[a.user.kind] += step
		}
		if s.runnable[a.user.userKey] += step; s.runnable[a.user.userKey] == 0 {
			delete(s.runnable, a.user.userKey)
		}
	}
	s.unparkDue = len(s.parked) > 0 || a.phase == state.Parked
	switch a.phase {
	case state.Parked:
		s.parked.set(a, step > 0)
	case state.Pending:
		a.user.pendingApps += step
		a.queue.waiting.set(a, step > 0)
	case state.Active:
		a.user.activeApps += step
		a.queue.activeApps += step
		if size := resource.FromList(a.Spec.GetMasterSize()); !size.IsZero() {
			h := s.claimOf(a, a.Spec.GetMasterLabel()).holder
			h.mastersUsed.Accumulate(&size, int64(step))
			h.leaf.mastersUsed.Accumulate(&size, int64(step))
		}
	default:
	}
}

// toggle sets a flag, and returns 1 if that raised it and -1 if that lowered it.
func toggle(flag *bool, value bool) int {
	if *flag == value {
		return 0
	}
	if *flag = value; value {
		return 1
	}
	return -1
}

func (s *Scheduler) charge(c *claim, usage *state.Usage) {
	h, used := c.holder, &usage.Allocated
	if unusual := !usage.Reserved.IsZero() || !usage.Leaving.IsZero(); unusual || c.unusual {
		c.unusual, used = unusual, new(used.Add(usage.Reserved))
		h.leaf.spread(&c.reserved, &usage.Reserved, &h.reserved, func(sh *share) *resource.Vector { return &sh.reserved })
		h.leaf.spread(&c.leaving, &usage.Leaving, &h.leaving, func(sh *share) *resource.Vector { return &sh.leaving })
	}
	var more resource.Vector
	if more.SetDifference(used, &c.used); more.IsZero() {
		return
	}
	c.used.Accumulate(&more, 1)
	h.used.Accumulate(&more, 1)
	if h.user.askingApps > 0 {
		h.leaf.askersUsed.Accumulate(&more, 1)
	}
	for sh := h.leaf; sh != nil; sh = sh.parent {
		sh.used.Accumulate(&more, 1)
	}
	s.reweigh(h)
}

// spread sets one of a claim's amounts, and carries the difference into its holder's and every queue's total.
func (sh *share) spread(counted, actual, ofHolder *resource.Vector, totalOf func(*share) *resource.Vector) {
	more := actual.Sub(*counted)
	*counted = *actual
	for ofHolder.Accumulate(&more, 1); sh != nil; sh = sh.parent {
		totalOf(sh).Accumulate(&more, 1)
	}
}

func (s *Scheduler) reweigh(h *holder) {
	// Usage far above the partition's size means only that the partition has shrunk.
	part := int64(min(s.calc.Share(&h.leaf.partition.total, &h.used), 2) * partUnit)
	h.leaf.holdersPart += part - h.part
	h.part = part
}

func (c *claim) countPending() {
	for sh := c.holder.leaf; sh != nil && c.wanted != c.pending; sh = sh.parent {
		sh.pending += c.wanted - c.pending
	}
	c.pending = c.wanted
}

// listClaim ranks a claim anew in its leaf, for each pass in which it wants something.
func (s *Scheduler) listClaim(c *claim, wants [passes]bool) {
	leaf := c.holder.leaf
	leaf.latest = c.holder
	s.touchLeaf(leaf)
	if c.app.reopened {
		leaf.partition.opened = s.nextVersion()
	}
	if c.listed == wants && c.rank == c.app.rank {
		return
	}
	if c.listed == wants && wants == onlyOwn {
		at, risen := leaf.claims[own].find(c), c.app.rank > c.rank
		c.rank = c.app.rank
		leaf.claims[own].move(at, risen)
		return
	}
	for pass, listed := range c.listed {
		if listed {
			leaf.claims[pass].remove(c)
		}
	}
	c.rank = c.app.rank
	for pass, wanted := range wants {
		step := toggle(&c.listed[pass], wanted)
		if c.holder.asking[pass] += int32(step); step > 0 {
			leaf.partition.opened = s.nextVersion()
		}
		if wanted {
			leaf.claims[pass].insert(c)
		}
	}
}
