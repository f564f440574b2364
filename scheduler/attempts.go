package scheduler

import (
	"fmt"
	"strings"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// AddAttempt is APP_ATTEMPT_ADDED. The attempt is parked while max-parallel-apps
// binds, and then pending until the AM limits allow it. A job has no master, and so skips that.
func (s *Scheduler) AddAttempt(number uint32) {
	a := s.apps.Get(number)
	if a == nil || a.Ended() || a.Phase != state.NoAttempt && a.Phase != state.Removed {
		s.note("ignored an attempt of %s, which is unknown, has ended or already has one", s.AppName(number))
		return
	}
	// A later attempt takes the place of the one before it.
	added := &logpb.AttemptAdded{App: number, Attempt: a.Attempt + 1, Parked: a.Attempt == 0 && s.parks(a)}
	s.emit(&logpb.Record{Kind: &logpb.Record_AttemptAdded{AttemptAdded: added}})
	if s.touchApp(a); a.IsJob() && !added.Parked {
		s.activate(a)
	}
	if spec := a.Spec; a.Managed() {
		s.setAsk(a, &logpb.AskSet{
			Ask: a.LastAsk + 1, Count: 1, Size: spec.GetMasterSize(), Label: spec.GetMasterLabel(), Master: true, Places: spec.GetMasterPlaces(), Strict: spec.GetMasterStrict(),
		})
		s.shunFailedNodes(a)
	}
}

// parks reports whether one more runnable app would exceed a max-parallel-apps.
func (s *Scheduler) parks(a *app) bool {
	return a.queue.crowded(a.user.kind) != nil || s.runnable[a.user.userKey] >= s.config.UserMaxParallelApps(a.user.name)
}

// crowded returns the nearest queue, from this one up, that is at its max-parallel-apps, or nil.
func (q *queue) crowded(kind state.Kind) *queue {
	for q != nil && q.runnable[kind] < q.MaxParallelApps {
		q = q.parent
	}
	return q
}

func (s *Scheduler) unpark() {
	for i := 0; i < len(s.parked); i++ {
		if a := s.parked[i]; !s.parks(a) {
			s.emit(&logpb.Record{Kind: &logpb.Record_AttemptUnparked{AttemptUnparked: a.Number}})
			if s.touchApp(a); a.IsJob() {
				s.activate(a)
			}
			s.countApp(a)
			i--
		}
	}
	s.unparkDue = false
}

func (s *Scheduler) activate(a *app) {
	s.emit(&logpb.Record{Kind: &logpb.Record_AttemptActivated{AttemptActivated: a.Number}})
	a.heard = s.now
	s.touchApp(a)
}

func (s *Scheduler) requestSweep(q *queue) {
	if len(q.waiting) > 0 {
		mark(&s.unswept, q, &q.unswept)
	}
}

// requestSweeps is for AM limits that have risen because other queues gave up room.
func (s *Scheduler) requestSweeps() {
	for _, q := range s.config.Queues {
		s.requestSweep(s.queues[q.Path])
	}
}

// sweep activates, in order, each pending app whose master fits the queue's
// and the user's AM limits. One that does not fit holds up no other.
func (s *Scheduler) sweep(q *queue) {
	known := map[*share]masterLimits{}
	for i := 0; i < len(q.waiting); i++ {
		a := q.waiting[i]
		if s.fleets[a.user.kind].nodes == 0 {
			continue
		}
		h := s.claimOf(a, a.Spec.GetMasterLabel()).holder
		if _, computed := known[h.leaf]; !computed {
			known[h.leaf] = s.masterLimitsOf(h.leaf)
		}
		if s.masterObstacle(h, resource.FromList(a.Spec.GetMasterSize()), known[h.leaf]) == NotWaiting {
			s.activate(a)
			s.countApp(a)
			i--
		}
	}
	q.unswept = false
}

// failAttempt starts the next attempt, or fails the app with its last. status is that of the master's container, if it has exited.
// An attempt whose master was lost or preempted is not counted, unless the app allows only one, and so may not be safe to repeat.
func (s *Scheduler) failAttempt(a *app, why string, status *int32, counts bool) {
	removed := &logpb.AttemptRemoved{App: a.Number, Failed: counts}
	if a.Yarn != nil {
		removed.Diagnostics, removed.ExitStatus = Clip(why, maxManagerDiagnostics), status
	}
	if counts && s.failures(a)+1 >= a.Spec.GetAttempts() || a.Spec.GetAttempts() <= 1 || a.Attempt >= maxTries {
		if a.Attempt > 1 {
			why = fmt.Sprintf("attempt %d was its last, and %s", a.Attempt, why)
		}
		s.removeAttempt(a, removed)
		s.removeApp(a, modelpb.AppState_APP_STATE_FAILED, why)
		return
	}
	removed.KeepContainers = a.Spec.GetKeepContainers()
	s.removeAttempt(a, removed)
	s.AddAttempt(a.Number)
}

// failures counts the attempts that are held against an app.
func (s *Scheduler) failures(a *app) (count uint32) {
	window := a.Spec.GetYarn().GetFailureWindow()
	if window <= 0 {
		return a.FailedAttempts
	}
	for _, attempt := range a.Yarn.GetAttempts() {
		if attempt.GetFailed() && s.now-attempt.GetFinished() <= window {
			count++
		}
	}
	return count
}

// removeAttempt is APP_ATTEMPT_REMOVED.
func (s *Scheduler) removeAttempt(a *app, record *logpb.AttemptRemoved) {
	for _, ask := range a.Outstanding {
		s.closeAsk(a, ask)
	}
	for c := range s.state.ContainersOf(a.App) {
		if c.ID.Sequence == a.MasterContainer && !a.Unregistered() {
			s.sendErrand(a, c, true)
		}
		if !c.Started() {
			s.touchNode(s.nodes.Get(c.Node))
		} else if !c.Leaving() && (!record.GetKeepContainers() || !a.Outlives(c)) {
			s.orderKill(c.Node, c.ID)
		}
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_AttemptRemoved{AttemptRemoved: record}})
	s.touchApp(a)
}

// Kill ends an app, unless it has ended already.
func (s *Scheduler) Kill(number uint32, why string) {
	if a := s.apps.Get(number); a != nil && !a.Ended() {
		s.end(a, modelpb.AppState_APP_STATE_KILLED, why)
	}
}

func (s *Scheduler) end(a *app, final modelpb.AppState, diagnostics string) {
	s.removeAttempt(a, &logpb.AttemptRemoved{App: a.Number})
	s.removeApp(a, final, diagnostics)
}

// removeApp is APP_REMOVED, after the attempt's removal.
func (s *Scheduler) removeApp(a *app, final modelpb.AppState, diagnostics string) {
	removed := &logpb.AppRemoved{App: a.Number, State: final, Diagnostics: Clip(strings.TrimSpace(diagnostics), maxAppDiagnostics)}
	s.endings++
	s.emit(&logpb.Record{Kind: &logpb.Record_AppRemoved{AppRemoved: removed}})
}

// expireApps acts on lifetimes, on masters that have gone silent, and on containers that were never started.
func (s *Scheduler) expireApps() {
	var watched []*app
	for a := range s.apps.From(0) {
		if !a.Ended() && (s.overdue(a) || s.masterSilent(a) || a.Unstarted > 0) {
			watched = append(watched, a)
		}
	}
	for _, a := range watched {
		switch {
		case s.overdue(a):
			s.Kill(a.Number, fmt.Sprintf("its lifetime of %v has ended", (time.Duration(a.Spec.GetDeadline()-a.Submitted)*time.Millisecond).Round(time.Second)))
		case s.masterSilent(a):
			s.failAttempt(a, fmt.Sprintf("its master was silent for %v", s.config.Liveness.MasterExpiry), nil, true)
		default:
			s.expireContainers(a)
		}
	}
}

func (s *Scheduler) overdue(a *app) bool {
	return a.Spec.GetDeadline() != 0 && s.now >= a.Spec.GetDeadline()
}

// MasterDue reports whether an app's master should be running by now, and so may register.
func MasterDue(a *state.App) bool {
	return !a.IsJob() && a.Phase == state.Active && (!a.Managed() || a.MasterContainer != 0)
}

func (s *Scheduler) masterSilent(a *app) bool {
	return MasterDue(a.App) && s.now-a.heard > s.config.Liveness.MasterExpiry.Milliseconds()
}

// StartDeadline returns when a container expires unless it has started. It only reads.
func (s *Scheduler) StartDeadline(c *state.Container) int64 {
	return max(c.Allocated, s.began) + s.config.Liveness.ContainerExpiry.Milliseconds()
}

// expireContainers is CONTAINER_EXPIRED.
func (s *Scheduler) expireContainers(a *app) {
	wait := s.config.Liveness.ContainerExpiry
	for c := range s.state.ContainersOf(a.App) {
		if s.now <= s.StartDeadline(c) {
			return
		}
		if !c.Started() {
			s.abort(c, fmt.Sprintf("not started within %v", wait))
		}
	}
}
