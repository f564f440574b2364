package scheduler

import (
	"math"
	"slices"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// app is an app that has not ended, or whose containers are still stopping.
type app struct {
	*state.App
	queue  *queue
	user   *user
	claims []*claim
	// heard is when its master last called.
	heard int64
	// clocks is keyed by the number of an outstanding ask.
	clocks map[uint32]askClock

	// The index counts the app as these say.
	unfinished, asking bool
	phase              state.Phase
	// rank orders the apps of a fair queue, and is zero in a FIFO one.
	rank float64

	// reopened says that an ask may now fit on nodes where nothing did.
	reopened bool
	stale    bool
	drain    uint64
}

func (a *app) before(other *app) bool { return a.Number < other.Number }

// askClock holds the waits that YARN counts in node visits. A zero means the takeover.
type askClock struct {
	// reserved is when the ask last made or lost a reservation.
	reserved int64
	// missing is since when it has found no unlabelled node.
	missing int64
}

// user is one user in one leaf queue.
type user struct {
	name string
	// apps counts those that have not ended, and tracked those in the index.
	apps, tracked                       int
	pendingApps, activeApps, askingApps int
	holders                             []*holder
}

// holder is one user in one leaf's share.
type holder struct {
	user *user
	leaf *share
	// used includes reserved.
	used, reserved resource.Vector
	mastersUsed    resource.Vector
	// weight is the user's dominant share of the partition, in fixed point so that sums do not drift.
	weight int64
	// asking counts the user's listed claims.
	asking [passes]int
}

const weightUnit = 1 << 48

// claim is one app in one leaf's share.
type claim struct {
	app    *app
	holder *holder
	// used includes reserved.
	used, reserved resource.Vector
	pending        int64
	listed         [passes]bool
	// rank and number repeat the app's, so that ordering follows no pointer.
	rank   float64
	number uint32
}

func (c *claim) before(other *claim) bool {
	if c.rank != other.rank {
		return c.rank < other.rank
	}
	return c.number < other.number
}

func (s *Scheduler) trackApp(a *state.App) *app {
	q, name := s.queues[a.Spec.GetQueue()], a.Spec.GetUser()
	if q.users[name] == nil {
		q.users[name] = &user{name: name}
	}
	view := &app{App: a, queue: q, user: q.users[name], heard: s.now}
	view.user.tracked++
	s.apps[a.Number] = view
	s.touchApp(view)
	return view
}

func (s *Scheduler) touchApp(a *app) {
	mark(&s.staleApps, a, &a.stale)
	if a.drain != s.drains {
		a.drain, s.output.Changed = s.drains, append(s.output.Changed, a.Number)
	}
}

func (a *app) claimIn(label string) *claim {
	for _, c := range a.claims {
		if c.holder.leaf.partition.label == label {
			return c
		}
	}
	return nil
}

func (s *Scheduler) claimOf(a *app, label string) *claim {
	c := a.claimIn(label)
	if c == nil {
		c = &claim{app: a, holder: a.user.holderOf(s.shareOf(a.queue, s.partitionOf(label))), number: a.Number}
		a.claims = append(a.claims, c)
	}
	return c
}

func (u *user) holderOf(leaf *share) *holder {
	for _, h := range u.holders {
		if h.leaf == leaf {
			return h
		}
	}
	h := &holder{user: u, leaf: leaf}
	u.holders, leaf.holders = append(u.holders, h), append(leaf.holders, h)
	return h
}

// refreshApp carries whatever has changed about an app into the totals and orders above it.
func (s *Scheduler) refreshApp(a *app) {
	a.stale = false
	s.countApp(a)
	var allocated, demand int64
	for i := range a.Usage {
		s.charge(s.claimOf(a, a.Usage[i].Label), &a.Usage[i])
		allocated += a.Usage[i].Allocated[resource.Memory]
	}
	for _, c := range a.claims {
		c.setPending(0)
	}
	var unlabelled bool
	if a.asking {
		for _, ask := range a.Outstanding {
			c := s.claimOf(a, ask.Label)
			c.setPending(c.pending + int64(ask.Count))
			demand = min(demand+min(ask.Size[resource.Memory], math.MaxInt32)*int64(ask.Count), resource.Unlimited)
			unlabelled = unlabelled || ask.Label == ""
		}
	}
	if unlabelled {
		for _, p := range s.lenders {
			s.claimOf(a, p.label)
		}
	}
	if a.rank = 0; a.queue.Fair && allocated > 0 {
		if a.rank = float64(allocated); a.queue.SizeBasedWeight {
			a.rank /= math.Log2(float64(1 + allocated + demand))
		}
	}
	for _, c := range a.claims {
		s.listClaim(c, [passes]bool{own: c.pending > 0, borrowed: unlabelled && c.holder.leaf.partition.lends})
	}
	if a.reopened = false; a.Settled() {
		s.retire(a)
	}
}

// countApp keeps the numbers of apps by phase, and of asking users.
func (s *Scheduler) countApp(a *app) {
	q, u := a.queue, a.user
	if step := toggle(&a.unfinished, !a.Ended()); step != 0 {
		s.unfinished, q.apps, u.apps = s.unfinished+step, q.apps+step, u.apps+step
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
	q.askingUsers += step
	for _, h := range u.holders {
		h.leaf.askersUsed.Accumulate(&h.used, int64(step))
	}
	for _, leaf := range q.shares {
		s.touchLeaf(leaf)
	}
}

func (s *Scheduler) countPhase(a *app, step int) {
	switch a.phase {
	case state.Pending:
		a.user.pendingApps += step
		if step > 0 {
			a.queue.waiting.insert(a)
		} else {
			a.queue.waiting.remove(a)
		}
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
	used, reserved := usage.Allocated, usage.Reserved
	used.Accumulate(&reserved, 1)
	if used == c.used && reserved == c.reserved {
		return
	}
	h, reserving := c.holder, reserved != c.reserved
	moreUsed, moreReserved := used.Sub(c.used), reserved.Sub(c.reserved)
	c.used, c.reserved = used, reserved
	h.used.Accumulate(&moreUsed, 1)
	h.reserved.Accumulate(&moreReserved, 1)
	s.reweigh(h)
	if h.user.askingApps > 0 {
		h.leaf.askersUsed.Accumulate(&moreUsed, 1)
	}
	for sh := h.leaf; sh != nil; sh = sh.parent {
		if sh.used.Accumulate(&moreUsed, 1); reserving {
			sh.reserved.Accumulate(&moreReserved, 1)
		}
	}
}

func (s *Scheduler) reweigh(h *holder) {
	// Usage far above the partition's size means only that the partition has shrunk.
	weight := int64(min(s.calc.Share(&h.leaf.partition.total, &h.used), 2) * weightUnit)
	h.leaf.holdersWeight += weight - h.weight
	h.weight = weight
}

func (c *claim) setPending(pending int64) {
	for sh := c.holder.leaf; sh != nil; sh = sh.parent {
		sh.pending += pending - c.pending
	}
	c.pending = pending
}

// listClaim ranks a claim anew in its leaf, for each pass in which it wants something.
func (s *Scheduler) listClaim(c *claim, wants [passes]bool) {
	leaf := c.holder.leaf
	s.touchLeaf(leaf)
	if c.app.reopened {
		leaf.partition.opened = s.nextVersion()
	}
	if c.listed == wants && c.rank == c.app.rank {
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
		if c.holder.asking[pass] += step; step > 0 {
			leaf.partition.opened = s.nextVersion()
		}
		if wanted {
			leaf.claims[pass].insert(c)
		}
	}
}

// retire moves a settled app from the index to the history.
func (s *Scheduler) retire(a *app) {
	delete(s.apps, a.Number)
	if a.user.tracked--; a.user.tracked == 0 {
		delete(a.queue.users, a.user.name)
		for _, h := range a.user.holders {
			at := slices.Index(h.leaf.holders, h)
			h.leaf.holders = slices.Delete(h.leaf.holders, at, at+1)
		}
	}
	s.history.add(a.App)
	s.trimHistory()
}
