package scheduler

import (
	"fmt"
	"strings"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// YARN's exit statuses.
const (
	// ExitAborted is for a container that was released, expired or lost.
	ExitAborted   = -100
	ExitPreempted = -102

	exitDisksFailed    = -101
	exitKilledByMaster = -105
	exitKilledOnOrder  = -106
	exitKilledAfterApp = -107
	exitUnknown        = -1000
)

// blameless reports whether a master that ended with a status was not at fault.
func blameless(status int32) bool {
	return status == ExitAborted || status == ExitPreempted || status == exitDisksFailed || status == exitKilledOnOrder
}

// maxTries stops a task or master that is lost or preempted each time from running for ever.
const maxTries = 1000

// Exit is a node's word that a container has ended.
type Exit struct {
	ID          ids.Container
	Status      int32
	Diagnostics string
	// Lost means that the command is not to blame.
	Lost bool
}

// ContainerExited takes in a finished container, as part of NODE_UPDATE. An exit
// that is already known, or that comes from the wrong node, changes nothing.
func (s *Scheduler) ContainerExited(node uint32, exit Exit) {
	c := s.state.Container(exit.ID)
	if c == nil || c.Node != node || !c.Started() {
		return
	}
	switch {
	case exit.Lost || c.Phase == state.Preempted:
		s.abort(c, exit.Diagnostics)
	case c.Phase == state.Stopping && !s.state.App(c.ID.App).Unregistered():
		s.endContainer(c, modelpb.RunState_RUN_STATE_KILLED, exit.Status, "")
	case exit.Status == exitKilledByMaster:
		s.endContainer(c, modelpb.RunState_RUN_STATE_KILLED, exit.Status, exit.Diagnostics)
	case exit.Status == 0:
		s.endContainer(c, modelpb.RunState_RUN_STATE_SUCCEEDED, 0, exit.Diagnostics)
	default:
		s.endContainer(c, modelpb.RunState_RUN_STATE_FAILED, exit.Status, exit.Diagnostics)
	}
}

// abort ends a container that no exit status will ever come for.
func (s *Scheduler) abort(c *state.Container, why string) {
	switch c.Phase {
	case state.Stopping:
		s.endContainer(c, modelpb.RunState_RUN_STATE_KILLED, ExitAborted, why)
	case state.Preempted:
		s.endContainer(c, modelpb.RunState_RUN_STATE_PREEMPTED, ExitPreempted, s.whyPreempted(c))
	default:
		s.endContainer(c, modelpb.RunState_RUN_STATE_LOST, ExitAborted, why)
	}
}

// endContainer frees a container's room, decides whether its task runs again, and finishes a job with its last task.
func (s *Scheduler) endContainer(c *state.Container, outcome modelpb.RunState, status int32, diagnostics string) {
	a, n := s.apps.Get(c.ID.App), s.nodes.Get(c.Node)
	current := a.Phase == state.Active && a.Attempt == c.ID.Attempt
	again, wasMaster := c.Phase == state.Granted, current && c.ID.Sequence == a.MasterContainer
	if a.IsJob() && current {
		run, spared := a.History.At(c.Run), outcome == modelpb.RunState_RUN_STATE_LOST || outcome == modelpb.RunState_RUN_STATE_PREEMPTED
		if spared && run.Try >= maxTries {
			outcome = modelpb.RunState_RUN_STATE_FAILED
		} else {
			again = spared || outcome == modelpb.RunState_RUN_STATE_FAILED && uint32(run.Failures) < a.Spec.GetJob().GetRetries()
		}
	}
	if !a.IsJob() && c.Phase == state.Stopping && !a.Unregistered() {
		status, diagnostics = ExitAborted, released
	}
	ask := a.Ask(c.Ask)
	if again && ask.Count == 0 {
		s.restartMissing(a, ask.Number)
	}
	s.emit(s.scratch.Ended(c.ID, outcome, status, Clip(diagnostics, maxDiagnostics[n.Kind]), again))
	if again {
		// The ask has its places back too.
		a.reopened = true
		s.dropUnusable(a, ask)
	}
	s.touchApp(a)
	s.touchNode(n)
	if a.IsJob() && !a.Ended() && a.Containers() == 0 && len(a.Outstanding) == 0 {
		s.finishJob(a)
	} else if wasMaster {
		why := strings.TrimSuffix(fmt.Sprintf("its master exited with status %d before it had finished: %s", status, diagnostics), ": ")
		s.failAttempt(a, why, &status, !blameless(status))
	}
}

func (s *Scheduler) finishJob(a *app) {
	if a.Failed == 0 {
		s.end(a, modelpb.AppState_APP_STATE_FINISHED, "")
		return
	}
	summary := fmt.Sprintf("%d of %d tasks failed", a.Failed, a.Spec.GetJob().GetTasks())
	for task := range uint32(a.Latest.Len()) {
		at := a.Latest.At(task)
		if run := a.History.At(at); run.State == modelpb.RunState_RUN_STATE_FAILED {
			summary += fmt.Sprintf("; task %d exited with status %d", task, run.ExitStatus)
			if why := a.RunDiagnostics[uint32(at)]; why != "" {
				summary += ": " + why
			}
			break
		}
	}
	s.end(a, modelpb.AppState_APP_STATE_FAILED, summary)
}

const released = "released by its master"

func (s *Scheduler) whyPreempted(c *state.Container) string {
	if n := s.nodes.Get(c.Node); n.Draining() {
		return fmt.Sprintf("stopped because node %s was drained", n.Spec.GetName())
	}
	return "preempted to make room for a waiting app"
}

// release gives a container back. A started one keeps its room until it has exited.
func (s *Scheduler) release(c *state.Container) {
	if c.Phase == state.Acquired {
		s.endContainer(c, modelpb.RunState_RUN_STATE_KILLED, ExitAborted, released)
	} else if c.Phase == state.Running && c.ID.Sequence != s.apps.Get(c.ID.App).MasterContainer {
		s.stop(c, false)
	}
}

// preempt takes a container away. A task runs again once it has exited.
func (s *Scheduler) preempt(c *state.Container) {
	if c.Started() {
		s.stop(c, true)
	} else {
		s.endContainer(c, modelpb.RunState_RUN_STATE_PREEMPTED, ExitPreempted, s.whyPreempted(c))
	}
}

func (s *Scheduler) stop(c *state.Container, preempted bool) {
	s.emit(&logpb.Record{Kind: &logpb.Record_ContainerStopping{ContainerStopping: &logpb.ContainerStopping{Id: c.ID.Proto(), Preempted: preempted}}})
	a := s.apps.Get(c.ID.App)
	if s.orderKill(c.Node, c.ID); c.ID.Sequence == a.MasterContainer {
		s.sendErrand(a, c, true)
	}
	s.touchApp(a)
}

func (s *Scheduler) orderKill(node uint32, id ids.Container) {
	s.orders = append(s.orders, Order{Node: node, ID: id})
}

func (s *Scheduler) orderLaunch(c *state.Container) {
	a := s.state.App(c.ID.App)
	order := Order{Node: c.Node, ID: c.ID, App: a.Spec, Size: &a.Ask(c.Ask).Size, Command: a.Commands[c.ID.Sequence]}
	if a.IsJob() {
		order = jobLaunch(a, a.Ask(c.Ask), c.Node, c.ID, c.Run)
	}
	s.orders = append(s.orders, order)
}

func jobLaunch(a *state.App, ask *state.Ask, node uint32, id ids.Container, run int32) Order {
	return Order{Node: node, ID: id, App: a.Spec, Size: &ask.Size, Command: a.Command, Task: a.History.At(run).Task}
}
