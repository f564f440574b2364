package scheduler

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// Promise gives out the number of a YARN application that is yet to be submitted.
func (s *Scheduler) Promise() (uint32, error) {
	// Hadoop's ids are signed, and jobs keep the upper half.
	if s.state.LastApp >= math.MaxInt32 {
		return 0, fmt.Errorf("%w: the cluster has given out all the application ids that Hadoop can hold", ErrRefused)
	}
	s.emit(&logpb.Record{Kind: &logpb.Record_AppPromised{AppPromised: s.state.LastApp + 1}})
	return s.state.LastApp, nil
}

// Progress returns what an unfinished app's master last told this leader. It only reads.
func (s *Scheduler) Progress(number uint32) float32 {
	if a := s.apps.Get(number); a != nil {
		return a.progress
	}
	return 0
}

// DescribeMaster logs what the master of a YARN application says of itself, once that may register.
func (s *Scheduler) DescribeMaster(attempt Attempt, word *logpb.MasterWord) error {
	a, err := s.master(attempt)
	switch {
	case err != nil:
		return err
	case len(word.GetHost()) > MaxNameLength || len(word.GetTrackingUrl()) > maxURLLength:
		return fmt.Errorf("%w: a master's host can have %d bytes, and its tracking URL %d", ErrInvalid, MaxNameLength, maxURLLength)
	case a.Yarn == nil || !MasterDue(a.App):
		return fmt.Errorf("%w: the master of %s is not yet due to run", ErrRefused, s.AppName(a.Number))
	}
	word.Host, word.TrackingUrl = Clip(word.GetHost(), MaxNameLength), Clip(word.GetTrackingUrl(), maxURLLength)
	if !proto.Equal(word, a.LastAttempt().GetMaster()) {
		s.emit(&logpb.Record{Kind: &logpb.Record_MasterSpoke{MasterSpoke: &logpb.MasterSpoke{App: a.Number, Word: word}}})
	}
	return nil
}

// FailAttempt fails an attempt at a user's wish, unless it has ended.
func (s *Scheduler) FailAttempt(attempt Attempt, why string) {
	if a, err := s.unfinishedApp(attempt.App); err == nil && a.Attempt == attempt.Number {
		if a.Phase == state.Parked {
			// A next attempt would take a place that this one never had.
			s.end(a, modelpb.AppState_APP_STATE_FAILED, why)
		} else {
			s.failAttempt(a, why, nil, true)
		}
	}
}

// masterContainer returns the container of a YARN application's newest master, if that still exists.
func (s *Scheduler) masterContainer(a *state.App) *state.Container {
	last := a.LastAttempt()
	return s.state.Container(ids.Container{App: a.Number, Attempt: last.GetAttempt(), Sequence: last.GetContainer()})
}

// lingers reports whether an app's containers are left alone although it has ended. A master tidies up after it has unregistered.
func (s *Scheduler) lingers(a *state.App) bool {
	return a.Unregistered() && s.masterContainer(a) != nil && s.now-a.Finished <= s.config.Liveness.MasterExpiry.Milliseconds()
}

// masterArrived follows a master's registration, which can come before its node's heartbeat.
func (s *Scheduler) masterArrived(a *app) {
	if a.Yarn == nil {
		return
	}
	if c := s.masterContainer(a.App); c != nil && !c.Started() {
		s.visit(s.state.Node(c.Node), ids.App{Stamp: s.state.Stamp(a.Number), Number: a.Number})
		s.markStarted(c)
	}
	if len(a.Blacklist) > 0 {
		s.emit(&logpb.Record{Kind: &logpb.Record_BlacklistChanged{BlacklistChanged: &logpb.BlacklistChanged{App: a.Number, Remove: slices.Sorted(maps.Keys(a.Blacklist))}}})
	}
}

// shunFailedNodes keeps a new master off the nodes where earlier ones failed, unless those are too many.
func (s *Scheduler) shunFailedNodes(a *app) {
	var places []string
	for _, attempt := range a.Yarn.GetAttempts() {
		if place := attempt.GetNode().GetPlace(); blamesNode(attempt.GetExitStatus()) && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	if len(places) > 0 && float32(len(places)) < s.config.YARN.MasterBlacklistShare*float32(s.fleets[state.NodeManagers].nodes) {
		s.emit(&logpb.Record{Kind: &logpb.Record_BlacklistChanged{BlacklistChanged: &logpb.BlacklistChanged{App: a.Number, Add: places}}})
	}
}

// blamesNode reports whether an exit status may be the node's fault. YARN's own reasons are not.
func blamesNode(status int32) bool {
	return status > 0 || status < exitKilledAfterApp || status < 0 && status > ExitAborted
}
