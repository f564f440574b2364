package scheduler

import (
	"cmp"
	"math"
	"slices"

	"capstan/scheduler/resource"
)

// dealt is one app as preemption within its leaf sees it.
type dealt struct {
	*claim
	// has leaves out reservations, stopping containers and the master's own.
	has, ideal resource.Vector
}

// withinQueue deals a leaf's usage out again, by priority and within each user's
// limit, and makes a plan in which apps above their deal give to those below.
func (r *round) withinQueue(v *survey, leaf *standing, books *books) *plan {
	settings := r.config.Preemption.IntraQueue
	apps, limits := r.deal(v, leaf, books)
	pl := books.newPlan(v)
	pl.within, pl.userLimits = leaf.share, limits

	allowance := leaf.guarantee.Scale(settings.Limit).Minus(books.taken[leaf.share])
	users := map[*holder]*donor{}
	urgent := int32(math.MinInt32)
	for _, c := range leaf.claims[own] {
		urgent = max(urgent, c.app.priority)
	}
	for _, a := range slices.Backward(apps) {
		if leaf.queue.Fair && a.app.priority >= urgent && !v.above(books.usedBy[a.holder], limits[a.holder]) {
			continue
		}
		d := &donor{spare: a.has.Sub(a.ideal)}
		if d.take = d.spare; !settings.PriorityFirst {
			if users[a.holder] == nil {
				users[a.holder] = &donor{spare: books.usedBy[a.holder].Sub(limits[a.holder])}
			}
			d.take, d.user = d.take.Minus(r.calc.Step), users[a.holder]
		}
		if d.take = v.smaller(d.take.Max(nothing), allowance); v.above(d.take, nothing) {
			allowance = allowance.Minus(d.take)
			pl.addDonor(d, []*app{a.app})
		}
	}
	if len(pl.givers) == 0 {
		return pl
	}
	for _, a := range apps {
		if has := a.has.Add(books.held[a.claim]); a.listed[own] && v.above(a.ideal, has) {
			pl.addTaker(&taker{leaf: leaf, has: has, limit: a.ideal}, []*claim{a.claim})
		}
	}
	return pl
}

// deal returns the leaf's apps in the order of the deal, and the limit that each user would have if all of them asked.
func (r *round) deal(v *survey, leaf *standing, books *books) ([]*dealt, map[*holder]resource.Vector) {
	var weights float64
	for _, u := range leaf.queue.users {
		if u.kind == leaf.partition.kind {
			weights += u.weight
		}
	}
	var current resource.Vector
	r.setCurrentCapacity(&current, leaf.share)
	limit := current.DivideUp(weights)
	r.boundUserLimit(&limit, leaf.share, own, &current)

	var apps []*dealt
	limits, left := map[*holder]resource.Vector{}, map[*holder]resource.Vector{}
	pool := leaf.holds.Sub(books.taken[leaf.share])
	for _, a := range leaf.appsByRank() {
		c := a.claimIn(leaf.partition.label)
		if c == nil {
			continue
		}
		if _, seen := limits[c.holder]; !seen {
			limits[c.holder] = r.weighted(a.user, limit)
			left[c.holder] = limits[c.holder]
		}
		var master resource.Vector
		if a.MasterContainer != 0 && a.Spec.GetMasterLabel() == leaf.partition.label {
			master = resource.FromList(a.Spec.GetMasterSize())
		}
		pool, left[c.holder] = pool.Minus(master), left[c.holder].Minus(master)
		apps = append(apps, &dealt{claim: c, has: c.used.Sub(c.reserved).Sub(c.leaving).Minus(master).Minus(books.takenFrom[a])})
	}
	byUsage := leaf.queue.Fair && !r.config.Preemption.IntraQueue.PriorityFirst
	slices.SortStableFunc(apps, func(a, b *dealt) int {
		if !byUsage {
			return cmp.Or(cmp.Compare(b.app.priority, a.app.priority), cmp.Compare(a.number, b.number))
		}
		return r.calc.Compare(&leaf.partition.total, &a.holder.used, &b.holder.used)
	})
	for _, a := range apps {
		a.ideal = v.smaller(v.smaller(a.has.Add(pendingOf(a.claim)), left[a.holder]), pool)
		pool, left[a.holder] = pool.Minus(a.ideal), left[a.holder].Minus(a.ideal)
	}
	return apps, limits
}
