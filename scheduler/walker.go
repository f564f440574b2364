package scheduler

import (
	"math/rand/v2"

	"capstan/proto/logpb"
)

// Step is what a Walker has to say.
type Step uint8

const (
	// Proposed comes with a commit request.
	Proposed Step = iota
	// Searching means that the walker paused to let go of the draft, and should be called again.
	Searching
	// Idle means that nothing can be placed until the scheduler's Version rises or RetryAt comes.
	Idle
)

// visitsPerStep bounds how long one step keeps the draft from changing.
const visitsPerStep = 32

// Walker is one schedule thread's own state. It makes passes, each from a
// random start and wrapping round, over nodes or over partitions, with at most
// one request for each visit. It only reads the scheduler.
type Walker struct {
	random *rand.Rand
	// The pass has yet to cover position up to end, and then 0 up to wrapEnd.
	position, end, wrapEnd int
	// began is the version at the start of the pass, or 0 if another pass must follow.
	began uint64

	// misses remembers, for each node or partition, the last visit that gave nothing.
	misses []miss
	// lessons remembers the last search of each partition that gave nothing, which rules out similar nodes too.
	lessons map[*partition]lesson
	retryAt int64
	// busySince is when the walker was last idle, and requests counts those since.
	busySince int64
	requests  uint64
	sets      []*bitset
}

type miss struct {
	version uint64
	limited bool
}

// current reports whether nothing has changed in a partition that could have turned the miss into a request.
func (m miss) current(p *partition) bool {
	return m.version >= p.opened && (!m.limited || m.version >= p.changed)
}

type lesson struct {
	miss
	needs needs
}

// NewWalker returns a walker whose starts follow from the seed.
func NewWalker(seed uint64) *Walker {
	return &Walker{random: rand.New(rand.NewPCG(seed, 0)), retryAt: Never, lessons: map[*partition]lesson{}}
}

// RetryAt is when an idle walker should be called although nothing has changed.
func (w *Walker) RetryAt() int64 { return w.retryAt }

// Next continues the pass until it has a request.
func (w *Walker) Next(s *Scheduler, now int64) (Request, Step) {
	if now >= w.retryAt {
		clear(w.misses)
		clear(w.lessons)
		w.retryAt, w.began = Never, 0
	}
	places := len(s.slots)
	if s.config.Async.MultiNode {
		places = len(s.partitions)
	}
	if len(w.misses) < places {
		w.misses = append(w.misses, make([]miss, places-len(w.misses))...)
	}
	w.selectNodes(s)
	for visits := 0; visits < visitsPerStep; {
		at, ok := w.advance(s, places)
		if !ok {
			if w.began == s.version || places == 0 {
				w.requests = 0
				return Request{}, Idle
			}
			start := w.random.IntN(places)
			w.position, w.end, w.wrapEnd, w.began = start, places, start, s.version
			continue
		}
		request, proposed, searched := w.visit(s, at, now)
		if proposed {
			if w.began, w.requests = 0, w.requests+1; w.requests == 1 {
				w.busySince = now
			}
			return request, Proposed
		}
		if searched {
			visits++
		}
	}
	return Request{}, Searching
}

// selectNodes narrows the pass to nodes that could yield something: the ripe, and the open where there is demand.
func (w *Walker) selectNodes(s *Scheduler) {
	w.sets = w.sets[:0]
	if s.ripe.size > 0 {
		w.sets = append(w.sets, &s.ripe)
	}
	for _, p := range s.partitions {
		if p.open.size > 0 && (p.wanted(own) || p.wanted(borrowed)) {
			w.sets = append(w.sets, &p.open)
		}
	}
}

// advance returns the next place of the pass, if it has one left.
func (w *Walker) advance(s *Scheduler, places int) (int, bool) {
	for len(w.sets) > 0 {
		at, end := w.position, min(w.end, places)
		if !s.config.Async.MultiNode {
			at = firstOf(w.sets, at, end)
		}
		if at < end {
			w.position = at + 1
			return at, true
		}
		if w.wrapEnd == 0 {
			break
		}
		w.position, w.end, w.wrapEnd = 0, w.wrapEnd, 0
	}
	w.end, w.wrapEnd = 0, 0
	return 0, false
}

// visit searches one node or partition, unless nothing has changed since it last gave nothing.
func (w *Walker) visit(s *Scheduler, at int, now int64) (request Request, proposed, searched bool) {
	var n *node
	var p *partition
	var changed uint64
	if s.config.Async.MultiNode {
		p = s.partitions[at]
	} else {
		n = s.slots[at]
		p, changed = n.partition, n.changed
	}
	last := &w.misses[at]
	if last.version >= changed && last.current(p) {
		return request, false, false
	}
	if learnt, ok := w.lessons[p]; ok && n != nil && n.open && learnt.current(p) && !learnt.needs.metBy(n) {
		return request, false, false
	}
	v := search{Scheduler: s, now: now, partition: p, retryAt: Never, turn: w.turn(s, now), hasty: n != nil}
	if proposed = v.visit(n); !proposed && (v.turn != turn{} || v.skimped) {
		// Only a whole search in the true order may be remembered as a miss.
		v.turn, v.hasty = turn{}, false
		proposed = v.visit(n)
	}
	if !proposed {
		*last, w.retryAt = miss{version: s.version, limited: v.limited}, min(w.retryAt, v.retryAt)
		if n != nil && v.candidates != nil {
			if len(w.lessons) > len(s.partitions) {
				// The index has been rebuilt, with new partitions.
				clear(w.lessons)
			}
			w.lessons[p] = lesson{*last, v.needs}
		}
	}
	return v.request, proposed, true
}

func (v *search) visit(n *node) bool {
	if n == nil {
		return v.visitPartition()
	}
	return v.visitNode(n)
}

// visitNode serves a node's reservation if it has one, and otherwise the queues.
func (v *search) visitNode(n *node) bool {
	switch {
	case v.skipped(n, v.now):
		return false
	case v.ripe.has(n.slot):
		v.request = v.fulfil(n)
		return true
	case n.open:
		v.candidates = v.slots[n.slot : n.slot+1]
		return v.run()
	default:
		return false
	}
}

// visitPartition serves the partition's reservations, and then the queues, on the node that suits each best.
func (v *search) visitPartition() bool {
	sets, end := []*bitset{&v.ripe}, len(v.slots)
	for at := firstOf(sets, 0, end); at < end; at = firstOf(sets, at+1, end) {
		if n := v.slots[at]; n.partition == v.partition && v.visitNode(n) {
			return true
		}
	}
	v.candidates = v.partition.byUsage
	return len(v.candidates) > 0 && v.run()
}

// allocateOn is scheduling without threads: a heartbeat fills its own node, up to the caps.
func (s *Scheduler) allocateOn(n *node) {
	caps := s.config.PerHeartbeat
	for containers, offSwitch := 0, 0; containers < caps.Containers && offSwitch < caps.OffSwitch; {
		s.Settle()
		v := search{Scheduler: s, now: s.now, partition: n.partition, hasty: true}
		if !v.visitNode(n) {
			return
		}
		a := s.apps.Get(v.request.App)
		locality, _ := localityOn(a, a.Ask(v.request.Ask), n)
		if s.Commit(v.request) != Accepted || v.request.Reserve {
			return
		}
		if !v.request.Decline {
			if containers++; locality == logpb.Locality_LOCALITY_ANY {
				offSwitch++
			}
		}
	}
}
