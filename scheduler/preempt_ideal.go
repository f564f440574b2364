package scheduler

import (
	"cmp"
	"math"
	"slices"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// standing is one share as a round of preemption sees it. Containers that are stopping count as gone.
type standing struct {
	*share
	children []*standing
	// holds includes reservations.
	holds resource.Vector
	// wants is the demand that user limits allow, and unreserved the part of it without a reservation.
	wants, unreserved resource.Vector
	// Of what it holds above its guarantee, takeable may be preempted and untouchable may not.
	takeable, untouchable resource.Vector

	ideal resource.Vector
	// bonus is a leaf's part of what its parent's ideal has beyond the guarantees below it.
	bonus resource.Vector
	// userLimit is what a user's limit will have grown to when the leaf, and each queue above, has its guarantee.
	userLimit resource.Vector
	// floor is what preemption leaves it, and excess what this round may take above that, before damping.
	floor, excess resource.Vector
}

// survey is Hadoop's division of a partition into each queue's ideal share.
type survey struct {
	*Scheduler
	partition *partition
	// calc ranks amounts, and exact rounds to single units.
	calc, exact resource.Calculator
	// balance lets a leaf's ideal grow past its guarantee.
	balance bool
	budget  resource.Vector
	// leaves is in the order of the configuration.
	leaves []*standing
}

func (s *Scheduler) surveyOf(p *partition, balance bool, budget resource.Vector) *survey {
	v := &survey{Scheduler: s, partition: p, calc: s.calc, exact: resource.Calculator{Dominant: s.calc.Dominant}, balance: balance, budget: budget}
	shares := slices.SortedFunc(slices.Values(p.shares), func(a, b *share) int { return cmp.Compare(a.queue.position, b.queue.position) })
	byShare := make(map[*share]*standing, len(shares))
	for _, sh := range shares {
		st := &standing{share: sh}
		if byShare[sh] = st; sh.parent != nil {
			byShare[sh.parent].children = append(byShare[sh.parent].children, st)
		}
		if sh.queue.Leaf() {
			v.leaves = append(v.leaves, st)
		}
	}
	root := byShare[shares[0]]
	v.measure(root)
	root.ideal = p.total
	v.divideBelow(root)
	return v
}

func (v *survey) above(a, b resource.Vector) bool {
	return v.calc.Compare(&v.partition.total, &a, &b) > 0
}

func (v *survey) smaller(a, b resource.Vector) resource.Vector {
	return *v.calc.Smaller(&v.partition.total, &a, &b)
}

func (v *survey) larger(a, b resource.Vector) resource.Vector {
	return *v.calc.Larger(&v.partition.total, &a, &b)
}

// measure fills in usage and demand, from the leaves up.
func (v *survey) measure(st *standing) {
	var takeableBelow resource.Vector
	if st.queue.Leaf() {
		st.holds = st.used.Sub(st.leaving)
		v.measureDemand(st)
	}
	for _, child := range st.children {
		v.measure(child)
		st.holds, st.wants, st.unreserved = st.holds.Add(child.holds), st.wants.Add(child.wants), st.unreserved.Add(child.unreserved)
		takeableBelow = takeableBelow.Add(child.takeable)
	}
	switch extra := st.holds.Minus(st.guarantee); {
	case !st.queue.Leaf():
		st.takeable = extra.Min(takeableBelow)
		st.untouchable = extra.Sub(st.takeable)
	case st.queue.NoPreemption:
		st.untouchable = extra
	default:
		st.takeable = extra
	}
}

// measureDemand clips each user's demand to their limit, so that a user at the limit causes no
// preemption. Hadoop takes the limit of now, which grows with usage, and so can gain one container a grace period.
func (v *survey) measureDemand(leaf *standing) {
	if !leaf.accessible || len(leaf.claims[own]) == 0 {
		return
	}
	due := v.calc.Step
	for sh := leaf.share; sh.parent != nil; sh = sh.parent {
		due = due.Max(sh.guarantee.Sub(sh.used))
	}
	var current resource.Vector
	v.setCurrentCapacity(&current, leaf.share)
	leaf.userLimit = leaf.askersUsed.Add(due).DivideUp(leaf.askers().weight)
	v.boundUserLimit(&leaf.userLimit, leaf.share, own, new(current.Max(leaf.used.Add(due))))
	type demand struct{ all, unreserved resource.Vector }
	byHolder := map[*holder]demand{}
	for _, c := range leaf.claims[own] {
		pending, sum := pendingOf(c), byHolder[c.holder]
		byHolder[c.holder] = demand{sum.all.Add(pending), sum.unreserved.Add(pending.Minus(c.reserved))}
	}
	for h, sum := range byHolder {
		limit := v.weighted(h.user, leaf.userLimit)
		headroom := limit.Minus(h.used)
		if v.above(limit, h.used) {
			// The limit may be far off only in a resource that the user does not ask for.
			headroom = headroom.Max(v.calc.Step)
		}
		leaf.wants, leaf.unreserved = leaf.wants.Add(sum.all.Min(headroom)), leaf.unreserved.Add(sum.unreserved.Min(headroom))
	}
}

// asksOf lists a claim's outstanding asks for its own partition.
func asksOf(c *claim) []*state.Ask {
	label := c.holder.leaf.partition.label
	return slices.DeleteFunc(slices.Clone(c.app.Outstanding), func(ask *state.Ask) bool { return ask.Label != label || !c.listed[own] })
}

// pendingOf adds up a claim's asks, up to the size of the partition.
func pendingOf(c *claim) (pending resource.Vector) {
	for _, ask := range asksOf(c) {
		pending = pending.Add(ask.Size.Scale(float64(ask.Count))).Min(c.holder.leaf.partition.total)
	}
	return pending
}

// divideBelow hands a parent's ideal to its children, and finds each one's excess.
func (v *survey) divideBelow(parent *standing) {
	left := v.fillBoth(parent.children, parent.ideal, v.balance)
	if parent.parent != nil && !v.balance && v.above(left, nothing) && v.above(parent.ideal, parent.holds) {
		// Hadoop caps only leaves at their guarantees, so a parent can gain more than its leaves may claim.
		v.grantBonus(parent)
	}
	var needed resource.Vector
	for _, st := range parent.children {
		needed = needed.Add(st.holds.Minus(st.ideal))
	}
	scale := 1.0
	if total := &v.partition.total; v.above(needed, v.budget) {
		scale = float64(float32(v.calc.Share(total, &v.budget) / v.calc.Share(total, &needed)))
	}
	for _, st := range parent.children {
		if st.floor = v.larger(v.smaller(st.holds.Add(st.wants), st.guarantee), st.ideal); v.above(st.holds, st.floor) {
			st.excess = st.holds.Minus(st.floor).Scale(scale)
		}
		v.divideBelow(st)
	}
}

func (v *survey) grantBonus(parent *standing) {
	uncapped := make([]*standing, len(parent.children))
	for i, st := range parent.children {
		uncapped[i] = new(*st)
	}
	v.fillBoth(uncapped, parent.ideal, true)
	for i, st := range parent.children {
		st.bonus = uncapped[i].ideal.Minus(st.ideal.Min(st.guarantee))
	}
}

// fillBoth serves the queues that have a guarantee, and then the others.
func (v *survey) fillBoth(group []*standing, left resource.Vector, uncapped bool) resource.Vector {
	guaranteed := func(st *standing) bool { return v.above(st.guarantee, nothing) }
	left = v.fill(slices.DeleteFunc(slices.Clone(group), func(st *standing) bool { return !guaranteed(st) }), left, uncapped)
	if v.above(left, nothing) {
		left = v.fill(slices.DeleteFunc(slices.Clone(group), guaranteed), left, uncapped)
	}
	return left
}

// fill starts each queue at what it may keep, and then offers the rest to the
// neediest in proportion to their guarantees, again and again. It returns what nobody took.
func (v *survey) fill(group []*standing, left resource.Vector, uncapped bool) resource.Vector {
	var needy []*standing
	var guarantees resource.Vector
	for _, st := range group {
		if st.ideal = st.holds; v.above(st.holds, st.guarantee) {
			st.ideal = st.holds.Min(st.guarantee).Add(st.untouchable)
		}
		if left = left.Minus(st.ideal); v.above(st.holds.Add(st.wants), st.ideal) {
			needy, guarantees = append(needy, st), guarantees.Add(st.guarantee)
		}
	}
	slices.SortStableFunc(needy, v.compareNeed)
	for len(needy) > 0 && v.above(left, nothing) {
		equal := 1
		for equal < len(needy) && v.compareNeed(needy[0], needy[equal]) == 0 {
			equal++
		}
		neediest, offered, among, count := slices.Clone(needy[:equal]), left, guarantees, len(needy)
		needy = needy[equal:]
		for _, st := range neediest {
			accepted := v.accepts(st, v.portion(offered, st.guarantee, among, count).Min(left), uncapped)
			if st.ideal, left = st.ideal.Add(accepted), left.Sub(accepted); v.above(accepted, nothing) {
				at, _ := slices.BinarySearchFunc(needy, st, v.compareNeed)
				needy = slices.Insert(needy, at, st)
			} else {
				guarantees = guarantees.Sub(st.guarantee)
			}
		}
	}
	return left
}

func (v *survey) compareNeed(a, b *standing) int {
	served := func(st *standing) float32 {
		if whole := v.calc.Share(&v.partition.total, &st.guarantee); whole > 0 {
			return float32(v.calc.Share(&v.partition.total, &st.ideal) / whole)
		}
		return math.MaxInt32
	}
	first, second := served(a), served(b)
	if (first < 1) == (second < 1) {
		return cmp.Or(cmp.Compare(b.queue.rankedPriority(), a.queue.rankedPriority()), cmp.Compare(first, second))
	}
	return cmp.Compare(first, second)
}

// portion is one queue's part of an amount: by guarantee, or evenly where there is none.
func (v *survey) portion(amount, guarantee, among resource.Vector, queues int) (part resource.Vector) {
	for i := range amount {
		fraction := 1 / float32(queues)
		if among[i] > 0 {
			fraction = float32(guarantee[i]) / float32(among[i])
		}
		part[i] = v.exact.ScaleUp(resource.Vector{amount[i]}, float64(fraction))[0]
	}
	return part
}

// accepts returns how much of an offer a queue can use. A capped leaf does not grow past its guarantee.
func (v *survey) accepts(st *standing, offer resource.Vector, uncapped bool) resource.Vector {
	accepted := v.smaller(offer, st.holds.Add(st.unreserved).Sub(st.ideal)).Min(st.maximum.Minus(st.ideal))
	if st.queue.Leaf() && !uncapped {
		accepted = v.smaller(accepted, v.larger(st.holds, st.guarantee).Minus(st.ideal))
	}
	return accepted.Max(nothing).Min(offer)
}
