package scheduler

import (
	"fmt"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/state"
)

const maxGrace = 10 * 365 * 24 * time.Hour

func (s *Scheduler) listedNode(name string) (*state.Node, error) {
	s.Settle()
	if known := s.state.NodeNamed(name); known != nil {
		return known, nil
	}
	return nil, fmt.Errorf("%w: there is no node %.80q; see `capstan node list`", ErrNotFound, name)
}

// DrainNode closes a node to new containers, and gives the others some milliseconds to end. A nil grace opens it again.
func (s *Scheduler) DrainNode(name string, grace *int64) error {
	known, err := s.listedNode(name)
	if err != nil {
		return err
	}
	record := &logpb.NodeDrain{Node: known.Number}
	if grace != nil {
		if *grace < 0 || *grace > maxGrace.Milliseconds() {
			return fmt.Errorf("%w: the time for a drain must be from 0 to ten years", ErrInvalid)
		}
		record.Deadline = s.now + *grace
	}
	if record.Decommission = known.Decommissioning; grace == nil && known.Decommissioning {
		return fmt.Errorf("%w: node %s is being decommissioned; take it off the exclude list, and refresh the nodes", ErrRefused, name)
	}
	s.drain(record)
	return nil
}

func (s *Scheduler) drain(record *logpb.NodeDrain) {
	if n := s.runningNode(record.GetNode()); n != nil {
		if s.touchNode(n); record.GetDeadline() != 0 {
			s.unreserveAll(n)
		}
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeDrain{NodeDrain: record}})
}

// enforceDrains stops what has outlasted a drain. As with preemption, it runs again and has not failed.
func (s *Scheduler) enforceDrains() {
	for _, n := range s.slots {
		if n == nil || !n.Draining() || s.now < n.DrainDeadline {
			continue
		}
		if n.Decommissioning {
			s.RemoveNode(n.Number, modelpb.NodeState_NODE_STATE_DECOMMISSIONED)
			continue
		}
		for _, id := range s.containersOn(n) {
			if c := s.state.Container(id); c != nil && !c.Leaving() {
				s.preempt(c)
			}
		}
	}
}

// closed reports whether a running node may get no container, for any reason.
func (s *Scheduler) closed(n *node) bool { return n.Draining() || s.skipped(n, s.now) }

// ClosedReason is SkipReason, or else says that the node is being drained.
func (s *Scheduler) ClosedReason(number uint32) string {
	switch why, n := s.SkipReason(number), s.state.Node(number); {
	case why != "" || !n.Draining():
		return why
	case n.Containers() == 0:
		return "drained"
	default:
		return "draining"
	}
}

// ForgetNode drops a node that has gone, with its overrides and its drain. Its containers are lost.
func (s *Scheduler) ForgetNode(name string) error {
	known, err := s.listedNode(name)
	if err != nil {
		return err
	}
	if s.SkipReason(known.Number) == "" {
		return fmt.Errorf("%w: the %v of node %s is running, and would register again; drain the node and stop the %[2]v first", ErrRefused, known.Kind, name)
	}
	s.RemoveNode(known.Number, modelpb.NodeState_NODE_STATE_LOST)
	s.Settle()
	s.dismissManager(known)
	s.emit(&logpb.Record{Kind: &logpb.Record_NodeForgotten{NodeForgotten: known.Number}})
	return nil
}
