package scheduler

import (
	"fmt"
	"slices"

	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

const (
	// missingHeartbeats is for how many intervals a NodeManager must leave a container out before that
	// counts as lost. One heartbeat or registration is no proof, since one that was held through an election can come late.
	missingHeartbeats = 3
	// forgetAfter is how long, in milliseconds, a NodeManager keeps an ended container, for a master that asks it before it asks us.
	forgetAfter = 10_000
	maxSignals  = 1000
)

// Sighting is a container that a NodeManager lists. The Exit counts only if it has Ended.
type Sighting struct {
	Exit
	Stamp int64
	Ended bool
}

type endedContainer struct {
	id ids.Stamped
	at int64
}

// Signal is for a container on a NodeManager. Command is Hadoop's number for it.
type Signal struct {
	ID      ids.Stamped
	Command int32
}

// takeSightings brings the state into line with a NodeManager's list, and returns what that should not be running.
func (s *Scheduler) takeSightings(n *state.Node, c *contact, seen []Sighting) (kill []ids.Stamped) {
	listed := make(map[ids.Container]bool, len(seen))
	// Ends come first, so that what they doom is killed at once.
	for _, ends := range []bool{true, false} {
		for _, sighting := range seen {
			if sighting.Ended != ends {
				continue
			}
			id := ids.Stamped{Stamp: sighting.Stamp, Container: sighting.ID}
			s.visit(n, id.Of())
			known := s.sighted(n, id)
			switch listed[id.Container] = listed[id.Container] || known != nil; {
			case ends && len(c.ended) < maxNotices:
				c.ended = append(c.ended, endedContainer{id, s.now})
			case !ends && (known == nil || known.Leaving() && !s.lingers(s.state.App(id.App))):
				kill = append(kill, id)
			}
			if ends && known != nil {
				s.ContainerExited(n.Number, sighting.Exit)
			}
		}
	}
	s.loseUnlisted(n, c, listed)
	return kill
}

// sighted returns the container that a node has listed, as started, or nil if it should not be there.
func (s *Scheduler) sighted(n *state.Node, id ids.Stamped) *state.Container {
	c := s.state.Container(id.Container)
	if c == nil || c.Node != n.Number || c.Phase == state.Granted || s.state.Stamp(id.App) != id.Stamp {
		return nil
	}
	if c.Phase == state.Acquired {
		s.markStarted(c)
	}
	return c
}

func (s *Scheduler) markStarted(c *state.Container) {
	s.emit(s.scratch.Started(c.ID))
	s.touchApp(s.apps.Get(c.ID.App))
}

func (s *Scheduler) loseUnlisted(n *state.Node, c *contact, listed map[ids.Container]bool) {
	var lost []ids.Container
	var missing map[ids.Container]int64
	for container := range s.state.ContainersOn(n) {
		if !container.Started() || listed[container.ID] {
			continue
		}
		since, noticed := c.missing[container.ID]
		if !noticed {
			since = s.now
		}
		if s.now-since >= missingHeartbeats*s.config.Liveness.Heartbeat.Milliseconds() {
			lost = append(lost, container.ID)
		} else if missing == nil {
			missing = map[ids.Container]int64{container.ID: since}
		} else {
			missing[container.ID] = since
		}
	}
	c.missing = missing
	slices.SortFunc(lost, compareContainers)
	for _, id := range lost {
		if container := s.state.Container(id); container != nil {
			s.abort(container, fmt.Sprintf("node %s no longer knows it", n.Spec.GetName()))
		}
	}
}

func (c *contact) forgettable(now int64) (due []ids.Stamped) {
	for len(c.ended) > 0 && now-c.ended[0].at >= forgetAfter {
		due, c.ended = append(due, c.ended[0].id), c.ended[1:]
	}
	return due
}

// SignalContainer passes a signal on with the next heartbeat. As in Hadoop, it is not logged, and a failover can lose it.
func (s *Scheduler) SignalContainer(container *state.Container, command int32) error {
	c := s.contactOf(s.state.Node(container.Node))
	if len(c.signals) >= maxSignals {
		return fmt.Errorf("%w: %d signals already wait for that node's heartbeat", ErrRefused, maxSignals)
	}
	c.signals = append(c.signals, Signal{ids.Stamped{Stamp: s.state.Stamp(container.ID.App), Container: container.ID}, command})
	return nil
}
