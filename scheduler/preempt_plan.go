package scheduler

import (
	"cmp"
	"slices"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// plan matches those who should gain with those who should give, one container at a time.
type plan struct {
	*books
	survey *survey
	// wait is the grace period, in milliseconds.
	wait int64
	// within is the leaf, if the plan is within one.
	within *share
	// userLimits then holds what each user would be limited to if all of them asked.
	userLimits map[*holder]resource.Vector

	// donors is keyed by each app that may lose containers.
	donors map[*app]*donor
	// order ranks those apps, the first to lose first.
	order map[*app]int
	// giving holds the apps of each donor.
	giving [][]*app
	leads  []*victim
	takers []*taker
	// killing says that only victims whose grace period is over are looked at, and that seats take effect.
	killing bool
}

// donor is a leaf or an app that has too much.
type donor struct {
	// take is how much more this round should pick. One seat may go beyond it.
	take resource.Vector
	// spare is how far it is above what it is left with. Its last victim may go beyond it.
	spare resource.Vector
	// masters is by how much a leaf's masters exceed their share.
	masters resource.Vector
	// user, if set, must stay above their limit.
	user *donor
}

// taker is a leaf or an app that has too little.
type taker struct {
	leaf       *standing
	has, limit resource.Vector
	demands    []*demand
}

// demand is one outstanding ask of a taker.
type demand struct {
	*claim
	ask *state.Ask
	// stuck says that no seat was found. spacious and lead are where the search for the next begins.
	stuck          bool
	spacious, lead int
}

// The leads of a plan, shared evenly among its donors, point the search to their nodes.
const (
	maxLeads      = 30_000
	leadsPerDonor = 16
)

// addDonor takes the donor's apps in serving order.
func (pl *plan) addDonor(d *donor, apps []*app) {
	if pl.order == nil {
		pl.order = map[*app]int{}
	}
	for _, a := range slices.Backward(apps) {
		pl.donors[a], pl.order[a] = d, len(pl.order)
		if leaf := a.queue.shareIn(pl.partition); pl.within == nil {
			d.masters = leaf.mastersUsed.Sub(leaf.guarantee.Scale(float64(a.queue.MasterShare(pl.partition.label))))
		}
	}
	pl.giving = append(pl.giving, apps)
}

// gatherLeads lists each donor's first victims, and those that are warned already.
func (pl *plan) gatherLeads() {
	for _, apps := range pl.giving {
		enough := len(pl.leads) + max(maxLeads/len(pl.giving), leadsPerDonor)
		for _, a := range slices.Backward(apps) {
			for c := range pl.state.NewestOf(a.App) {
				if pl.work--; len(pl.leads) >= enough || pl.work < roundWork/2 {
					break
				}
				if v, ok := pl.victimOf(c); ok && v.warned == Never {
					pl.leads = append(pl.leads, &v)
				}
			}
		}
	}
	for id := range pl.state.Warned {
		if v, ok := pl.victimOf(pl.state.Container(id)); ok {
			pl.leads = append(pl.leads, &v)
		}
	}
	slices.SortFunc(pl.leads, compareVictims)
}

func (pl *plan) addTaker(t *taker, claims []*claim) {
	for _, c := range claims {
		for _, ask := range asksOf(c) {
			if len(t.demands) < maxDemands && ask.Size.FitsIn(&pl.partition.largest) {
				t.demands = append(t.demands, &demand{claim: c, ask: ask})
			}
		}
	}
	if len(t.demands) > 0 {
		pl.takers = append(pl.takers, t)
	}
}

// carryOut first kills for the seats whose victims have had their grace period, and then warns for further seats.
func (pl *plan) carryOut() {
	if len(pl.takers) == 0 {
		return
	}
	pl.gatherLeads()
	for _, killing := range []bool{true, false} {
		if pl.killing = killing; killing && pl.config.Preemption.ObserveOnly || !killing && pl.onDemand {
			continue
		}
		for t, d := pl.next(); d != nil && pl.work > 0; t, d = pl.next() {
			if found, ok := pl.findSeat(t, d); ok {
				pl.take(t, d, found)
			} else {
				d.stuck = true
			}
		}
		for _, t := range pl.takers {
			for _, d := range t.demands {
				d.stuck, d.spacious, d.lead = false, 0, 0
			}
		}
	}
}

// next returns the demand that should be served first: of the leaf furthest below its guarantee, in its own order.
func (pl *plan) next() (neediest *taker, first *demand) {
	for _, t := range pl.takers {
		pl.work--
		if !pl.survey.above(t.limit, t.has) || neediest != nil && (pl.within != nil || !pl.needier(t, neediest)) {
			continue
		}
		if d := pl.firstDemand(t); d != nil {
			neediest, first = t, d
		}
	}
	return neediest, first
}

func (pl *plan) needier(a, b *taker) bool {
	return cmp.Or(cmp.Compare(b.leaf.queue.rankedPriority(), a.leaf.queue.rankedPriority()), cmp.Compare(pl.load(a.leaf.share, &a.has), pl.load(b.leaf.share, &b.has))) < 0
}

func (pl *plan) firstDemand(t *taker) (first *demand) {
	memory := func(d *demand) int64 {
		return d.used[resource.Memory] - d.reserved[resource.Memory] + pl.held[d.claim][resource.Memory]
	}
	for _, d := range t.demands {
		if pl.work--; d.stuck || pl.seats[d.ask] >= d.ask.Count {
			continue
		}
		if !t.leaf.queue.Fair {
			return d
		}
		if first == nil || memory(d) < memory(first) {
			first = d
		}
	}
	return first
}

// take enters a seat in the books, and carries it out as far as its victims' grace periods allow.
func (pl *plan) take(t *taker, d *demand, found seat) {
	pl.killed = pl.killed || pl.killing && len(found.victims) > 0
	// Room that is free anyway is left to the schedule threads, unless another ask's reservation is in the way.
	inTheWay := pl.roomOn(found.node).reserved
	acts := pl.killing && (pl.killed || inTheWay != nil && pl.askOf(*inTheWay) != d.ask)
	for _, v := range found.victims {
		pl.picked[v.id], pl.budget = true, pl.budget.Sub(v.size)
		pl.roomOn(v.node).free.Accumulate(&v.size, 1)
		pl.charge(v.holder, v.size, -1)
		pl.taken[v.holder.leaf], pl.takenFrom[v.app] = pl.taken[v.holder.leaf].Add(v.size), pl.takenFrom[v.app].Add(v.size)
		v.donor.give(v)
		if pl.spacious = append(pl.spacious, v.node); pl.killing {
			pl.preempt(pl.state.Container(v.id))
		} else {
			pl.warn(pl.state.Container(v.id))
		}
	}
	for _, n := range found.displaced {
		reservation := *pl.roomOn(n).reserved
		a, ask := pl.apps[reservation.App], pl.askOf(reservation)
		h := a.claimIn(pl.partition.label).holder
		pl.roomOn(n).reserved, pl.reservedBy[h] = nil, pl.reservedBy[h].Sub(ask.Size)
		if pl.charge(h, ask.Size, -1); acts {
			pl.unreserve(n, a, ask)
		}
	}
	pl.keep(found.node, d.claim, d.ask)
	pl.charge(d.holder, d.ask.Size, 1)
	if t.has = t.has.Add(d.ask.Size); acts {
		// A seat that was only booked may have left the node's ordinary reservation in place.
		if len(found.node.Reservations) > 0 && !found.node.Reservations[0].Hold {
			pl.unreserveAll(found.node)
		}
		pl.reserve(found.node, d.app, d.ask, true)
	}
}

func (d *donor) give(v victim) {
	d.take, d.spare = d.take.Minus(v.size), d.spare.Sub(v.size)
	if v.class == mastersOwn {
		d.masters = d.masters.Sub(v.size)
	}
	if d.user != nil {
		d.user.spare = d.user.spare.Sub(v.size)
	}
}
