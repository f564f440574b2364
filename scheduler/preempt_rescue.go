package scheduler

import "capstan/scheduler/resource"

// rescue takes back guarantees that ideal shares leave unmet. Hadoop's formulas
// count all free room as a waiting queue's, though it may be in pieces too small
// for any container, or lack a resource that the calculator does not see.
type rescue struct {
	*survey
	// due is what each leaf below its guarantee should have after this round.
	due map[*standing]resource.Vector
}

// rescues notes what is due before other plans book their seats, so that all of them together keep to the damping.
func (r *round) rescues(v *survey, books *books) []rescue {
	rescues := []rescue{{survey: v}}
	if !v.calc.Dominant {
		byAllResources := *v
		byAllResources.calc.Dominant = true
		rescues = append(rescues, rescue{survey: &byAllResources})
	}
	for i, rescue := range rescues {
		rescues[i].due = map[*standing]resource.Vector{}
		for _, leaf := range v.leaves {
			if has := books.allocatedIn(leaf.share); rescue.above(leaf.guarantee, has) && rescue.above(leaf.wants, nothing) {
				rescues[i].due[leaf] = has.Add(v.exact.ScaleUp(leaf.guarantee.Minus(has).Min(leaf.wants), r.config.Preemption.Damping))
			}
		}
	}
	return rescues
}

func (r rescue) plan(books *books) *plan {
	pl := books.newPlan(r.survey)
	pl.rescue = true
	for _, leaf := range r.leaves {
		if due, has := r.due[leaf], books.allocatedIn(leaf.share); r.above(due, has) && !books.served[leaf.share] {
			pl.addTaker(&taker{leaf: leaf, has: has, limit: r.smaller(due, leaf.guarantee)}, leaf.claims[own])
		}
	}
	for _, leaf := range r.leaves {
		if len(pl.takers) > 0 && r.beyondDeadZone(&r.calc, leaf.share) && !leaf.queue.NoPreemption {
			books.overGuarantee[leaf.share] = true
			spare := leaf.holds.Sub(leaf.reserved).Sub(leaf.guarantee).Sub(books.taken[leaf.share])
			pl.addDonor(&donor{take: spare.Max(nothing), spare: spare}, leaf.appsByRank())
		}
	}
	return pl
}

// beyondCalculator reports whether the plan counts resources that the configured calculator does not.
func (pl *plan) beyondCalculator() bool { return pl.survey.calc != pl.calc }

// owes reports whether, below their common ancestor, each queue of the victim is above its guarantee and each parent of the demand below.
func (pl *plan) owes(v victim, d *demand, beside []victim) bool {
	for sh := v.holder.leaf; !d.holder.leaf.within(sh); sh = sh.parent {
		used := pl.used[sh].Sub(sh.reserved)
		for _, other := range beside {
			if other.holder.leaf.within(sh) {
				used = used.Sub(*other.size)
			}
		}
		if !pl.survey.above(used, sh.guarantee) {
			return false
		}
	}
	for sh := d.holder.leaf.parent; !v.holder.leaf.within(sh); sh = sh.parent {
		if !pl.survey.above(sh.guarantee, pl.used[sh].Sub(sh.reserved)) {
			return false
		}
	}
	return v.holder.leaf != d.holder.leaf
}
