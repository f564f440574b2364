package scheduler

import (
	"fmt"
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
)

// Configure replaces the whole configuration, or changes nothing. cfg must be what Parse made of the properties.
func (s *Scheduler) Configure(properties config.Properties, cfg *config.Config, user string) error {
	s.Settle()
	if err := s.adopt(cfg); err != nil {
		return err
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_Configured{Configured: &logpb.Configured{Properties: properties, User: user}}})
	for a := range s.state.Apps(0) {
		for _, ask := range a.Outstanding {
			s.dropUnusable(s.apps.Get(a.Number), ask)
		}
	}
	s.followHostLists()
	s.trimHistory()
	return nil
}

// adopt starts scheduling by a configuration, with the auto-created queues that it can hold, unless that would strand an app.
func (s *Scheduler) adopt(static *config.Config) error {
	cfg, dropped := static.WithDynamic(s.dynamicQueues())
	for app := range s.state.Apps(0) {
		if app.Settled() {
			continue
		}
		if q, err := cfg.Find(app.Queue); err != nil || !q.Leaf() {
			return fmt.Errorf("%w: queue %s still has apps, such as %s, so it must stay a leaf; set its state to STOPPED and let them finish, or move or kill them",
				ErrRefused, app.Queue, s.AppName(app.Number))
		}
	}
	if err := s.addTypes(cfg.MinimumAllocation); err != nil {
		return err
	}
	for _, path := range dropped {
		s.removeQueue(path)
	}
	s.rebuild(cfg)
	return nil
}

// addTypes gives each new resource a position in the cluster's vectors.
func (s *Scheduler) addTypes(amounts resource.Amounts) error {
	_, unknown := s.state.Types.Vector(amounts)
	if len(s.state.Types)+len(unknown) > resource.MaxTypes {
		return fmt.Errorf("%w: a cluster can have %d resource types, and %v would come on top of %v",
			ErrRefused, resource.MaxTypes, unknown, s.state.Types)
	}
	for _, name := range unknown {
		s.emit(&logpb.Record{Kind: &logpb.Record_ResourceTypeAdded{ResourceTypeAdded: name}})
		s.calc.Types = len(s.state.Types)
	}
	return nil
}

// dynamicQueues lists the auto-created queues as they would be after some more were set.
func (s *Scheduler) dynamicQueues(changes ...config.Dynamic) []config.Dynamic {
	var list []config.Dynamic
	for _, q := range s.state.Queues {
		if !slices.ContainsFunc(changes, func(changed config.Dynamic) bool { return changed.Path == q.GetPath() }) {
			list = append(list, config.Dynamic{Path: q.GetPath(), Leaf: q.GetLeaf(), Busy: q.GetBusy()})
		}
	}
	return append(list, changes...)
}

func (s *Scheduler) setQueue(q config.Dynamic) {
	s.emit(&logpb.Record{Kind: &logpb.Record_QueueSet{QueueSet: &logpb.DynamicQueue{Path: q.Path, Leaf: q.Leaf, Busy: q.Busy}}})
}

func (s *Scheduler) removeQueue(path string) {
	s.emit(&logpb.Record{Kind: &logpb.Record_QueueRemoved{QueueRemoved: path}})
	delete(s.lastUsed, path)
}

// destination is a queue that an app would go to, in the configuration as it would be then.
type destination struct {
	*config.Queue
	config *config.Config
	// changes are the auto-created queues that would have to be set for it.
	changes []config.Dynamic
}

func (s *Scheduler) destinationOf(place config.Placement) (destination, error) {
	d := destination{config: s.config, changes: slices.Clone(place.Create)}
	for {
		if len(d.changes) > 0 {
			d.config, _ = s.config.WithDynamic(s.dynamicQueues(d.changes...))
		}
		var err error
		if d.Queue, err = d.config.Find(place.Path); err != nil {
			return d, fmt.Errorf("%w: %w", ErrInvalid, err)
		}
		busy := config.Dynamic{Path: d.Path, Leaf: true, Busy: true}
		if !d.Rationed || slices.Contains(s.dynamicQueues(d.changes...), busy) {
			return d, nil
		}
		// A rationed leaf has capacity only while it has apps.
		d.changes = append(slices.DeleteFunc(d.changes, func(q config.Dynamic) bool { return q.Path == d.Path }), busy)
	}
}

// arrive makes a destination real.
func (s *Scheduler) arrive(d destination) {
	for _, q := range d.changes {
		s.setQueue(q)
	}
	if len(d.changes) > 0 {
		s.rebuild(d.config)
	}
	for q := d.Queue; q.Dynamic; q = q.Parent {
		s.lastUsed[q.Path] = s.now
	}
}

// tendQueues removes auto-created queues that have expired, and takes the capacity of rationed ones that are idle.
func (s *Scheduler) tendQueues() {
	s.Settle()
	changed := false
	for _, dynamic := range s.state.Queues {
		q := s.queues[dynamic.GetPath()]
		if len(q.users) > 0 || len(q.Children) > 0 {
			continue
		}
		idle := s.now - max(s.lastUsed[q.Path], s.began)
		if q.Expires && idle > s.config.QueueExpiry.Milliseconds() {
			s.removeQueue(q.Path)
			changed = true
		} else if dynamic.GetBusy() && idle >= s.config.RationInterval.Milliseconds() {
			s.setQueue(config.Dynamic{Path: q.Path, Leaf: true})
			changed = true
		}
	}
	if changed {
		cfg, _ := s.config.WithDynamic(s.dynamicQueues())
		s.rebuild(cfg)
	}
}
