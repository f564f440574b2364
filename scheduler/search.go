package scheduler

import (
	"cmp"
	"math"

	"capstan/proto/logpb"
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
	// Decline places nothing. It says that the ask has had its first offer, which starts its wait for locality.
	Decline bool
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
	// turn, unless it is zero, lets a queue go first that the order would not.
	turn turn
	// hasty passes over apps that are too large for the only candidate, and skimped says that it has. That
	// finds the same request, but leaves the fields below incomplete.
	hasty, skimped bool

	request Request
	// limited says that a queue or user limit was met, so that any change of usage may matter.
	limited bool
	// retryAt is when waiting alone could change the result.
	retryAt int64
	// blocker is the first app for whose ask a leaf kept its room.
	blocker *app
	// needs is what another node would have to offer for the same search to end otherwise.
	needs needs
}

// needs holds the least of each resource among the asks that got as far as the node.
type needs struct {
	// free is for those that could be allocated, and capacity for those that could reserve. Each is nil if there was none.
	free, capacity *resource.Vector
}

func lower(least **resource.Vector, size *resource.Vector) {
	if *least == nil {
		*least = size
	} else if !(*least).FitsIn(size) {
		*least = new((*least).Min(*size))
	}
}

func (n needs) metBy(candidate *node) bool {
	return n.free != nil && n.free.FitsIn(&candidate.Free) || n.capacity != nil && n.capacity.FitsIn(&candidate.Capacity)
}

// verdict is the outcome of trying one ask.
type verdict uint8

const (
	found verdict = iota
	nextAsk
	nextApp
	// leafStops means that the ask does not fit the queue, which keeps its room for it.
	leafStops
	// declines means that the ask turns a node down for its locality, and has not done so before.
	declines
)

// fulfil proposes the container that a ripe node is reserved for, whatever the order of queues and their limits.
func (s *Scheduler) fulfil(n *node) Request {
	r := n.Reservations[s.ripeReservation(n)]
	return Request{Node: n.Number, App: r.App, Attempt: s.apps.Get(r.App).Attempt, Ask: r.Ask, FromReservation: true}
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
	if sh.isLeaf {
		return v.serveLeaf(sh, limit, withheld)
	}
	if v.full(sh, limit, &sh.reserved) {
		v.limited = true
		return false
	}
	var blocked resource.Vector
	children := sh.children[v.pass]
	first := v.turn.firstOf(children)
	for i := range children {
		if i += first; i >= len(children) {
			i -= len(children)
		}
		childLimit := *limit
		if childLimit.Accumulate(&sh.used, -1); v.pass == own && !blocked.IsZero() {
			childLimit.Accumulate(&blocked, -1)
		}
		if v.handDown(children[i], v.pass, &childLimit); v.descend(children[i], &childLimit, &blocked) {
			return true
		}
	}
	withheld.Accumulate(&blocked, 1)
	return false
}

func (v *search) serveLeaf(leaf *share, limit, withheld *resource.Vector) bool {
	// left is the limit less the named resources that earlier asks wait for.
	left, atLimit := *limit, v.full(leaf, limit, &nothing)
	var refused *holder
	for _, c := range leaf.claims[v.pass] {
		if atLimit && v.full(leaf, limit, &c.reserved) {
			v.limited = true
			break
		}
		if v.hasty && c.onlySize != nil && !c.onlySize.FitsIn(&v.candidates[0].Capacity) && v.fitsUnder(leaf, &left, c.onlySize, &nothing) {
			v.skimped = true
			continue
		}
		if c.holder == refused && c.reserved.IsZero() {
			continue
		}
		if !v.withinUserLimit(c.holder, v.pass, v.tradable(&c.reserved)) {
			v.limited, refused = true, c.holder
			continue
		}
		if outcome := v.serveApp(c, &left); outcome == found {
			return true
		} else if outcome == leafStops {
			left = left.Min(leaf.used)
			break
		}
	}
	*withheld = withheld.Add(limit.Sub(left))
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
		return v.lacksRoom(c, ask, limit)
	}
	if v.pass == borrowed && (ask.Master && !v.config.MastersBorrow || !v.due(v.borrowingBegins(c.app, ask))) {
		return nextApp
	}
	mayAdd := v.due(v.gateOpens(c.app, ask))
	if !mayAdd && !v.config.ContinueLooking {
		return nextAsk
	}
	request := Request{App: c.number, Attempt: c.app.Attempt, Ask: ask.Number}
	withinLimits := v.allows(c, limit, &ask.Size, &nothing)
	v.limited = v.limited || !withinLimits
	if lower(&v.needs.free, &ask.Size); ask.Wanted > 0 || ask.Strict || len(c.app.Blacklist) > 0 {
		// Its name and rack matter, so every node must be tried.
		lower(&v.needs.capacity, &nothing)
	} else if mayAdd && withinLimits {
		lower(&v.needs.capacity, &ask.Size)
	}
	roomy, large, refusal := v.choose(c.app, ask)
	if refusal == declines {
		v.request, v.request.Decline = request, true
		return found
	} else if large == nil {
		return refusal
	}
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

// lacksRoom decides what a leaf keeps for an ask that does not fit its room. Hadoop
// keeps everything, so that one task waiting for a GPU, or one that is larger than its queue, stops a whole cluster.
func (v *search) lacksRoom(c *claim, ask *state.Ask, limit *resource.Vector) verdict {
	leaf, plain := c.holder.leaf, resource.Vector{resource.Memory: ask.Size[resource.Memory], resource.VCores: ask.Size[resource.VCores]}
	v.limited = true
	if !v.calc.Fits(&ask.Size, leaf.ceiling(v.pass)) {
		return nextApp
	}
	v.blocker = cmp.Or(v.blocker, c.app)
	if !v.fitsUnder(leaf, limit, &plain, v.tradable(&c.reserved)) {
		return leafStops
	}
	for i := resource.VCores + 1; i < resource.MaxTypes; i++ {
		if ask.Size[i] > max(limit[i]-leaf.used[i], 0) {
			limit[i] = min(limit[i], leaf.used[i])
		}
	}
	return nextApp
}

// fitsUnder reports whether a queue stays within a limit when it gains size and gives up released.
func (s *Scheduler) fitsUnder(sh *share, limit, size, released *resource.Vector) bool {
	return s.calc.FitsBeside(size, &sh.used, released, limit)
}

func (v *search) allows(c *claim, limit, size, released *resource.Vector) bool {
	return v.fitsUnder(c.holder.leaf, limit, size, released) && v.withinUserLimit(c.holder, v.pass, released)
}

// choose returns the best candidate with room for an ask now, and the first that
// is large enough at all. Without either, it says how the search goes on.
func (v *search) choose(a *app, ask *state.Ask) (roomy, large *node, refusal verdict) {
	refusal = nextApp
	best := logpb.Locality(-1)
	for i, n := range v.candidates {
		if a.queue.BinPacking {
			n = v.candidates[len(v.candidates)-1-i]
		}
		if !ask.Size.FitsIn(&n.Capacity) || v.skipped(n, v.now) {
			continue
		}
		locality, outcome := v.offer(a, ask, n)
		if outcome != found {
			if refusal != declines {
				refusal = outcome
			}
			continue
		}
		if large = cmp.Or(large, n); locality > best && ask.Size.FitsIn(&n.Free) {
			if roomy, best = n, locality; ask.Wanted == 0 || best == logpb.Locality_LOCALITY_HOST {
				break
			}
		}
	}
	if large != nil {
		refusal = found
	}
	return roomy, large, refusal
}

// reservationToTrade picks one of an ask's reserved nodes. Only one in this partition makes room under its limits.
func (v *search) reservationToTrade(ask *state.Ask, forRoom bool) uint32 {
	for _, number := range ask.Reservations {
		if !forRoom || v.nodes.Get(number).partition == v.partition {
			return number
		}
	}
	return 0
}
