package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
)

// keyPrefix starts the keys that messages tell users to change.
const keyPrefix = "yarn.scheduler.capacity."

// Submission describes a new app.
type Submission struct {
	config.Caller
	Name  string
	Queue string
	// Priority is nil for the queue's default, and Lifetime zero.
	Priority *int32
	Lifetime time.Duration
	// Job is nil for an application with a master.
	Job    *logpb.Job
	Master Master
	// Size and Label describe each task of a job, or the master.
	Size  resource.Amounts
	Label string
}

// Master says how an application's master runs.
type Master struct {
	// Command is nil for a master that its client starts.
	Command *modelpb.Command
	// Attempts is how many may fail. Zero means 1, or with a command the cluster's default.
	Attempts       uint32
	KeepContainers bool
}

// Submit places and admits an app, and gives it its first attempt. A refusal changes nothing.
func (s *Scheduler) Submit(sub Submission) (uint32, error) {
	s.Settle()
	if err := checkSubmission(sub); err != nil {
		return 0, err
	}
	if sub.Job != nil {
		sub.Name = cmp.Or(sub.Name, Clip(path.Base(sub.Job.GetCommand().GetArgv()[0]), maxNameLength))
	}
	place, err := s.config.Place(sub.Caller, sub.Name, sub.Queue)
	if errors.Is(err, config.ErrRejected) {
		return 0, fmt.Errorf("%w: %w", ErrRefused, err)
	} else if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if s.unfinished >= s.config.MaximumApps {
		return 0, fmt.Errorf("%w: the cluster already has %d unfinished apps, its limit; wait, or raise %smaximum-applications", ErrRefused, s.unfinished, keyPrefix)
	}
	d, err := s.admit(place, sub.Caller, sub.User)
	if err != nil {
		return 0, err
	}
	spec, ask, err := s.specify(sub, d)
	if err != nil {
		return 0, err
	}

	s.arrive(d)
	s.emit(&logpb.Record{Kind: &logpb.Record_AppAdded{AppAdded: spec}})
	a := s.trackApp(s.state.App(spec.App))
	if s.AddAttempt(a.Number); ask != nil {
		s.setAsk(a, ask)
	}
	return a.Number, nil
}

// admit runs the checks of APP_ADDED that concern the queue, for a caller who would put a user's app there.
func (s *Scheduler) admit(place config.Placement, who config.Caller, user string) (destination, error) {
	d, err := s.destinationOf(place)
	if err != nil {
		return d, err
	}
	if !d.config.MaySubmit(d.Queue, who) {
		return d, fmt.Errorf("%w: %s may not submit to queue %s; choose another, or ask to be added to %s%s.acl_submit_applications", ErrDenied, who.User, d.Path, keyPrefix, d.Path)
	}
	if !d.Leaf() {
		return d, fmt.Errorf("%w: %s is a parent queue and takes no apps; choose a leaf below it%s", ErrInvalid, d.Path, exampleLeaf(d.Queue))
	}
	for q := d.Queue; q != nil; q = q.Parent {
		if q.Stopped && (q.Parent == nil || !q.Parent.Stopped) {
			return d, fmt.Errorf("%w: queue %s is STOPPED; choose another, or set %s%s.state to RUNNING", ErrRefused, q.Path, keyPrefix, q.Path)
		}
	}
	var apps, usersApps int
	if q := s.queues[d.Path]; q != nil {
		if apps = q.apps; q.users[user] != nil {
			usersApps = q.users[user].activeApps + q.users[user].pendingApps
		}
	}
	switch most, mostPerUser := s.appLimits(d); {
	case apps >= most:
		return d, fmt.Errorf("%w: queue %s already has %d unfinished apps, its limit; wait, or raise %s%s.maximum-applications", ErrRefused, d.Path, apps, keyPrefix, d.Path)
	case usersApps >= mostPerUser:
		return d, fmt.Errorf("%w: %s already has %d unfinished apps in queue %s, the limit for one user; wait, or raise the queue's maximum-applications or user-limit-factor",
			ErrRefused, user, usersApps, d.Path)
	}
	return d, nil
}

func exampleLeaf(q *config.Queue) string {
	for len(q.Children) > 0 {
		q = q.Children[0]
	}
	if !q.Leaf() {
		return ""
	}
	return ", such as " + q.Path
}

func (s *Scheduler) appLimits(d destination) (apps, perUser int) {
	return d.config.AppLimits(d.Queue, func(label string) float32 {
		if d.config == s.config {
			return s.entitlements(label)[s.queues[d.Path].position].Capacity
		}
		return s.divide(d.config, label)[slices.Index(d.config.Queues, d.Queue)].Capacity
	})
}

// specify resolves a submission against its queue. For a job it also returns the ask for its tasks.
func (s *Scheduler) specify(sub Submission, d destination) (spec *logpb.AppAdded, ask *logpb.AskSet, err error) {
	spec = &logpb.AppAdded{App: s.state.LastApp + 1, Name: sub.Name, User: sub.User, Queue: d.Path, Job: sub.Job}
	if spec.Priority, err = d.config.AppPriority(d.Queue, sub.Caller, sub.Priority); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrDenied, err)
	}
	if lifetime := cmp.Or(sub.Lifetime, d.DefaultLifetime, d.MaximumLifetime); lifetime > 0 {
		spec.Deadline = s.now + min(lifetime, cmp.Or(d.MaximumLifetime, lifetime)).Milliseconds()
	}
	label, err := s.resolveLabel(d.Queue, sub.Label)
	if err != nil {
		return nil, nil, err
	}
	var size resource.Vector
	if sub.Job != nil || sub.Master.Command != nil {
		size, err = s.containerSize(d.Queue, label, sub.Size)
	} else if len(sub.Size) > 0 {
		// The master runs outside the cluster, so no node need hold it.
		_, size, err = s.normalise(d.Queue, sub.Size)
	}
	if sub.Job != nil {
		return spec, &logpb.AskSet{Ask: 1, Count: sub.Job.GetTasks(), Size: size.List(), Label: label}, err
	}
	spec.MasterSize, spec.MasterLabel, spec.MasterCommand, spec.KeepContainers = size.List(), label, sub.Master.Command, sub.Master.KeepContainers
	if spec.Attempts = min(sub.Master.Attempts, uint32(s.config.MaxAttemptsLimit)); spec.Attempts == 0 && spec.MasterCommand != nil {
		spec.Attempts = uint32(s.config.MaxAttempts)
	}
	return spec, nil, err
}

// UpdateApp moves an unfinished app to another queue, unless that is empty, and
// changes its priority, unless that is nil. Its containers run on. A refusal changes nothing.
func (s *Scheduler) UpdateApp(number uint32, who config.Caller, queue string, priority *int32) error {
	s.Settle()
	a := s.apps[number]
	if a == nil || a.Ended() {
		return fmt.Errorf("%w: %s has ended", ErrRefused, s.AppName(number))
	}
	d, err := s.moveTarget(a, who, queue)
	if err != nil {
		return err
	}
	change := &logpb.AppChanged{App: number, Queue: d.Path, Priority: a.Priority}
	if priority != nil {
		if change.Priority, err = d.config.AppPriority(d.Queue, who, priority); err != nil {
			return fmt.Errorf("%w: %w", ErrDenied, err)
		}
	}
	if change.Queue != a.Queue || change.Priority != a.Priority {
		s.arrive(d)
		s.emit(&logpb.Record{Kind: &logpb.Record_AppChanged{AppChanged: change}})
		s.retrack(s.apps[number])
	}
	return nil
}

func (s *Scheduler) moveTarget(a *app, who config.Caller, queue string) (destination, error) {
	q, err := s.config.Find(cmp.Or(queue, a.Queue))
	if err != nil {
		return destination{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if q.Path == a.Queue {
		return destination{Queue: q, config: s.config}, nil
	}
	d, err := s.admit(config.Placement{Path: q.Path}, who, a.Spec.GetUser())
	if err != nil {
		return d, err
	}
	labels := []string{a.Spec.GetMasterLabel()}
	for _, ask := range a.Outstanding {
		labels = append(labels, ask.Label)
	}
	for c := range s.state.ContainersOf(a.App) {
		if label := a.Ask(c.Ask).Label; !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	if at := slices.IndexFunc(labels, func(label string) bool { return !d.Accessible(label) }); at >= 0 {
		return d, fmt.Errorf("%w: %s uses the label %s, which queue %s may not; choose another queue", ErrRefused, s.AppName(a.Number), labels[at], d.Path)
	}
	return d, nil
}
