package scheduler

import (
	"capstan/proto/logpb"
	"capstan/scheduler/state"
)

// BeginEpoch makes a state from the past fit to go on with. Jobs keep their containers
// until their nodes tell. A master knows of grants that the state does not, so it counts as lost.
func (s *Scheduler) BeginEpoch(killApps bool) {
	s.Advance(s.state.Now + 1)
	s.emit(&logpb.Record{Kind: &logpb.Record_EpochBegun{EpochBegun: true}})
	var unfinished []*state.App
	for app := range s.state.Apps(0) {
		if !app.Ended() {
			unfinished = append(unfinished, app)
		}
	}
	for _, app := range unfinished {
		if killApps {
			s.Kill(app.Number, "killed when the cluster was restored")
		} else if MasterDue(app) {
			s.failAttempt(s.apps.Get(app.Number), "the cluster was restored to a state that its master had left behind", nil, false)
		}
	}
	s.Settle()
}
