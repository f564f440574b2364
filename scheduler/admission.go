package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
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
	// Yarn is set for an application that runs on NodeManagers, and Number is then one that Promise gave.
	Yarn   *logpb.YarnApp
	Number uint32
}

func (sub *Submission) kind() state.Kind {
	if sub.Yarn != nil {
		return state.NodeManagers
	}
	return state.Agents
}

// Master says how an application's master runs.
type Master struct {
	// Command is nil for a master that its client starts, and for a YARN application's.
	Command *modelpb.Command
	// Attempts is how many may fail. Zero means 1, or for a master in a container the cluster's default.
	Attempts       uint32
	KeepContainers bool
	// Places are where its container should be, and with Strict must be.
	Places []*logpb.Place
	Strict bool
}

// Submit places and admits an app, and gives it its first attempt. A refusal changes nothing.
func (s *Scheduler) Submit(sub Submission) (uint32, error) {
	s.Settle()
	if err := checkSubmission(sub); err != nil {
		return 0, err
	}
	if sub.Yarn != nil && !s.state.Promised(sub.Number) {
		return 0, fmt.Errorf("%w: the id %s was not given out by this cluster, or too long ago; ask for a new one", ErrRefused, s.AppName(sub.Number))
	}
	if sub.Job != nil {
		sub.Name = cmp.Or(sub.Name, DefaultName(sub.Job.GetCommand().GetArgv()[0]))
	}
	place, err := s.config.Place(sub.Caller, sub.Name, sub.Queue)
	if errors.Is(err, config.ErrRejected) {
		return 0, fmt.Errorf("%w: %w", ErrRefused, err)
	} else if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if unfinished := s.unfinished[sub.kind()]; unfinished >= s.config.MaximumApps {
		return 0, fmt.Errorf("%w: the cluster already has %d unfinished apps, its limit; wait, or raise %smaximum-applications", ErrRefused, unfinished, keyPrefix)
	}
	d, err := s.admit(place, sub.Caller, userKey{sub.User, sub.kind()})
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
func (s *Scheduler) admit(place config.Placement, who config.Caller, owner userKey) (destination, error) {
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
		apps = q.apps[owner.kind]
		if u := q.users[owner]; u != nil {
			usersApps = u.activeApps + u.pendingApps
		}
	}
	switch most, mostPerUser := s.appLimits(d, owner.kind); {
	case apps >= most:
		return d, fmt.Errorf("%w: queue %s already has %d unfinished apps, its limit; wait, or raise %s%s.maximum-applications", ErrRefused, d.Path, apps, keyPrefix, d.Path)
	case usersApps >= mostPerUser:
		return d, fmt.Errorf("%w: %s already has %d unfinished apps in queue %s, the limit for one user; wait, or raise the queue's maximum-applications or user-limit-factor",
			ErrRefused, owner.name, usersApps, d.Path)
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

func (s *Scheduler) appLimits(d destination, kind state.Kind) (apps, perUser int) {
	return d.config.AppLimits(d.Queue, func(label string) float32 {
		p := s.peekPartition(kind, label)
		if d.config == s.config {
			return s.entitlements(p)[s.queues[d.Path].position].Capacity
		}
		return s.divide(d.config, p)[slices.Index(d.config.Queues, d.Queue)].Capacity
	})
}

// specify resolves a submission against its queue. For a job it also returns the ask for its tasks.
func (s *Scheduler) specify(sub Submission, d destination) (spec *logpb.AppAdded, ask *logpb.AskSet, err error) {
	spec = &logpb.AppAdded{App: cmp.Or(sub.Number, s.state.LastApp+1), Name: sub.Name, User: sub.User, Queue: d.Path, Job: sub.Job, Yarn: sub.Yarn}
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
	managed := sub.Master.Command != nil || sub.Yarn != nil && !sub.Yarn.GetUnmanaged()
	if sub.Job != nil || managed {
		size, err = s.containerSize(d.Queue, sub.kind(), label, sub.Size)
	} else if len(sub.Size) > 0 {
		// The master runs outside the cluster, so no node need hold it.
		_, size, err = s.normalise(d.Queue, sub.kind(), sub.Size)
	}
	if sub.Job != nil {
		return spec, &logpb.AskSet{Ask: 1, Count: sub.Job.GetTasks(), Size: size.List(), Label: label}, err
	}
	spec.MasterSize, spec.MasterLabel, spec.MasterCommand, spec.KeepContainers = size.List(), label, sub.Master.Command, sub.Master.KeepContainers
	spec.MasterPlaces, spec.MasterStrict = sub.Master.Places, sub.Master.Strict
	if spec.Attempts = min(sub.Master.Attempts, uint32(s.config.MaxAttemptsLimit)); spec.Attempts == 0 && managed {
		spec.Attempts = uint32(s.config.MaxAttempts)
	}
	return spec, nil, err
}
