package scheduler

import (
	"slices"

	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// app is an app that has not ended, or whose containers are still stopping.
type app struct {
	*state.App
	queue  *queue
	user   *user
	claims []*claim

	// rank orders the apps of a leaf: by usage if it is fair, and otherwise by priority.
	rank  float64
	drain uint64
	// priority is the one under which it is listed as waiting.
	priority int32
	// The index counts the app as these say.
	unfinished, asking bool
	phase              state.Phase
	// reopened says that an ask may now fit on nodes where nothing did.
	reopened bool
	stale    bool

	// Nearly every app has one claim, which is kept here so that the two reach the processor's cache together.
	claimRoom [1]*claim
	first     claim
	memory
}

// memory is what this leader knows of an app beyond the log.
type memory struct {
	// heard is when its master last called, and progress what it said then.
	heard    int64
	progress float32
	// clocks is keyed by the number of an outstanding ask.
	clocks map[uint32]askClock
}

func (a *app) before(other *app) bool {
	if a.priority != other.priority {
		return a.priority > other.priority
	}
	return a.Number < other.Number
}

// askClock holds the waits that YARN counts in node visits.
type askClock struct {
	// reserved is when the ask last made or lost a reservation.
	reserved int64
	// missing is since when it has found no unlabelled node.
	missing int64
	// offered is when it first declined a node for its locality, or 0.
	offered int64
}

type userKey struct {
	name string
	kind state.Kind
}

// user is one user in one leaf queue, on one kind of node.
type user struct {
	userKey
	weight float64
	// tracked counts the user's apps in the index.
	tracked                             int
	pendingApps, activeApps, askingApps int
	holders                             []*holder
}

// holder is one user in one leaf's share.
type holder struct {
	user *user
	leaf *share
	// part is the user's dominant share of the partition, in fixed point so that sums do not drift.
	part int64
	// asking counts the user's listed claims.
	asking [passes]int32
	// weighted says that the user's weight is not 1.
	weighted bool
	// used includes reserved and leaving.
	used, reserved, leaving resource.Vector
	mastersUsed             resource.Vector
}

const partUnit = 1 << 48

// claim is one app in one leaf's share.
type claim struct {
	// rank and number repeat the app's, and label the partition's, so that ordering and finding follow no pointer.
	rank   float64
	number uint32
	listed [passes]bool
	// unusual says that something is reserved or leaving.
	unusual bool
	holder  *holder
	// onlySize is set if the app has just one ask, and that is for this partition.
	onlySize *resource.Vector
	app      *app
	label    string
	// pending is what the queues count of wanted.
	pending, wanted int64
	// used includes reserved and leaving.
	used, reserved, leaving resource.Vector
}

func (c *claim) before(other *claim) bool {
	if c.rank != other.rank {
		return c.rank < other.rank
	}
	return c.number < other.number
}

func (s *Scheduler) trackApp(a *state.App) *app {
	q, key := s.queues[a.Queue], userKey{a.Spec.GetUser(), a.Kind()}
	if q.users[key] == nil {
		q.users[key] = &user{userKey: key, weight: float64(q.Weight(key.name))}
	}
	view := &app{App: a, queue: q, user: q.users[key], memory: memory{heard: s.now}, priority: a.Priority}
	view.user.tracked++
	s.apps.Add(a.Number, view)
	q.members[view] = struct{}{}
	s.touchApp(view)
	return view
}

func (s *Scheduler) touchApp(a *app) {
	mark(&s.staleApps, a, &a.stale)
	if a.drain != s.drains {
		a.drain, s.changed = s.drains, append(s.changed, a.Number)
	}
}

func (a *app) claimIn(label string) *claim {
	for _, c := range a.claims {
		if c.label == label {
			return c
		}
	}
	return nil
}

func (s *Scheduler) claimOf(a *app, label string) *claim {
	c := a.claimIn(label)
	if c != nil {
		return c
	}
	if c = &a.first; a.claims == nil {
		a.claims = a.claimRoom[:0]
	} else {
		c = &claim{}
	}
	p := s.partitionOf(a.user.kind, label)
	c.app, c.number, c.label, c.holder = a, a.Number, p.label, a.user.holderOf(s.shareOf(a.queue, p))
	a.claims = append(a.claims, c)
	return c
}

func (u *user) holderOf(leaf *share) *holder {
	for _, h := range u.holders {
		if h.leaf == leaf {
			return h
		}
	}
	h := &holder{user: u, leaf: leaf, weighted: u.weight != 1}
	u.holders, leaf.holders = append(u.holders, h), append(leaf.holders, h)
	return h
}

// untrack takes an app that counts for nothing any more out of the index.
func (s *Scheduler) untrack(a *app) {
	s.apps.Remove(a.Number)
	delete(a.queue.members, a)
	if a.user.tracked--; a.user.tracked == 0 {
		delete(a.queue.users, a.user.userKey)
		for _, h := range a.user.holders {
			at := slices.Index(h.leaf.holders, h)
			h.leaf.holders = slices.Delete(h.leaf.holders, at, at+1)
		}
	}
}

// retrack counts an app anew after its queue or priority has changed. The index must have been settled before that.
func (s *Scheduler) retrack(a *app) {
	live := a.App
	// Counting an empty stand-in takes everything out of the old queue.
	a.App = &state.App{Number: live.Number, Spec: live.Spec, State: modelpb.AppState_APP_STATE_KILLED}
	for _, usage := range live.Usage {
		a.Usage = append(a.Usage, state.Usage{Label: usage.Label})
	}
	s.recount(a)
	s.untrack(a)
	s.trackApp(live).memory = a.memory
}
