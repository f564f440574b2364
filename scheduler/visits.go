package scheduler

import (
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// A NodeManager keeps an app's files, serves its shuffle data and holds back its logs until it is told that the app has finished.

// LogsReport says that a NodeManager has finished aggregating an app's logs.
type LogsReport struct {
	App    ids.App
	Failed bool
}

// cleanup is an order to clean up after an app.
type cleanup struct {
	// answer is the id of the last answer that held it, and confirmed is when a heartbeat echoed that, or 0.
	answer    uint32
	confirmed int64
}

func (s *Scheduler) visit(n *state.Node, app ids.App) {
	if _, open := n.FindVisit(app.Stamp, app.Number); !open && len(n.Visits) < maxVisits {
		known := s.state.YarnApp(app.Stamp, app.Number)
		if s.emit(s.scratch.Visited(n.Number, app, known != nil)); known == nil || known.Ended() {
			s.contactOf(n).tidyAt = 0
		}
	}
}

func (s *Scheduler) endVisit(n *state.Node, visit state.Visit, logs logpb.LogsOutcome) {
	s.emit(&logpb.Record{Kind: &logpb.Record_VisitChanged{VisitChanged: &logpb.VisitChanged{Node: n.Number, Visit: visit.Record(), Ended: true, Logs: logs}}})
	delete(s.contactOf(n).cleanups, ids.App{Stamp: visit.Stamp, Number: visit.App})
}

// over reports whether nodes may clean up after an app. That holds for any that this cluster does not know.
func (s *Scheduler) over(visit state.Visit) bool {
	a := s.state.YarnApp(visit.Stamp, visit.App)
	return a == nil || a.Ended() && !s.lingers(a)
}

func (s *Scheduler) takeLogs(n *state.Node, reports []LogsReport) {
	for _, report := range reports {
		if at, open := n.FindVisit(report.App.Stamp, report.App.Number); open && s.over(n.Visits[at]) {
			outcome := logpb.LogsOutcome_LOGS_OUTCOME_FINE
			if report.Failed {
				outcome = logpb.LogsOutcome_LOGS_OUTCOME_FAILED
			}
			s.endVisit(n, n.Visits[at], outcome)
		}
	}
}

// orderCleanups returns the finished apps that a node is not known to have heard of, and ends the visits that are done with.
func (s *Scheduler) orderCleanups(n *state.Node, c *contact, report ManagerReport) (finished []ids.App) {
	if c.tidyAt == s.endings {
		return nil
	}
	c.tidyAt = s.endings
	for at := 0; at < len(n.Visits); at++ {
		visit := n.Visits[at]
		if a := s.state.YarnApp(visit.Stamp, visit.App); a != nil && !a.Ended() {
			continue
		}
		if c.tidyAt = 0; !s.over(visit) {
			continue
		}
		app := ids.App{Stamp: visit.Stamp, Number: visit.App}
		order := c.cleanups[app]
		listed := slices.ContainsFunc(report.Containers, func(seen Sighting) bool { return seen.Stamp == app.Stamp && seen.ID.App == app.Number })
		// A NodeManager drops the order, without a word, while it is recovering one of the app's containers.
		if order == nil || order.confirmed == 0 && order.answer != report.ResponseID || listed && c.recovered[app] {
			c.cleanups[app], finished = &cleanup{answer: NextResponseID(report.ResponseID)}, append(finished, app)
			continue
		}
		if order.confirmed == 0 {
			order.confirmed = s.now
		}
		switch settings := &s.config.YARN; {
		case listed:
			continue
		case !settings.LogAggregation:
			s.endVisit(n, visit, logpb.LogsOutcome_LOGS_OUTCOME_FINE)
		case s.now-order.confirmed >= settings.LogAggregationWait.Milliseconds():
			s.endVisit(n, visit, logpb.LogsOutcome_LOGS_OUTCOME_TIMED_OUT)
		default:
			continue
		}
		at--
	}
	return finished
}
