package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/config"
)

// UpdateApp moves an unfinished app to another queue, unless that is empty, and
// changes its priority, unless that is nil. Its containers run on. A refusal changes nothing.
func (s *Scheduler) UpdateApp(number uint32, who config.Caller, queue string, priority *int32) error {
	a, err := s.unfinishedApp(number)
	if err != nil {
		return err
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
		s.retrack(s.apps.Get(number))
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
	d, err := s.admit(config.Placement{Path: q.Path}, who, a.user.userKey)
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

// SetDeadline says when an unfinished app's lifetime ends, within its queue's maximum, and returns the time that was set.
func (s *Scheduler) SetDeadline(number uint32, deadline int64) (int64, error) {
	a, err := s.unfinishedApp(number)
	if err != nil {
		return 0, err
	}
	if deadline < s.now {
		return 0, fmt.Errorf("%w: the new end of the lifetime of %s lies in the past", ErrInvalid, s.AppName(number))
	}
	if most := a.queue.MaximumLifetime; most > 0 {
		deadline = min(deadline, a.Submitted+most.Milliseconds())
	}
	if deadline != a.Spec.GetDeadline() {
		s.emit(&logpb.Record{Kind: &logpb.Record_DeadlineSet{DeadlineSet: &logpb.DeadlineSet{App: number, Deadline: deadline}}})
	}
	return deadline, nil
}

func (s *Scheduler) unfinishedApp(number uint32) (*app, error) {
	s.Settle()
	if a := s.apps.Get(number); a != nil && !a.Ended() {
		return a, nil
	}
	return nil, fmt.Errorf("%w: %s has ended", ErrRefused, s.AppName(number))
}
