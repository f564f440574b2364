package scheduler

import (
	"math"

	"capstan/proto/logpb"
	"capstan/scheduler/state"
)

// What YARN counts in node visits is here a wait in time. Every node is visited
// once in a heartbeat interval, so a wait of N visits takes one interval.

// due reports whether a time has come, and otherwise asks to be woken then.
func (v *search) due(at int64) bool {
	if at > v.now {
		v.retryAt = min(v.retryAt, at)
	}
	return at <= v.now
}

// borrowingBegins is when an ask without a label may use another partition.
// YARN waits for one miss on each node, which takes one heartbeat interval.
func (s *Scheduler) borrowingBegins(a *app, ask *state.Ask) int64 {
	return max(a.clocks[ask.Number].missing, s.began) + s.config.Liveness.Heartbeat.Milliseconds()
}

// gateOpens is when an ask may add a container or reservation without giving a
// reservation up. With as many reservations as it wants containers it must first
// starve: YARN renews each once a heartbeat, and counts renewals less for large asks.
func (s *Scheduler) gateOpens(a *app, ask *state.Ask) int64 {
	surplus := len(ask.Reservations) - int(ask.Count)
	if surplus < 0 {
		return 0
	}
	largest := s.capToQueue(a.queue.Queue, s.fleets[a.user.kind].largest)
	spare := largest.Minus(s.calc.Step)
	weight := 1 - min(s.calc.Share(&largest, &ask.Size), s.calc.Share(&largest, &spare))
	if weight <= 0 {
		return Never
	}
	renewals := int64(math.Ceil(float64(surplus+1) / weight))
	return max(a.clocks[ask.Number].reserved, s.began) + renewals*s.config.Liveness.Heartbeat.Milliseconds()
}

// localityOn returns the closest of an ask's places that a node is at, and whether the ask may use the node at all.
func localityOn(a *app, ask *state.Ask, n *node) (locality logpb.Locality, permitted bool) {
	if len(a.Blacklist) > 0 && (a.Blacklist[n.Place()] || a.Blacklist[n.Spec.GetRack()]) {
		return locality, false
	}
	if ask.Wanted == 0 {
		return locality, !ask.Strict
	}
	rack, rackListed := ask.Places[n.Spec.GetRack()]
	switch {
	case ask.Places[n.Place()].Count > 0 && (rack.Count > 0 || !rackListed):
		return logpb.Locality_LOCALITY_HOST, true
	case rack.Count > 0:
		return logpb.Locality_LOCALITY_RACK, !rack.Strict
	default:
		return locality, !ask.Strict
	}
}

// offer is delay scheduling: an ask takes a node that it did not prefer only after a wait.
func (v *search) offer(a *app, ask *state.Ask, n *node) (logpb.Locality, verdict) {
	locality, permitted := localityOn(a, ask, n)
	if !permitted {
		return locality, nextAsk
	}
	if ask.Wanted == 0 || locality == logpb.Locality_LOCALITY_HOST {
		return locality, found
	}
	switch wait, offered := v.localityWait(ask, locality, int64(v.partition.fleet.nodes)), a.clocks[ask.Number].offered; {
	case wait <= 0:
		return locality, found
	case offered == 0:
		return locality, declines
	case v.due(offered + wait):
		return locality, found
	default:
		return locality, nextApp
	}
}

// localityWait is how long, in milliseconds, an ask declines nodes of some locality.
func (s *Scheduler) localityWait(ask *state.Ask, locality logpb.Locality, nodes int64) int64 {
	delays := s.config.Locality
	visits := int64(delays.NodeDelay + delays.RackAdditionalDelay)
	if delays.RackAdditionalDelay < 0 {
		visits = int64(ask.Count) * min(int64(ask.Wanted), nodes) / nodes
	}
	if locality == logpb.Locality_LOCALITY_RACK && ask.Strict {
		visits = int64(delays.NodeDelay)
	} else if locality == logpb.Locality_LOCALITY_RACK {
		visits = min(visits, int64(delays.NodeDelay))
	}
	return (min(visits, nodes)*s.config.Liveness.Heartbeat.Milliseconds() + nodes - 1) / nodes
}

// clock changes the waits of an outstanding ask.
func (a *app) clock(ask uint32, change func(*askClock)) {
	if a.clocks == nil {
		a.clocks = map[uint32]askClock{}
	}
	clock := a.clocks[ask]
	change(&clock)
	a.clocks[ask] = clock
}

func (s *Scheduler) restartStarvation(a *app, ask uint32) {
	a.clock(ask, func(c *askClock) { c.reserved = s.now })
}

func (s *Scheduler) restartMissing(a *app, ask uint32) {
	a.clock(ask, func(c *askClock) { c.missing = s.now })
}

// restartWaits notes a new container or reservation of an ask on a node.
func (s *Scheduler) restartWaits(a *app, ask *state.Ask, n *node, locality logpb.Locality) {
	if len(n.partition.fleet.lenders) > 0 && n.partition.label == "" {
		s.restartMissing(a, ask.Number)
	}
	if locality == logpb.Locality_LOCALITY_HOST || locality == logpb.Locality_LOCALITY_RACK && s.config.Locality.FullReset {
		a.clock(ask.Number, func(c *askClock) { c.offered = 0 })
	}
}
