package scheduler

import (
	"cmp"
	"slices"

	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// victimClass is Hadoop's first order of victims within a leaf.
type victimClass uint8

const (
	borrowing victimClass = iota
	ordinary
	mastersOwn
)

// victim is a container that a plan may take.
type victim struct {
	id     ids.Container
	size   *resource.Vector
	node   *node
	app    *app
	holder *holder
	donor  *donor

	// warned is when its grace period began, or Never.
	warned   int64
	class    victimClass
	appOrder int
	priority int32
}

// compareVictims puts those that are warned already first, so that one round's choice stands in the next.
func compareVictims(a, b *victim) int {
	switch {
	case a.warned != b.warned:
		return cmp.Compare(a.warned, b.warned)
	case a.class != b.class:
		return cmp.Compare(a.class, b.class)
	case a.appOrder != b.appOrder:
		return cmp.Compare(a.appOrder, b.appOrder)
	case a.priority != b.priority:
		return cmp.Compare(b.priority, a.priority)
	default:
		return cmp.Compare(b.id.Sequence, a.id.Sequence)
	}
}

func (pl *plan) victimOf(c *state.Container, n *node) (victim, bool) {
	from, gives := pl.givers[c.ID.App]
	if !gives || c.Leaving() || n.partition != pl.partition || pl.closed(n) {
		return victim{}, false
	}
	ask := from.app.Ask(c.Ask)
	v := victim{
		id: c.ID, size: &ask.Size, node: n, app: from.app, holder: from.holder, donor: from.donor,
		warned: cmp.Or(pl.state.Warned[c.ID], Never), class: ordinary, appOrder: from.order, priority: ask.Priority,
	}
	if ask.Master {
		v.class = mastersOwn
	} else if ask.Label != pl.partition.label {
		v.class = borrowing
	}
	return v, !ask.Master || pl.within == nil
}

// seat is a way to start one container: a node, and what must go for it.
type seat struct {
	node    *node
	victims []victim
	// displaced holds nodes whose ordinary reservation is dropped.
	displaced []*node
}

// findSeat prefers a node with room anyway, and then the first in the order of victims that can be cleared.
func (pl *plan) findSeat(t *taker, d *demand) (seat, bool) {
	for d.spacious = max(d.spacious, pl.firstFit(d.ask.Size)); d.spacious < len(pl.spacious) && pl.work > 0; d.spacious++ {
		pl.work--
		if n := pl.spacious[d.spacious]; d.ask.Size.FitsIn(&pl.roomOn(n).free) {
			if found, ok := pl.seatOn(n, t, d, nil); ok {
				return found, true
			}
		}
	}
	for d.lead = pl.leadFrom(d.lead); d.lead < len(pl.leads); d.lead = pl.leadFrom(d.lead + 1) {
		lead := pl.leads[d.lead]
		if d.tried == nil {
			d.tried = map[*node]bool{}
		}
		if (!d.tried[lead.node] || lead.class == mastersOwn) && pl.mayTake(*lead, d, nil) {
			if found, ok := pl.seatOn(lead.node, t, d, lead); ok {
				return found, true
			}
			d.tried[lead.node] = true
		}
	}
	return seat{}, false
}

// leadFrom returns the first lead from an index on that is not spent, or their number if there is none or the work is used up.
func (pl *plan) leadFrom(first int) int {
	i := first
	for pl.work--; i < len(pl.leads) && pl.spent(pl.leads[i]); pl.work-- {
		i = max(i+1, pl.skip[i])
	}
	if i > first {
		pl.skip[first] = i
	}
	if pl.work <= 0 {
		return len(pl.leads)
	}
	return i
}

// spent reports whether a victim can go for no demand in the rest of this pass.
func (pl *plan) spent(v *victim) bool {
	if pl.picked[v.id] || pl.killing && (v.warned == Never || pl.now-v.warned < pl.wait) {
		return true
	}
	onDemand := pl.killing && pl.config.Preemption.Lazy
	return !onDemand && (!pl.calc.Fits(v.size, &pl.budget) || !v.size.Overlaps(new(pl.survey.calc.Counted(v.donor.take))))
}

// seatOn picks the victims that let a demand start on a node. A master goes only if it is the lead, when all else has been tried.
func (pl *plan) seatOn(n *node, t *taker, d *demand, lead *victim) (seat, bool) {
	found, here := seat{node: n}, pl.roomOn(n)
	if pl.work--; pl.closed(n) || !usable(n, d.app, d.ask) || here.reserved != nil && !pl.mayDisplace(*here.reserved, d) {
		return found, false
	}
	if here.reserved != nil {
		found.displaced = append(found.displaced, n)
	}
	if here.reserved == nil || pl.askOf(*here.reserved) != d.ask {
		found.displaced = append(found.displaced, pl.tradedFor(d)...)
	}
	if !d.ask.Size.FitsIn(&here.free) {
		free := here.free
		for _, v := range pl.victimsOn(n) {
			if pl.work--; d.ask.Size.FitsIn(&free) {
				break
			} else if pl.picked[v.id] {
				continue
			}
			lacking := d.ask.Size.Minus(free).Min(d.ask.Size)
			if pl.beyondCalculator() {
				// An excess of cores or GPUs is a reason only where those are what the node lacks.
				lacking = lacking.Min(v.donor.spare.Max(nothing))
				lacking[resource.Memory] = 0
			}
			if lacking.Overlaps(v.size) && (v.class != mastersOwn || lead.class == mastersOwn) && pl.mayTake(*v, d, found.victims) {
				found.victims, free = append(found.victims, *v), free.Add(*v.size)
			}
		}
		if !d.ask.Size.FitsIn(&free) {
			return found, false
		}
		found.spareTheNeedless(free, d.ask.Size)
	}
	return found, pl.makeWayUnderLimits(&found, t, d) && !pl.wouldTurnTheTables(found, t, d)
}

// victimsOn lists a node's victims as they were at the plan's first look. Those that have changed since have been picked.
func (pl *plan) victimsOn(n *node) []*victim {
	sorted, known := pl.onNode[n]
	if known {
		return sorted
	}
	victims := make([]victim, 0, n.Containers())
	for c := range pl.state.ContainersOn(n.Node) {
		pl.work--
		if v, ok := pl.victimOf(c, n); ok {
			victims = append(victims, v)
			sorted = append(sorted, &victims[len(victims)-1])
		}
	}
	slices.SortFunc(sorted, compareVictims)
	pl.onNode[n] = sorted
	return sorted
}

// spareTheNeedless drops the victims that a later, larger one has made needless, given the room that all of them leave.
func (s *seat) spareTheNeedless(free, size resource.Vector) {
	for i, v := range slices.Backward(slices.Clone(s.victims)) {
		if without := free.Sub(*v.size); size.FitsIn(&without) {
			free, s.victims = without, slices.Delete(s.victims, i, i+1)
		}
	}
}

// mayDisplace lets a starved ask push aside a reservation that is beyond its own queue's guarantee, or in its own leaf a donor's.
func (pl *plan) mayDisplace(r state.Reservation, d *demand) bool {
	other := pl.apps.Get(r.App)
	if leaf := other.queue.shareIn(pl.partition); pl.within == nil && leaf != d.holder.leaf {
		return pl.survey.above(pl.used[leaf], leaf.guarantee) && !leaf.queue.NoPreemption
	}
	return pl.askOf(r) == d.ask || pl.within != nil && pl.givers[other.Number].donor != nil
}

// tradedFor returns the node of one of the demand's own ordinary reservations, which a seat elsewhere replaces.
func (pl *plan) tradedFor(d *demand) []*node {
	for _, number := range d.ask.Reservations {
		pl.work--
		if n := pl.nodes.Get(number); n.partition == pl.partition && pl.roomOn(n).reserved != nil && pl.askOf(*pl.roomOn(n).reserved) == d.ask {
			return []*node{n}
		}
	}
	return nil
}

// mayTake reports whether a victim may go for a demand, beside others that its seat takes already.
func (pl *plan) mayTake(v victim, d *demand, beside []victim) bool {
	pl.work -= 1 + len(beside)
	if pl.spent(&v) || v.app == d.app || pl.within != nil && v.holder == d.holder && v.app.priority >= d.app.priority {
		return false
	}
	if pl.rescue && !pl.owes(v, d, beside) {
		return false
	}
	left, usersLeft := *v.donor, nothing
	if left.user != nil {
		usersLeft, left.user = left.user.spare.Sub(*v.size), nil
	}
	for _, other := range beside {
		if other.id == v.id {
			return false
		}
		if other.donor == v.donor {
			left.give(other)
		}
		if other.holder == v.holder {
			usersLeft = usersLeft.Sub(*other.size)
		}
	}
	above := func(amount resource.Vector) bool { return pl.survey.above(amount.Max(nothing), nothing) }
	return v.size.Overlaps(new(pl.survey.calc.Counted(left.spare))) && (v.class != mastersOwn || above(left.masters)) && (v.donor.user == nil || above(usersLeft))
}

// makeWayUnderLimits adds victims, from any node, until the user's limit and every queue's maximum allow the demand.
func (pl *plan) makeWayUnderLimits(found *seat, t *taker, d *demand) bool {
	h, total := d.holder, &pl.partition.fleet.total
	limit := pl.weighted(h.user, t.leaf.userLimit)
	usersOwn := func(other *holder) bool { return other == h }
	if !pl.makeWay(found, d, usersOwn, pl.usedBy[h], func(used resource.Vector) bool { return pl.calc.Compare(total, &used, &limit) <= 0 }) {
		return false
	}
	// The nodes themselves bound the root.
	for sh := h.leaf; sh.parent != nil; sh = sh.parent {
		below := func(other *holder) bool { return other.leaf.within(sh) }
		if !pl.makeWay(found, d, below, pl.used[sh], func(used resource.Vector) bool { return pl.calc.Fits(&d.ask.Size, new(sh.maximum.Sub(used))) }) {
			return false
		}
	}
	return true
}

// makeWay adds victims that count towards some usage, until that is low enough.
func (pl *plan) makeWay(found *seat, d *demand, counts func(*holder) bool, used resource.Vector, enough func(resource.Vector) bool) bool {
	for _, v := range found.victims {
		if counts(v.holder) {
			used = used.Sub(*v.size)
		}
	}
	for _, n := range found.displaced {
		if r := *pl.roomOn(n).reserved; counts(pl.apps.Get(r.App).claimIn(pl.partition.label).holder) {
			used = used.Sub(pl.askOf(r).Size)
		}
	}
	if enough(used) || pl.beyondCalculator() {
		return enough(used)
	}
	for i := pl.leadFrom(0); i < len(pl.leads) && !enough(used); i = pl.leadFrom(i + 1) {
		if v := *pl.leads[i]; pl.mayTake(v, d, found.victims) && counts(v.holder) {
			found.victims, used = append(found.victims, v), used.Sub(*v.size)
		}
	}
	return enough(used)
}

// wouldTurnTheTables reports whether a seat would give one of its victims a claim
// on the taker. Containers are whole, so Hadoop's amounts alone can make two take turns for ever.
func (pl *plan) wouldTurnTheTables(found seat, t *taker, d *demand) bool {
	return slices.ContainsFunc(found.victims, func(v victim) bool {
		var lost resource.Vector
		for _, other := range found.victims {
			if other.donor == v.donor {
				lost = lost.Add(*other.size)
			}
		}
		if pl.within != nil {
			return !pl.outranks(d, v)
		}
		tolerated := t.leaf.guarantee.Scale(1 + pl.config.Preemption.DeadZone)
		// Where a plan counts more resources than the calculator, the victim may have a claim by memory however much it keeps.
		keepsEnough := pl.calc.Fits(&lost, &v.donor.spare) && !pl.beyondCalculator()
		return (pl.survey.balance || pl.survey.above(t.has.Add(d.ask.Size), tolerated)) && !keepsEnough
	})
}

// outranks reports whether a demand has the better claim within a leaf: by
// priority while its user stays within the limit, or by leaving the two users more even.
func (pl *plan) outranks(d *demand, v victim) bool {
	if d.holder == v.holder {
		return true
	}
	total, after := &pl.partition.total, pl.usedBy[d.holder].Sub(pl.reservedBy[d.holder]).Add(d.ask.Size)
	// Age gives no claim in a fair leaf.
	urgent := d.app.before(v.app) && (!d.app.queue.Fair || d.app.priority > v.app.priority)
	if pl.config.Preemption.IntraQueue.PriorityFirst && urgent && !pl.survey.above(after, pl.userLimits[d.holder]) {
		return true
	}
	before := pl.usedBy[v.holder].Sub(pl.reservedBy[v.holder])
	return pl.survey.above(before, pl.userLimits[v.holder]) &&
		pl.calc.Share(total, &after)*v.app.user.weight < pl.calc.Share(total, &before)*d.app.user.weight
}
