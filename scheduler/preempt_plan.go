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

	// givers is keyed by the number of each app that may lose containers.
	givers map[uint32]giver
	onNode map[*node][]*victim
	// giving holds the apps of each donor.
	giving [][]*app
	leads  []*victim
	// skip says for a spent lead where to go on.
	skip   []int
	takers []*taker
	// rescue marks a plan that goes by guarantees, not by ideal shares.
	rescue bool
	// killing says that only victims whose grace period is over are looked at, and that seats take effect.
	killing bool
}

type giver struct {
	app    *app
	holder *holder
	donor  *donor
	// order ranks the givers, the first to lose first.
	order int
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
	// position breaks ties.
	position int
}

// demand is one outstanding ask of a taker.
type demand struct {
	*claim
	ask *state.Ask
	// stuck says that no further seat is found or needed. spacious and lead are where the search for the next begins.
	stuck          bool
	spacious, lead int
	// tried holds the nodes on which victims other than masters gave no seat.
	tried map[*node]bool
}

// The leads of a plan, shared evenly among its donors, point the search to their nodes.
const (
	maxLeads      = 30_000
	leadsPerDonor = 16
)

func (b *books) newPlan(v *survey) *plan {
	return &plan{books: b, survey: v, wait: b.config.Preemption.Wait.Milliseconds(), givers: map[uint32]giver{}, onNode: map[*node][]*victim{}}
}

// addDonor takes the donor's apps in serving order.
func (pl *plan) addDonor(d *donor, apps []*app) {
	for _, a := range slices.Backward(apps) {
		from := giver{app: a, donor: d, order: len(pl.givers)}
		if c := a.claimIn(pl.partition.label); c != nil {
			from.holder = c.holder
		}
		pl.givers[a.Number] = from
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
				if v, ok := pl.victimOf(c, pl.nodes.Get(c.Node)); ok && v.warned == Never {
					pl.leads = append(pl.leads, &v)
				}
			}
		}
	}
	for id := range pl.state.Warned {
		c := pl.state.Container(id)
		if v, ok := pl.victimOf(c, pl.nodes.Get(c.Node)); ok {
			pl.leads = append(pl.leads, &v)
		}
	}
	slices.SortFunc(pl.leads, compareVictims)
}

func (pl *plan) addTaker(t *taker, claims []*claim) {
	for _, c := range claims {
		for _, ask := range asksOf(c) {
			if len(t.demands) == maxDemands {
				pl.cutShort = true
			} else if ask.Size.FitsIn(&pl.partition.largest) && pl.seats[ask] < ask.Count && !pl.setAside.asks[askKey{c.number, ask.Number}] {
				t.demands = append(t.demands, &demand{claim: c, ask: ask})
			}
		}
	}
	if t.position = len(pl.takers); len(t.demands) > 0 {
		pl.takers = append(pl.takers, t)
	}
}

// carryOut first kills for the seats whose victims have had their grace period, and then warns for further seats.
func (pl *plan) carryOut() {
	if len(pl.takers) == 0 || len(pl.givers) == 0 && pl.partition.shares[0].reserved.IsZero() {
		return
	}
	pl.gatherLeads()
	if pl.killing = true; !pl.config.Preemption.ObserveOnly {
		// Half of the work is kept for warning, without which nobody would ever be due.
		kept := pl.work / 2
		pl.work -= kept
		pl.seatAll()
		pl.work = max(pl.work, 0) + kept
	}
	if pl.killing = false; !pl.onDemand {
		pl.seatAll()
	}
}

// seatAll serves one container at a time: of the leaf furthest below its guarantee, in that leaf's own order.
func (pl *plan) seatAll() {
	pl.skip = make([]int, len(pl.leads))
	for _, t := range pl.takers {
		for _, d := range t.demands {
			*d = demand{claim: d.claim, ask: d.ask}
		}
	}
	line := slices.SortedFunc(slices.Values(pl.takers), pl.compareTakers)
	for len(line) > 0 && pl.work > 0 {
		t := line[0]
		d := pl.firstDemand(t)
		if d == nil || !pl.survey.above(t.limit, t.has) {
			line = line[1:]
		} else if found, ok := pl.findSeat(t, d); ok {
			pl.take(t, d, found)
			at, _ := slices.BinarySearchFunc(line[1:], t, pl.compareTakers)
			copy(line, line[1:at+1])
			line[at] = t
		} else if d.stuck = true; !pl.killing && d.tried != nil {
			pl.seatless = append(pl.seatless, askKey{d.number, d.ask.Number})
		}
	}
	pl.cutShort = pl.cutShort || pl.work <= 0
}

func (pl *plan) compareTakers(a, b *taker) int {
	if pl.within != nil {
		return cmp.Compare(a.position, b.position)
	}
	return cmp.Or(cmp.Compare(b.leaf.queue.rankedPriority(), a.leaf.queue.rankedPriority()),
		cmp.Compare(pl.load(a.leaf.share, &a.has), pl.load(b.leaf.share, &b.has)), cmp.Compare(a.position, b.position))
}

func (pl *plan) firstDemand(t *taker) (first *demand) {
	memory := func(d *demand) int64 {
		return d.used[resource.Memory] - d.reserved[resource.Memory] + pl.held[d.claim][resource.Memory]
	}
	var least int64
	for _, d := range t.demands {
		if d.stuck = d.stuck || pl.seats[d.ask] >= d.ask.Count; d.stuck {
			continue
		}
		if !t.leaf.queue.Fair {
			return d
		}
		if pl.work--; first == nil || memory(d) < least {
			first, least = d, memory(d)
		}
	}
	return first
}

// take enters a seat in the books, and carries it out as far as its victims' grace periods allow.
func (pl *plan) take(t *taker, d *demand, found seat) {
	pl.work -= seatWork
	pl.killed = pl.killed || pl.killing && len(found.victims) > 0
	// Room that is free anyway is left to the schedule threads, unless reservations keep them
	// from it: another ask's on this node, or so many elsewhere that the partition counts as full.
	inTheWay, root := pl.roomOn(found.node).reserved, pl.partition.shares[0]
	overbooked := inTheWay == nil && pl.within == nil && !root.reserved.IsZero() && !pl.fitsUnder(root, &root.maximum, &d.ask.Size, pl.tradable(&d.reserved))
	acts := pl.killing && (pl.killed || overbooked || inTheWay != nil && pl.askOf(*inTheWay) != d.ask)
	for _, v := range found.victims {
		pl.picked[v.id], pl.served[t.leaf.share], pl.budget = true, true, pl.budget.Sub(*v.size)
		pl.roomOn(v.node).free.Accumulate(v.size, 1)
		pl.charge(v.holder, *v.size, -1)
		pl.taken[v.holder.leaf], pl.takenFrom[v.app] = pl.taken[v.holder.leaf].Add(*v.size), pl.takenFrom[v.app].Add(*v.size)
		v.donor.give(v)
		if pl.spacious = append(pl.spacious, v.node); pl.killing {
			pl.preempt(pl.state.Container(v.id))
		} else {
			pl.warn(pl.state.Container(v.id))
		}
	}
	for _, n := range found.displaced {
		reservation := *pl.roomOn(n).reserved
		a, ask := pl.apps.Get(reservation.App), pl.askOf(reservation)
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
	d.take, d.spare = d.take.Minus(*v.size), d.spare.Sub(*v.size)
	if v.class == mastersOwn {
		d.masters = d.masters.Sub(*v.size)
	}
	if d.user != nil {
		d.user.spare = d.user.spare.Sub(*v.size)
	}
}
