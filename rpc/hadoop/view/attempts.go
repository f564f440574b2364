package view

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// FindAttempt returns the record of one of a YARN application's attempts, or nil.
func FindAttempt(app *state.App, number uint32) *logpb.AttemptRecord {
	for _, attempt := range app.Yarn.GetAttempts() {
		if attempt.GetAttempt() == number {
			return attempt
		}
	}
	return nil
}

// PageURL leads to an app's own page.
func (v View) PageURL(app *state.App) string {
	return fmt.Sprintf("http://%s/cluster/app/%v", v.Web, v.ID(app))
}

// Attempt reports on an attempt of a YARN application.
func (v View) Attempt(app *state.App, attempt *logpb.AttemptRecord) *hadooppb.ApplicationAttemptReport {
	id, word := v.ID(app), attempt.GetMaster()
	report := &hadooppb.ApplicationAttemptReport{
		ApplicationAttemptId: AttemptID(id, attempt.GetAttempt()), YarnApplicationAttemptState: new(attemptState(app, attempt)),
		StartTime: new(attempt.GetStarted()), FinishTime: new(attempt.GetFinished()), Diagnostics: new(attempt.GetDiagnostics()),
		Host: new(Unknown), RpcPort: new(int32(-1)),
		TrackingUrl: new(fmt.Sprintf("http://%s/proxy/%v/", v.Web, id)), OriginalTrackingUrl: new(cmp.Or(strings.TrimSpace(word.GetTrackingUrl()), Unknown)),
	}
	if attempt.GetContainer() != 0 {
		report.AmContainerId = ContainerID(MasterOf(id, attempt))
	}
	if attempt == app.LastAttempt() && app.Ended() {
		report.Diagnostics = new(cmp.Or(attempt.GetDiagnostics(), app.Diagnostics))
	}
	if cutShort := attempt.GetFinished() != 0 && (word == nil || word.FinalStatus == nil); cutShort {
		report.TrackingUrl, report.OriginalTrackingUrl = new(v.PageURL(app)), new(v.PageURL(app))
	} else if word != nil {
		report.Host, report.RpcPort = new(word.GetHost()), new(word.GetRpcPort())
	}
	if !app.Managed() {
		report.TrackingUrl = report.OriginalTrackingUrl
	}
	return report
}

// MasterOf returns the id of the container that an attempt's master has been given.
func MasterOf(app ids.App, attempt *logpb.AttemptRecord) ids.Stamped {
	return ids.Stamped{Stamp: app.Stamp, Container: ids.Container{App: app.Number, Attempt: attempt.GetAttempt(), Sequence: attempt.GetContainer()}}
}

func attemptState(app *state.App, attempt *logpb.AttemptRecord) hadooppb.YarnApplicationAttemptState {
	switch {
	case attempt != app.LastAttempt():
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_FAILED
	case app.Unregistered() && app.Managed() && !app.Settled():
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_FINISHING
	case app.Unregistered():
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_FINISHED
	case app.State == modelpb.AppState_APP_STATE_KILLED:
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_KILLED
	case app.Ended():
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_FAILED
	case app.Registered:
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_RUNNING
	case !scheduler.MasterDue(app):
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_SCHEDULED
	case app.Managed() && attempt.GetLaunched() == 0:
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_ALLOCATED
	default:
		return hadooppb.YarnApplicationAttemptState_APP_ATTEMPT_LAUNCHED
	}
}

// LogsURL leads to a container's logs, on its NodeManager.
func LogsURL(m *logpb.NodeManager, id ids.Stamped, user string) string {
	return fmt.Sprintf("http://%s/node/containerlogs/%v/%s", WebAddress(m), id, url.PathEscape(user))
}

// Containers reports on what an attempt of a YARN application holds, the containers that it has inherited too.
func (v View) Containers(app *state.App, attempt uint32) (reports []*hadooppb.ContainerReport) {
	for c := range v.State().ContainersOf(app) {
		if attempt == app.Attempt && (c.ID.Attempt == attempt || !c.Leaving()) {
			reports = append(reports, v.Container(c))
		}
	}
	return reports
}

// Container reports on a container on a NodeManager.
func (v View) Container(c *state.Container) *hadooppb.ContainerReport {
	app, m := v.State().App(c.ID.App), v.State().Node(c.Node).Spec.GetManager()
	id, ask := ids.Stamped{Stamp: v.ID(app).Stamp, Container: c.ID}, app.Ask(c.Ask)
	return &hadooppb.ContainerReport{
		ContainerId: ContainerID(id), Resource: ContainerSize(v.Scheduler, ask.Size), NodeId: NodeID(m), Priority: Priority(ask.Priority),
		CreationTime: new(c.Allocated), FinishTime: new(int64(0)), ContainerExitStatus: new(int32(0)), ContainerState: hadooppb.ContainerState_C_RUNNING.Enum(),
		LogUrl: new(LogsURL(m, id, app.Spec.GetUser())), NodeHttpAddress: new("http://" + WebAddress(m)), ExecutionType: hadooppb.ExecutionType_GUARANTEED.Enum(),
	}
}
