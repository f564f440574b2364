package scheduler

import (
	"capstan/proto/logpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// Errand is a call to a NodeManager that starts or stops a master. It may be made once the records before it have committed.
// A new leader repeats each start that is not known to have worked, and heartbeats make up for a stop that is lost.
type Errand struct {
	ID   ids.Stamped
	Node *logpb.NodeManager
	User string
	Stop bool
}

// HasErrands reports whether TakeErrands would return any. It only reads.
func (s *Scheduler) HasErrands() bool { return len(s.errands) > 0 }

// TakeErrands returns those that have come up since its last call.
func (s *Scheduler) TakeErrands() []Errand {
	errands := s.errands
	s.errands = nil
	return errands
}

func (s *Scheduler) sendErrand(a *app, c *state.Container, stop bool) {
	if a.Yarn == nil {
		return
	}
	id := ids.Stamped{Stamp: s.state.Stamp(a.Number), Container: c.ID}
	s.errands = append(s.errands, Errand{ID: id, Node: s.state.Node(c.Node).Spec.GetManager(), User: a.Spec.GetUser(), Stop: stop})
}

func (s *Scheduler) launchMaster(a *app, c *state.Container) {
	if a.Yarn == nil {
		s.orderLaunch(c)
	}
	s.sendErrand(a, c, false)
}

// relaunchMasters is for a NodeManager that may have restarted before it could list the masters that it had started.
func (s *Scheduler) relaunchMasters(n *node) {
	for _, id := range s.containersOn(n) {
		if a := s.apps.Get(id.App); id.Sequence == a.MasterContainer && s.AwaitsLaunch(id) {
			s.sendErrand(a, s.state.Container(id), false)
		}
	}
}

// AwaitsLaunch reports whether a master's container has yet to be seen running. It only reads.
func (s *Scheduler) AwaitsLaunch(id ids.Container) bool {
	c := s.state.Container(id)
	return c != nil && !c.Started()
}

// LaunchFailed fails the attempt whose master could not be started.
func (s *Scheduler) LaunchFailed(id ids.Container, why string) {
	if s.Settle(); s.AwaitsLaunch(id) {
		s.failAttempt(s.apps.Get(id.App), "its master could not be launched: "+why, new(int32(exitUnknown)), true)
	}
}
