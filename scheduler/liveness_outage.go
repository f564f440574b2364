package scheduler

import "capstan/scheduler/state"

// An outage is the silence of so many agents at once that the network is the likelier cause. Losing them early
// would run their tasks twice and kill the first copies when the network is back, so only the long limit applies.
//
// It follows from which nodes are silent, which the log records, so a new leader finds it again at its first tick.
type outage struct {
	ongoing bool
	// seen is when it was last ongoing. Nodes return one by one, so the short limit counts from then.
	seen int64
}

const (
	// An outage takes one in outageShare of the running nodes, and at least outageNodes.
	outageShare = 3
	outageNodes = 2

	outageReason = ", with so many others that the network is suspected"
)

// unexplained reports whether a node has been silent for more than a moment, without having said why.
func (s *Scheduler) unexplained(n *node) bool {
	moment := min(loggedSkip, s.config.Liveness.DeadNodeExpiry.Milliseconds()/2)
	return s.skipped(n, s.now) && !n.Restarting && (n.Silent || s.now-n.heard >= moment)
}

func (s *Scheduler) watchForOutage() {
	silent, agents := 0, s.fleets[state.Agents].nodes
	for _, n := range s.slots {
		if n != nil && n.Kind == state.Agents && s.unexplained(n) {
			silent++
		}
	}
	o, waits := &s.liveness.outage, s.config.Liveness
	ongoing := silent >= outageNodes && silent*outageShare >= agents
	switch {
	case ongoing && !o.ongoing:
		s.note("%d of %d nodes are silent, so the network is suspected: none is lost before %v of silence; "+
			"give up those that are really down with `capstan node remove`", silent, agents, waits.NodeExpiry)
	case !ongoing && o.ongoing:
		s.note("the network is no longer suspected; %d of %d nodes are still silent, and those gone from gossip are lost in %v",
			silent, agents, waits.DeadNodeExpiry)
	}
	if o.ongoing = ongoing; ongoing {
		o.seen = s.now
	}
}
