package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Reason is one word for why an app waits.
type Reason string

// The reasons, in the order in which they are looked for.
const (
	NotWaiting      Reason = "none"
	MaxParallelApps Reason = "max_parallel_apps"
	MasterLimit     Reason = "am_limit"
	UserMasterLimit Reason = "user_am_limit"
	NoPartition     Reason = "partition"
	NodesSkipped    Reason = "nodes_skipped"
	QueueMaximum    Reason = "queue_maximum"
	UserLimit       Reason = "user_limit"
	Locality        Reason = "locality"
	ClusterFull     Reason = "cluster_full"
	NoNodeFits      Reason = "no_node_fits"
	QueueOrder      Reason = "queue_order"
)

// Explanation says why an app waits: the binding limit with its arithmetic, who holds the capacity, and what to change.
type Explanation struct {
	Reason  Reason
	Message string
	// Never says that waiting will not help.
	Never bool
}

func notYet(reason Reason, format string, args ...any) Explanation {
	return Explanation{Reason: reason, Message: "not yet: " + fmt.Sprintf(format, args...)}
}

func never(reason Reason, format string, args ...any) Explanation {
	return Explanation{Reason: reason, Message: "never with this configuration: " + fmt.Sprintf(format, args...), Never: true}
}

// Explain puts an app through the scheduler's own checks, and reports the first that it fails. It only reads.
func (s *Scheduler) Explain(number uint32) Explanation {
	switch a := s.apps.Get(number); {
	case a == nil || a.Ended():
		return Explanation{Reason: NotWaiting, Message: "it has ended"}
	case a.Phase == state.Parked:
		return s.explainParked(a)
	case a.Phase == state.Pending:
		return s.explainPending(a)
	case len(a.Outstanding) == 0:
		return Explanation{Reason: NotWaiting, Message: "it has all the containers that it has asked for"}
	default:
		return s.explainAsk(a, a.Outstanding[0])
	}
}

func (s *Scheduler) explainParked(a *app) Explanation {
	who, key := "user "+a.user.name, "user."+a.user.name
	running, limit := s.runnable[a.user.userKey], s.config.UserMaxParallelApps(a.user.name)
	if q := a.queue.crowded(a.user.kind); q != nil {
		who, key, running, limit = "queue "+q.Path, q.Path, q.runnable[a.user.kind], q.MaxParallelApps
	}
	if limit == 0 {
		return never(MaxParallelApps, "%s may run no apps at all; raise %s%s.max-parallel-apps", who, keyPrefix, key)
	}
	return notYet(MaxParallelApps, "%s runs %d apps, and may run %d at once; wait for one to end, or raise %s%s.max-parallel-apps", who, running, limit, keyPrefix, key)
}

func noNodes(a *app) Explanation {
	return notYet(NoNodeFits, "the cluster has no running %v; start one", a.user.kind)
}

func (s *Scheduler) explainPending(a *app) Explanation {
	c := a.claimIn(a.Spec.GetMasterLabel())
	if s.fleets[a.user.kind].nodes == 0 || c == nil {
		return noNodes(a)
	}
	h, leaf := c.holder, c.holder.leaf
	size, limits := resource.FromList(a.Spec.GetMasterSize()), s.masterLimitsOf(leaf)
	key, share := leaf.key("maximum-am-resource-percent"), leaf.queue.MasterShare(leaf.partition.label)
	obstacle := s.masterObstacle(h, size, limits)
	if obstacle == NotWaiting {
		return notYet(MasterLimit, "the AM limits of %s have risen since they kept it out; they are looked at again when an app there comes or goes, or the nodes or configuration change", leaf.queue.Path)
	}
	if obstacle == UserMasterLimit {
		return notYet(UserMasterLimit, "%s's masters in %s hold %s, and with this one's %s would exceed the user's AM limit of %s "+
			"(the guarantee of %s × %v × user-limit-factor %v, shared among %d users); wait for one to end, or raise %s or %s",
			a.user.name, leaf.queue.Path, s.counted(h.mastersUsed), s.counted(size), s.counted(s.userMasterLimit(h, limits)),
			s.counted(leaf.guarantee), share, leaf.queue.UserLimitFactor, max(limits.users, 1), key, keyPrefix+leaf.queue.Path+".user-limit-factor")
	}
	holders := s.largestHolders(leaf.partition, len(leaf.holders), func(i int) (string, resource.Vector) { return leaf.holders[i].user.name, leaf.holders[i].mastersUsed })
	return notYet(MasterLimit, "masters in %s hold %s (%s), and with this one's %s would exceed the AM limit of %s (%v of what the queue can have); wait for one to end, or raise %s",
		leaf.queue.Path, s.counted(leaf.mastersUsed), holders, s.counted(size), s.counted(limits.queue), share, key)
}

// key returns the full name of one of a share's settings.
func (sh *share) key(setting string) string {
	if label := sh.partition.label; label != "" {
		setting = "accessible-node-labels." + label + "." + setting
	}
	return keyPrefix + sh.queue.Path + "." + setting
}

// counted describes the resources that limits look at.
func (s *Scheduler) counted(v resource.Vector) string {
	if !s.calc.Dominant {
		return resource.FormatMemory(v[resource.Memory])
	}
	return "<" + s.describe(v) + ">"
}

// largestHolders names the three of n that hold the most.
func (s *Scheduler) largestHolders(p *partition, n int, holding func(i int) (string, resource.Vector)) string {
	type entry struct {
		name string
		held resource.Vector
	}
	var entries []entry
	for i := range n {
		if name, held := holding(i); !held.IsZero() {
			entries = append(entries, entry{name, held})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(s.calc.Compare(&p.total, &b.held, &a.held), cmp.Compare(a.name, b.name))
	})
	var parts []string
	for _, e := range entries[:min(len(entries), 3)] {
		parts = append(parts, e.name+" "+s.counted(e.held))
	}
	if len(entries) > len(parts) {
		parts = append(parts, fmt.Sprintf("and %d more", len(entries)-len(parts)))
	}
	return cmp.Or(strings.Join(parts, ", "), "nobody")
}

// holdersBelow names who holds a share's capacity: a leaf's users, or the leaves below a parent.
func (s *Scheduler) holdersBelow(sh *share) string {
	if sh.queue.Leaf() {
		return s.largestHolders(sh.partition, len(sh.holders), func(i int) (string, resource.Vector) { return sh.holders[i].user.name, sh.holders[i].used })
	}
	return s.largestHolders(sh.partition, len(sh.partition.shares), func(i int) (string, resource.Vector) {
		if leaf := sh.partition.shares[i]; leaf.queue.Leaf() && leaf.within(sh) {
			return leaf.queue.Path, leaf.used
		}
		return "", nothing
	})
}
