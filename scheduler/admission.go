package scheduler

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Submission describes a new app.
type Submission struct {
	Name  string
	User  string
	Queue string
	// Job is nil for an application with a master.
	Job *logpb.Job
	// Size and Label describe each task of a job, or the master.
	Size  resource.Amounts
	Label string
}

// Submit admits an app and gives it its first attempt. A refusal changes nothing.
func (s *Scheduler) Submit(sub Submission) (uint32, error) {
	s.Settle()
	if err := checkSubmission(sub); err != nil {
		return 0, err
	}
	q, err := s.admit(sub)
	if err != nil {
		return 0, err
	}
	spec := &logpb.AppAdded{App: s.state.LastApp + 1, Name: sub.Name, User: sub.User, Queue: q.Path, Job: sub.Job}
	label, err := s.resolveLabel(q, sub.Label)
	if err != nil {
		return 0, err
	}
	var size resource.Vector
	if sub.Job != nil {
		spec.Name = cmp.Or(sub.Name, Clip(path.Base(sub.Job.GetCommand().GetArgv()[0]), maxNameLength))
		size, err = s.containerSize(q, label, sub.Size)
	} else if spec.MasterLabel = label; len(sub.Size) > 0 {
		// The master runs outside the cluster, so no node need hold it.
		_, size, err = s.normalise(q, sub.Size)
		spec.MasterSize = size.List()
	}
	if err != nil {
		return 0, err
	}

	s.emit(&logpb.Record{Kind: &logpb.Record_AppAdded{AppAdded: spec}})
	a := s.trackApp(s.state.App(spec.App))
	s.AddAttempt(a.Number)
	if sub.Job != nil {
		s.setAsk(a, &logpb.AskSet{Ask: a.LastAsk + 1, Count: sub.Job.GetTasks(), Size: size.List(), Label: label})
	}
	return a.Number, nil
}

// admit runs the checks of APP_ADDED, in Hadoop's order.
func (s *Scheduler) admit(sub Submission) (*queue, error) {
	const prefix = "yarn.scheduler.capacity."
	if s.unfinished >= s.config.MaximumApps {
		return nil, fmt.Errorf("%w: the cluster already has %d unfinished apps, its limit; wait, or raise %smaximum-applications", ErrRefused, s.unfinished, prefix)
	}
	settings, err := s.config.Find(cmp.Or(sub.Queue, "default"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	q := s.queues[settings.Path]
	if !q.Leaf() {
		return nil, fmt.Errorf("%w: %s is a parent queue and takes no apps; choose a leaf below it, such as %s", ErrInvalid, q.Path, q.firstLeaf())
	}
	if q.apps >= q.MaximumApps && !q.Stopped {
		return nil, fmt.Errorf("%w: queue %s already has %d unfinished apps, its limit; wait, or raise %s%s.maximum-applications", ErrRefused, q.Path, q.apps, prefix, q.Path)
	}
	if held := q.appsOf(sub.User); held >= q.MaximumAppsPerUser && !q.Stopped {
		return nil, fmt.Errorf("%w: %s already has %d unfinished apps in queue %s, the limit for one user; wait, or raise the queue's maximum-applications or user-limit-factor",
			ErrRefused, sub.User, held, q.Path)
	}
	for above := q; above != nil; above = above.parent {
		if above.Stopped {
			return nil, fmt.Errorf("%w: queue %s is STOPPED; choose another, or set %s%s.state to RUNNING", ErrRefused, above.Path, prefix, above.Path)
		}
	}
	return q, nil
}

func (q *queue) firstLeaf() string {
	settings := q.Queue
	for !settings.Leaf() {
		settings = settings.Children[0]
	}
	return settings.Path
}

func (q *queue) appsOf(name string) int {
	if u := q.users[name]; u != nil {
		return u.apps
	}
	return 0
}

// AddAttempt is APP_ATTEMPT_ADDED. The attempt waits as pending until the AM
// limits allow it; a job has no master, and so is active at once.
func (s *Scheduler) AddAttempt(number uint32) {
	a := s.apps[number]
	if a == nil || a.Ended() || a.Phase == state.Pending || a.Phase == state.Active {
		s.note("ignored an attempt of %s, which is unknown, has ended or already has one", s.AppName(number))
		return
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_AttemptAdded{AttemptAdded: &logpb.AttemptAdded{App: number, Attempt: a.Attempt + 1}}})
	if s.touchApp(a); a.IsJob() {
		s.activate(a)
	}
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

// sweep activates, oldest first, each pending app whose master fits the queue's
// and the user's AM limits. One that does not fit holds up no other.
func (s *Scheduler) sweep(q *queue) {
	type limits struct{ queue, user resource.Vector }
	known := map[*share]limits{}
	for i := 0; i < len(q.waiting) && len(s.nodes) > 0; i++ {
		a := q.waiting[i]
		h := s.claimOf(a, a.Spec.GetMasterLabel()).holder
		limit, ok := known[h.leaf]
		if !ok {
			limit.queue = s.masterLimit(h.leaf)
			limit.user = s.userMasterLimit(h.leaf, limit.queue)
			known[h.leaf] = limit
		}
		size := resource.FromList(a.Spec.GetMasterSize())
		inQueue, ofUser := size.Add(h.leaf.mastersUsed), size.Add(h.mastersUsed)
		// A queue's first master is let in whatever its size, or a small queue could run nothing.
		if h.leaf.mastersUsed.IsZero() || size.IsZero() || s.calc.Fits(&inQueue, &limit.queue) && s.calc.Fits(&ofUser, &limit.user) {
			s.activate(a)
			s.countApp(a)
			i--
		}
	}
	q.unswept = false
}

// Kill ends an app, unless it has ended already.
func (s *Scheduler) Kill(number uint32, why string) {
	if a := s.apps[number]; a != nil && !a.Ended() {
		s.end(a, modelpb.AppState_APP_STATE_KILLED, why)
	}
}

// end is APP_ATTEMPT_REMOVED and then APP_REMOVED.
func (s *Scheduler) end(a *app, final modelpb.AppState, diagnostics string) {
	for _, ask := range a.Outstanding {
		s.closeAsk(a, ask)
	}
	for c := range s.state.ContainersOf(a.App) {
		if c.Phase == state.Running {
			s.orderKill(c.Node, c.ID)
		} else if !c.Started() {
			s.touchNode(s.nodes[c.Node])
		}
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_AttemptRemoved{AttemptRemoved: a.Number}})
	removed := &logpb.AppRemoved{App: a.Number, State: final, Diagnostics: Clip(strings.TrimSpace(diagnostics), maxAppDiagnostics)}
	s.emit(&logpb.Record{Kind: &logpb.Record_AppRemoved{AppRemoved: removed}})
	s.touchApp(a)
}
