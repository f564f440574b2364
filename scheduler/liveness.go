package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/state"
)

const (
	// loggedSkip is how long, in milliseconds, a skip lasts before the log records it for the next leader.
	loggedSkip = 5_000
	// skipNoteInterval is the least time between two lines about skipped nodes.
	skipNoteInterval = 10_000
	// rememberedNodes is how many lost or shut-down nodes stay listed.
	rememberedNodes = 10_000
	// enoughGreeted is how many of a label's agents must have attached to a leader before it passes over those that have not.
	// With fewer, all that waited through the election would pile up on the first to arrive.
	enoughGreeted = 32
)

// pulse is what this leader has heard of a node. It is outside the log.
type pulse struct {
	heard int64
	// died is when gossip saw it die since then, or its stream closed, or zero.
	died     int64
	detached bool
	// arriving says that a NodeManager has yet to show, by a heartbeat, that it has its keys.
	arriving bool
	// awaited says that an agent has yet to attach to this leader.
	awaited bool
	// noted says that the present skip has had its line in the server's log.
	noted bool
}

type liveness struct {
	lastSkipNote int64
	trimDue      bool
	outage       outage
	// greeted counts, by label, the agents that are no longer awaited.
	greeted map[string]int
}

// skipped reports whether a running node is left out of scheduling.
func (s *Scheduler) skipped(n *node, now int64) bool {
	return n.Silent || n.died != 0 || n.arriving || now-n.heard > s.config.Liveness.Skip.Milliseconds()
}

// passedOver reports whether a launch on a node would wait for its agent to attach, while enough others are ready.
// Only the search heeds it. To preemption and to operators, the node's room is there.
func (s *Scheduler) passedOver(n *node) bool {
	return n.awaited && s.liveness.greeted[n.Spec.GetLabel()] >= enoughGreeted
}

func (s *Scheduler) greet(label string) {
	if s.liveness.greeted[label]++; s.liveness.greeted[label] != enoughGreeted {
		return
	}
	for _, n := range s.slots {
		if n != nil && n.awaited && n.Spec.GetLabel() == label {
			s.touchNode(n)
		}
	}
}

// SkipReason says why a node gets no new containers, or is empty if it does.
func (s *Scheduler) SkipReason(number uint32) string {
	switch n := s.nodes.Get(number); {
	case n == nil:
		return "not running"
	case !s.skipped(n, s.now):
		return ""
	case n.Restarting:
		return "its agent has stopped"
	case s.liveness.outage.ongoing && n.Kind == state.Agents:
		return n.symptom() + outageReason
	default:
		return n.symptom()
	}
}

func (p *pulse) symptom() string {
	switch {
	case p.detached:
		return "its agent has disconnected"
	case p.arriving:
		return "it has registered, and has yet to send a heartbeat"
	case p.died != 0:
		return "gone from gossip"
	default:
		return "heartbeat timed out"
	}
}

// revive notes a sign of life.
func (s *Scheduler) revive(n *node) {
	if n.awaited || s.skipped(n, s.now) {
		s.touchNode(n)
	}
	if n.awaited {
		s.greet(n.Spec.GetLabel())
	}
	if n.pulse = (pulse{heard: s.now}); n.Silent {
		s.logSilence(n, false, false)
	}
}

// NodeDied notes that gossip has seen a node die. It is skipped until its next heartbeat.
func (s *Scheduler) NodeDied(name string) {
	if known := s.state.NodeNamed(name); known != nil && known.Running() && known.Kind == state.Agents {
		n := s.nodes.Get(known.Number)
		n.died = cmp.Or(n.died, s.now)
	}
}

// NodeDetached notes that a node can no longer be sent orders. It is skipped until it registers again.
func (s *Scheduler) NodeDetached(number uint32) {
	if n := s.runningNode(number); n != nil {
		n.died, n.detached = cmp.Or(n.died, s.now), true
	}
}

// Overlook discounts some milliseconds in which the leader itself did not run, and so could hear nobody.
func (s *Scheduler) Overlook(pause int64) {
	for a := range s.apps.From(0) {
		a.heard = min(a.heard+pause, s.now)
	}
	s.began = min(s.began+pause, s.now)
	s.liveness.outage.seen = min(s.liveness.outage.seen+pause, s.now)
	for _, n := range s.slots {
		if n != nil {
			n.heard = min(n.heard+pause, s.now)
			s.touchNode(n)
		}
	}
}

func (s *Scheduler) logSilence(n *node, silent, restarting bool) {
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeSilence{NodeSilence: &logpb.NodeSilence{Node: n.Number, Silent: silent, Restarting: restarting}}})
	s.touchNode(n)
	if silent {
		s.unreserveAll(n)
	}
}

// Tick does what time makes due: it acts on silence and lifetimes, tends
// auto-created queues, and runs preemption. inGossip reports whether the gossip pool holds a node to be alive.
func (s *Scheduler) Tick(inGossip func(name string) bool) {
	s.Settle()
	s.watchForOutage()
	var unnoted []*node
	for _, n := range s.slots {
		if n == nil || !s.skipped(n, s.now) {
			continue
		}
		if s.lost(n, inGossip) {
			s.RemoveNode(n.Number, modelpb.NodeState_NODE_STATE_LOST)
			continue
		}
		since := n.heard + s.config.Liveness.Skip.Milliseconds()
		if since = min(since, cmp.Or(n.died, since)); !n.Silent && s.now-since >= loggedSkip {
			s.logSilence(n, true, false)
		}
		if !n.noted && !n.arriving {
			unnoted = append(unnoted, n)
		}
	}
	s.noteSkips(unnoted)
	s.expireManagers()
	s.trimNodes()
	s.enforceDrains()
	s.expireApps()
	s.tendQueues()
	s.requestSweeps()
	s.monitor()
}

func (s *Scheduler) lost(n *node, inGossip func(name string) bool) bool {
	silence, waits := s.now-n.heard, s.config.Liveness
	if silence >= waits.NodeExpiry.Milliseconds() {
		return true
	}
	silence = min(silence, s.now-s.liveness.outage.seen)
	return silence >= waits.DeadNodeExpiry.Milliseconds() && n.Spec.GetGossips() && !n.Restarting && !inGossip(n.Spec.GetName())
}

func (s *Scheduler) noteSkips(nodes []*node) {
	if last := s.liveness.lastSkipNote; len(nodes) == 0 || last != 0 && s.now-last < skipNoteInterval {
		return
	}
	s.liveness.lastSkipNote = s.now
	var examples []string
	for _, n := range nodes {
		if n.noted = true; len(examples) < 5 {
			examples = append(examples, fmt.Sprintf("%s (%s)", n.Spec.GetName(), s.SkipReason(n.Number)))
		}
	}
	s.note("skipping %d more nodes: %s", len(nodes), strings.Join(examples, ", "))
}

// trimNodes forgets the nodes that were removed longest ago.
func (s *Scheduler) trimNodes() {
	if !s.liveness.trimDue {
		return
	}
	s.liveness.trimDue = false
	removed := slices.DeleteFunc(slices.Collect(s.state.Nodes(0)), present)
	slices.SortStableFunc(removed, func(a, b *state.Node) int { return cmp.Compare(a.Removed, b.Removed) })
	for _, n := range removed[:max(len(removed)-rememberedNodes, 0)] {
		s.dismissManager(n)
		s.emit(&logpb.Record{Kind: &logpb.Record_NodeForgotten{NodeForgotten: n.Number}})
	}
}
