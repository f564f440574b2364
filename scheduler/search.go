package scheduler

import (
	"math"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Request is a commit request: a container or a reservation that a search
// proposes. It counts only once Commit has checked it again.
type Request struct {
	Node    uint32
	App     uint32
	Attempt uint32
	Ask     uint32
	// Reserve holds the node for the ask, instead of allocating.
	Reserve bool
	// FromReservation allocates what the node is reserved for.
	FromReservation bool
	// Unreserve, if not zero, is a node whose reservation for the same ask is given up in exchange.
	Unreserve uint32
}

// Never is the time of a wait that only an event can end.
const Never = math.MaxInt64

// search is one visit, to a node or to all the nodes of a partition. It only reads.
type search struct {
	*Scheduler
	now       int64
	partition *partition
	// candidates are open nodes, in order of preference.
	candidates []*node
	pass       pass

	request Request
	// limited says that a queue or user limit was met, so that any change of usage may matter.
	limited bool
	// retryAt is when waiting alone could change the result.
	retryAt int64
}

// verdict is the outcome of trying one ask.
type verdict uint8

const (
	found verdict = iota
	nextAsk
	nextApp
	// leafStops means that the ask does not fit the queue, which keeps its room for it.
	leafStops
)

// fulfil proposes the container that a ripe node is reserved for, whatever the order of queues and their limits.
func (s *Scheduler) fulfil(n *node) Request {
	return Request{Node: n.Number, App: n.Reserved.App, Attempt: s.apps[n.Reserved.App].Attempt, Ask: n.Reserved.Ask, FromReservation: true}
}

// run descends from the root, first respecting the partition's exclusivity and then ignoring it.
func (v *search) run() bool {
	for v.pass = own; v.pass < passes; v.pass++ {
		if v.partition.wanted(v.pass) {
			root := v.partition.shares[0]
			var withheld resource.Vector
			if v.descend(root, root.ceiling(v.pass), &withheld) {
				return true
			}
		}
	}
	return false
}

// descend looks for a request below a queue. It adds to withheld the room of leaves whose next ask is too large.
func (v *search) descend(sh *share, limit, withheld *resource.Vector) bool {
	if sh.queue.Leaf() {
		return v.serveLeaf(sh, limit, withheld)
	}
	if v.full(sh, limit, &sh.reserved) {
		v.limited = true
		return false
	}
	var blocked resource.Vector
	for _, child := range sh.children[v.pass] {
		spare := *limit
		if spare.Accumulate(&sh.used, -1); v.pass == own {
			spare.Accumulate(&blocked, -1)
		}
		if childLimit := v.handDown(child, v.pass, &spare); v.descend(child, &childLimit, &blocked) {
			return true
		}
	}
	withheld.Accumulate(&blocked, 1)
	return false
}

func (v *search) serveLeaf(leaf *share, limit, withheld *resource.Vector) bool {
	room := limit.Minus(leaf.used)
	atLimit := v.full(leaf, limit, &nothing)
	var refused *holder
	for _, c := range leaf.claims[v.pass] {
		if atLimit && v.full(leaf, limit, &c.reserved) {
			v.limited = true
			return false
		}
		if c.holder == refused && c.reserved.IsZero() {
			continue
		}
		if !v.withinUserLimit(c.holder, v.pass, v.tradable(&c.reserved)) {
			v.limited, refused = true, c.holder
			continue
		}
		switch v.serveApp(c, limit) {
		case found:
			return true
		case leafStops:
			v.limited = true
			withheld.Accumulate(&room, 1)
			return false
		default:
		}
	}
	return false
}

func (v *search) serveApp(c *claim, limit *resource.Vector) verdict {
	label := v.partition.label
	if v.pass == borrowed {
		label = ""
	}
	for _, ask := range c.app.Outstanding {
		if ask.Label == label {
			if outcome := v.serveAsk(c, ask, limit); outcome != nextAsk {
				return outcome
			}
		}
	}
	return nextApp
}

func (v *search) serveAsk(c *claim, ask *state.Ask, limit *resource.Vector) verdict {
	leaf := c.holder.leaf
	if !ask.Size.FitsIn(&v.partition.largest) {
		// Tested before the queue's room, so that an ask which no node could hold blocks nobody.
		return nextApp
	}
	if !v.fitsUnder(leaf, limit, &ask.Size, v.tradable(&c.reserved)) {
		return leafStops
	}
	if v.pass == borrowed && !v.due(v.borrowingBegins(c.app, ask)) {
		return nextApp
	}
	mayAdd := v.due(v.gateOpens(c.app, ask))
	if !mayAdd && !v.config.ContinueLooking {
		return nextAsk
	}
	roomy, large := v.choose(&ask.Size)
	if large == nil {
		return nextApp
	}
	request := Request{App: c.number, Attempt: c.app.Attempt, Ask: ask.Number}
	withinLimits := v.allows(c, limit, &ask.Size, &nothing)
	v.limited = v.limited || !withinLimits
	switch {
	case roomy == nil && mayAdd && withinLimits:
		request.Node, request.Reserve = large.Number, true
	case roomy == nil:
		return nextApp
	case mayAdd && withinLimits:
		request.Node = roomy.Number
	default:
		request.Node, request.Unreserve = roomy.Number, v.reservationToTrade(ask, !withinLimits)
		if request.Unreserve == 0 || !withinLimits && !v.allows(c, limit, &ask.Size, &ask.Size) {
			return nextApp
		}
	}
	v.request = request
	return found
}

// fitsUnder reports whether a queue stays within a limit when it gains size and gives up released.
func (s *Scheduler) fitsUnder(sh *share, limit, size, released *resource.Vector) bool {
	room := *limit
	room.Accumulate(&sh.used, -1)
	room.Accumulate(released, 1)
	return s.calc.Fits(size, &room)
}

func (v *search) allows(c *claim, limit, size, released *resource.Vector) bool {
	return v.fitsUnder(c.holder.leaf, limit, size, released) && v.withinUserLimit(c.holder, v.pass, released)
}

// choose returns the first candidate with room for a size now, and the first that is large enough at all.
func (v *search) choose(size *resource.Vector) (roomy, large *node) {
	for _, n := range v.candidates {
		if !size.FitsIn(&n.Capacity) || v.skipped(n, v.now) {
			continue
		}
		if size.FitsIn(&n.Free) {
			return n, n
		}
		if large == nil {
			large = n
		}
	}
	return nil, large
}

// reservationToTrade picks one of an ask's reserved nodes. Only one in this partition makes room under its limits.
func (v *search) reservationToTrade(ask *state.Ask, forRoom bool) uint32 {
	for _, number := range ask.Reservations {
		if !forRoom || v.nodes[number].partition == v.partition {
			return number
		}
	}
	return 0
}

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
	largest := s.maximumAllocation(a.queue)
	spare := largest.Minus(s.calc.Step)
	weight := 1 - min(s.calc.Share(&largest, &ask.Size), s.calc.Share(&largest, &spare))
	if weight <= 0 {
		return Never
	}
	renewals := int64(math.Ceil(float64(surplus+1) / weight))
	return max(a.clocks[ask.Number].reserved, s.began) + renewals*s.config.Liveness.Heartbeat.Milliseconds()
}
