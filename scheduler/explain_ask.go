package scheduler

import (
	"fmt"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// census sorts the nodes that could serve an ask, each count a part of the one before.
type census struct {
	nodes, large, permitted, live int
	// roomy holds the live, unreserved nodes with room now.
	roomy []*node
	// spurned counts the nodes with room that the ask's places or blacklist rule out.
	spurned int
	// skipped is one of the permitted nodes that are not live.
	skipped *node
	// largest is the most that a node has, free the sum of the live nodes' room, and mostFree the most on one.
	largest, free, mostFree resource.Vector
}

func (s *Scheduler) censusFor(a *app, ask *state.Ask, p *partition) (c census) {
	for _, n := range s.slots {
		if n == nil || !n.partition.serves(p.kind, ask.Label) {
			continue
		}
		if c.nodes, c.largest = c.nodes+1, c.largest.Max(n.Capacity); !ask.Size.FitsIn(&n.Capacity) {
			continue
		}
		c.large++
		hasRoom := n.partition == p && s.offersRoom(n) && ask.Size.FitsIn(&n.Free) && !s.skipped(n, s.now)
		if !usable(n, a, ask) {
			if hasRoom {
				c.spurned++
			}
			continue
		}
		if c.permitted++; s.closed(n) {
			c.skipped = n
			continue
		}
		if c.live++; hasRoom {
			c.roomy = append(c.roomy, n)
		}
		if n.partition == p {
			c.free, c.mostFree = c.free.Add(n.Free.Max(nothing)), c.mostFree.Max(n.Free)
		}
	}
	return c
}

func (s *Scheduler) explainAsk(a *app, ask *state.Ask) Explanation {
	c := a.claimIn(ask.Label)
	nodes := s.censusFor(a, ask, c.holder.leaf.partition)
	for _, check := range []func(*claim, *state.Ask, census) (Explanation, bool){s.explainNodes, s.explainLimits, s.explainRoom} {
		if why, binds := check(c, ask, nodes); binds {
			return why
		}
	}
	return s.explainOrder(c, ask, nodes)
}

func nodesOf(label string) string {
	if label == "" {
		return "without a label"
	}
	return "with the label " + label
}

// explainNodes looks for the lack of any node that could serve the ask.
func (s *Scheduler) explainNodes(c *claim, ask *state.Ask, nodes census) (Explanation, bool) {
	switch leaf := c.holder.leaf; {
	case !leaf.accessible:
		return never(NoPartition, "queue %s may not use the label %s; add it to %s%s.accessible-node-labels, or move the app", leaf.queue.Path, ask.Label, keyPrefix, leaf.queue.Path), true
	case leaf.partition.fleet.nodes == 0:
		return noNodes(c.app), true
	case nodes.nodes == 0:
		return never(NoPartition, "there is no running %v %s; start one, or relabel one with `capstan node update`", leaf.partition.kind, nodesOf(ask.Label)), true
	case nodes.large == 0:
		return never(NoNodeFits, "a container of <%s> is larger than any node %s, which have at most <%s>; add a larger %v, or ask for less",
			s.describe(ask.Size), nodesOf(ask.Label), s.describe(nodes.largest), leaf.partition.kind), true
	case nodes.permitted == 0:
		return never(Locality, "its strict hosts and racks, or its blacklist, rule out all %d nodes that are large enough; its master must relax them", nodes.large), true
	case nodes.live == 0:
		return notYet(NodesSkipped, "all %d nodes that could hold it are skipped, such as %s (%s); see `capstan node list`",
			nodes.permitted, nodes.skipped.Spec.GetName(), s.ClosedReason(nodes.skipped.Number)), true
	}
	return Explanation{}, false
}

// explainLimits looks for a queue's maximum, and then the user's limit.
func (s *Scheduler) explainLimits(c *claim, ask *state.Ask, _ census) (Explanation, bool) {
	h, total := c.holder, c.holder.leaf.partition.total
	for sh := h.leaf; sh.parent != nil && !total.IsZero(); sh = sh.parent {
		// A maximum that is no tighter than the parent's is the parent's to answer for.
		if !s.calc.Fits(&ask.Size, &sh.maximum) && s.calc.Fits(&ask.Size, &sh.parent.maximum) {
			return never(QueueMaximum, "a container of %s is larger than the maximum of queue %s, %s of %s; raise %s, or ask for less",
				s.counted(ask.Size), sh.queue.Path, s.counted(sh.maximum), s.counted(total), sh.key("maximum-capacity")), true
		}
	}
	for sh := h.leaf; sh.parent != nil; sh = sh.parent {
		atMaximum := s.full(sh, &sh.maximum, &c.reserved) || !s.fitsUnder(sh, &sh.maximum, &ask.Size, s.tradable(&c.reserved))
		if atMaximum && s.calc.Counted(sh.maximum) != s.calc.Counted(sh.parent.maximum) {
			return notYet(QueueMaximum, "queue %s holds %s (%s), and %s more would exceed its maximum of %s; wait for its containers to end, or raise %s",
				sh.queue.Path, s.counted(sh.used), s.holdersBelow(sh), s.counted(ask.Size), s.counted(sh.maximum), sh.key("maximum-capacity")), true
		}
	}
	if s.withinUserLimit(h, own, s.tradable(&c.reserved)) {
		return Explanation{}, false
	}
	leaf, q := h.leaf, h.leaf.queue
	arithmetic := fmt.Sprintf("the queue is shared among %d users who ask, with a minimum-user-limit-percent of %v", leaf.askers().users, q.MinimumUserLimit)
	setting := "minimum-user-limit-percent"
	if most := s.calc.Up(leaf.userCap); s.calc.Compare(&total, &leaf.userLimit[own], &most) >= 0 {
		arithmetic, setting = fmt.Sprintf("the guarantee of %s × user-limit-factor %v", s.counted(leaf.guarantee), q.UserLimitFactor), "user-limit-factor"
	}
	if h.user.weight != 1 {
		arithmetic += fmt.Sprintf(", × the user's weight of %.4g", h.user.weight)
	}
	return notYet(UserLimit, "%s holds %s in queue %s, above the limit of %s for one user (%s); wait for their containers to end, or raise %s%s.%s",
		h.user.name, s.counted(h.used), q.Path, s.counted(s.weighted(h.user, leaf.userLimit[own])), arithmetic, keyPrefix, q.Path, setting), true
}

// explainRoom looks for the lack of room now.
func (s *Scheduler) explainRoom(c *claim, ask *state.Ask, nodes census) (Explanation, bool) {
	leaf, root := c.holder.leaf, c.holder.leaf.partition.shares[0]
	switch rootHasRoom := !s.full(root, &root.maximum, &c.reserved) && s.fitsUnder(root, &root.maximum, &ask.Size, s.tradable(&c.reserved)); {
	case len(nodes.roomy) > 0 && rootHasRoom:
		return Explanation{}, false
	case len(nodes.roomy) == 0 && nodes.spurned > 0:
		return notYet(Locality, "%d nodes have room, but its strict hosts and racks, or its blacklist, rule them out; wait, or have its master relax them", nodes.spurned), true
	case rootHasRoom && ask.Size.FitsIn(&nodes.free):
		return notYet(NoNodeFits, "<%s> is free in all, but no unreserved node has room for <%s>: the most on one is <%s>; %s",
			s.describe(nodes.free), s.describe(ask.Size), s.describe(nodes.mostFree), s.outlook(c, ask)), true
	case nodes.skipped != nil && ask.Size.FitsIn(&nodes.skipped.Free):
		return notYet(NodesSkipped, "the live nodes are full, and %d are skipped, such as %s (%s); see `capstan node list`",
			nodes.permitted-nodes.live, nodes.skipped.Spec.GetName(), s.ClosedReason(nodes.skipped.Number)), true
	default:
		return notYet(ClusterFull, "the nodes %s have <%s>, of which <%s> is taken (%s), which leaves no room for <%s>; %s", nodesOf(ask.Label),
			s.describe(leaf.partition.total), s.describe(root.used.Sub(root.reserved)), s.holdersBelow(root), s.describe(ask.Size), s.outlook(c, ask)), true
	}
}

// explainOrder runs the real search on the nodes that have room, since no limit of the app's own binds.
func (s *Scheduler) explainOrder(c *claim, ask *state.Ask, nodes census) Explanation {
	v := search{Scheduler: s, now: s.now, partition: c.holder.leaf.partition, candidates: nodes.roomy, retryAt: Never}
	best, _, _ := v.choose(c.app, ask)
	if best == nil {
		return notYet(Locality, "%d nodes have room, but it waits up to %v for one of its %d preferred hosts and racks; lower %snode-locality-delay to wait less",
			len(nodes.roomy), s.config.Liveness.Heartbeat, ask.Wanted, keyPrefix)
	}
	if v.candidates = []*node{best}; s.config.Async.MultiNode {
		v.candidates = v.partition.byUsage
	}
	switch {
	case !s.config.ContinueLooking && s.gateOpens(c.app, ask) > s.now:
		return notYet(NoNodeFits, "it waits for room on node %s, which it has reserved, though %d others have room; set %sreservations-continue-look-all-nodes to let it move",
			s.nodes.Get(ask.Reservations[0]).Spec.GetName(), len(nodes.roomy), keyPrefix)
	case v.run():
		return Explanation{Reason: NotWaiting, Message: fmt.Sprintf("%d nodes have room, and it is being served in its turn", len(nodes.roomy))}
	case v.blocker == nil:
		return notYet(ClusterFull, "%d nodes have room, but its queue has all that the others leave it (%s); %s",
			len(nodes.roomy), s.holdersBelow(v.partition.shares[0]), s.outlook(c, ask))
	}
	return notYet(QueueOrder, "%d nodes have room, but it is kept for %s in queue %s, which comes first and asks for more than its queue can have now; see `capstan app why %[2]s`",
		len(nodes.roomy), s.AppName(v.blocker.Number), v.blocker.Queue)
}
