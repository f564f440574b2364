package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// round is one run of preemption. Hadoop's formulas say how much each queue or
// app should give up and gain; a plan then picks victims node by node for asks
// that can really start, and holds the freed room for them.
type round struct {
	*Scheduler
	// budget is how much more this round may pick, in all partitions of one kind.
	budget resource.Vector
	// picked holds the victims so far, whether killed or only warned.
	picked map[ids.Container]bool
	// onDemand is a round between the regular ones, which kills only containers that are killable already.
	onDemand bool
	// work bounds the time that a round holds the draft.
	work int
	// overGuarantee holds the leaves that are beyond the dead zone.
	overGuarantee map[*share]bool
	// seatless holds the asks for which victims gave no seat, and cutShort says that others were not looked at.
	seatless []askKey
	cutShort bool
}

type askKey struct{ app, ask uint32 }

// setAside holds seatless asks that rounds leave out for a while, so as to reach those behind them. It is outside the log.
type setAside struct {
	asks map[askKey]bool
	// until is when they come back, even if preemption is busy for others.
	until int64
}

const (
	// Work is counted in looks at a container or a node. Booking a seat takes as long as many of them.
	roundWork = 2_000_000
	seatWork  = 50
	// maxDemands bounds the asks of one leaf that a round looks at.
	maxDemands = 256
)

// monitor runs a round if one is due.
func (s *Scheduler) monitor() {
	settings := s.config.Preemption
	if s.now >= s.nextRound {
		s.nextRound = s.now + settings.Interval.Milliseconds()
		s.runRound(false)
	} else if settings.Lazy && len(s.state.Warned) > 0 {
		s.runRound(true)
	}
}

func (s *Scheduler) runRound(onDemand bool) {
	s.Settle()
	r := &round{Scheduler: s, picked: map[ids.Container]bool{}, onDemand: onDemand, work: roundWork, overGuarantee: map[*share]bool{}}
	for _, p := range slices.Clone(s.partitions) {
		if p.label == "" {
			// It is the first of its kind.
			r.budget = s.roundBudget(p.fleet)
		}
		if s.config.Preemption.Enabled && len(p.shares) > 0 && !p.total.IsZero() && (p.shares[0].pending > 0 || len(s.state.Warned) > 0) {
			r.preemptIn(p)
			s.Settle()
		}
	}
	if s.config.Preemption.ObserveOnly && len(r.picked) > 0 {
		s.note("preemption would warn %d containers, but observe_only is set", len(r.picked))
	}
	if !onDemand {
		r.withdrawWarnings()
		r.setSeatlessAside()
	}
}

func (s *Scheduler) roundBudget(f *fleet) resource.Vector {
	return f.total.Scale(s.config.Preemption.PerRound)
}

func (r *round) setSeatlessAside() {
	settings, aside := r.config.Preemption, &r.setAside
	if r.cutShort && len(r.seatless) > 0 {
		if aside.asks == nil {
			aside.asks = map[askKey]bool{}
		}
		for _, key := range r.seatless {
			aside.asks[key] = true
		}
		aside.until = r.now + (2*settings.Wait + 2*settings.Interval).Milliseconds()
	} else if len(r.picked) == 0 || r.now >= aside.until {
		aside.asks = nil
	}
}

func (r *round) preemptIn(p *partition) {
	settings, books := r.config.Preemption, newBooks(r, p)
	// The surveys come first, since the index is not settled while plans are carried out.
	surveys := []*survey{r.surveyOf(p, false, r.budget)}
	if settings.Balance {
		surveys = append(surveys, r.surveyOf(p, true, r.budget))
	}
	rescues := r.rescues(surveys[0], books)
	for _, v := range surveys {
		r.betweenQueues(v, books).carryOut()
	}
	for _, rescue := range rescues {
		rescue.plan(books).carryOut()
	}
	for _, leaf := range surveys[0].leaves {
		if settings.IntraQueue.Enabled && !leaf.queue.NoIntraQueuePreemption && len(leaf.claims[own]) > 0 &&
			float64(r.load(leaf.share, &leaf.used)) >= settings.IntraQueue.Threshold {
			r.withinQueue(surveys[0], leaf, books).carryOut()
		}
	}
}

// betweenQueues makes a plan in which leaves above their ideal give to leaves below theirs.
func (r *round) betweenQueues(v *survey, books *books) *plan {
	settings := r.config.Preemption
	pl := books.newPlan(v)
	if v.balance {
		pl.wait = settings.BalanceWait.Milliseconds()
	}
	for _, leaf := range v.leaves {
		if r.beyondDeadZone(&v.calc, leaf.share) && !leaf.queue.NoPreemption {
			r.overGuarantee[leaf.share] = true
			taken := books.taken[leaf.share]
			d := &donor{take: v.exact.ScaleUp(leaf.excess, settings.Damping).Minus(taken), spare: leaf.holds.Sub(leaf.reserved).Sub(leaf.floor).Sub(taken)}
			if v.above(d.take, nothing) {
				pl.addDonor(d, leaf.appsByRank())
			}
		}
		limit := leaf.ideal
		if !v.balance {
			limit = v.smaller(limit, leaf.guarantee).Add(leaf.bonus)
		}
		if has := books.allocatedIn(leaf.share); leaf.accessible && v.above(limit, has) {
			pl.addTaker(&taker{leaf: leaf, has: has, limit: limit}, leaf.claims[own])
		}
	}
	return pl
}

func (s *Scheduler) beyondDeadZone(calc *resource.Calculator, leaf *share) bool {
	return calc.Compare(&leaf.partition.total, new(leaf.used.Sub(leaf.leaving)), new(leaf.guarantee.Scale(1+s.config.Preemption.DeadZone))) > 0
}

// appsByRank lists the apps of a leaf in the order in which they would be served.
func (leaf *share) appsByRank() []*app {
	apps := slices.SortedFunc(maps.Keys(leaf.queue.members), func(a, b *app) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.Number, b.Number)) })
	return slices.DeleteFunc(apps, func(a *app) bool { return a.user.kind != leaf.partition.kind })
}

// warn starts a victim's grace period, unless it has begun.
func (r *round) warn(c *state.Container) {
	if r.state.Warned[c.ID] == 0 && !r.config.Preemption.ObserveOnly {
		r.emit(&logpb.Record{Kind: &logpb.Record_ContainerWarned{ContainerWarned: &logpb.ContainerWarned{Id: c.ID.Proto()}}})
		r.touchApp(r.apps.Get(c.ID.App))
	}
}

// withdrawWarnings lets off the containers that have not been picked for twice
// the grace period. In lazy mode they stay killable while their queue is over its guarantee.
func (r *round) withdrawWarnings() {
	settings := r.config.Preemption
	for _, id := range slices.SortedFunc(maps.Keys(r.state.Warned), compareContainers) {
		a, n := r.apps.Get(id.App), r.nodes.Get(r.state.Container(id).Node)
		killable := settings.Lazy && r.overGuarantee[a.queue.shareIn(n.partition)]
		if !r.picked[id] && !killable && r.now-r.state.Warned[id] > 2*settings.Wait.Milliseconds() {
			r.emit(&logpb.Record{Kind: &logpb.Record_ContainerWarned{ContainerWarned: &logpb.ContainerWarned{Id: id.Proto(), Withdrawn: true}}})
		}
	}
}
