package view

import (
	"cmp"
	"time"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

const (
	// JobType is the application type of whatever runs on agents.
	JobType = "CAPSTAN"
	// TimeLayout is how YARN writes the end of a lifetime.
	TimeLayout = "2006-01-02T15:04:05.000-0700"

	// DefaultPartition is YARN's name for the nodes without a label.
	DefaultPartition = "<DEFAULT_PARTITION>"
	noLabel          = "<Not set>"
)

// ID returns an app's id.
func (v View) ID(app *state.App) ids.App {
	return ids.App{Stamp: v.State().Stamp(app.Number), Number: app.Number}
}

// Find returns the app with an id, which may be a job, or nil.
func (v View) Find(id ids.App) *state.App {
	if app := v.State().App(id.Number); app != nil && v.ID(app) == id {
		return app
	}
	return nil
}

// Type returns an app's application type.
func Type(app *state.App) string {
	if app.Yarn == nil {
		return JobType
	}
	return app.Spec.GetYarn().GetType()
}

// Outcome returns an app's state and final status. To YARN an app has finished if its master said so, whatever its verdict.
func Outcome(app *state.App) (hadooppb.YarnApplicationState, hadooppb.FinalApplicationStatus) {
	switch {
	case app.Unregistered():
		return hadooppb.YarnApplicationState_FINISHED, hadooppb.FinalApplicationStatus(app.LastAttempt().GetMaster().GetFinalStatus())
	case app.State == modelpb.AppState_APP_STATE_FINISHED:
		return hadooppb.YarnApplicationState_FINISHED, hadooppb.FinalApplicationStatus_APP_SUCCEEDED
	case app.State == modelpb.AppState_APP_STATE_FAILED:
		return hadooppb.YarnApplicationState_FAILED, hadooppb.FinalApplicationStatus_APP_FAILED
	case app.State == modelpb.AppState_APP_STATE_KILLED:
		return hadooppb.YarnApplicationState_KILLED, hadooppb.FinalApplicationStatus_APP_KILLED
	case app.State == modelpb.AppState_APP_STATE_RUNNING && (app.Yarn == nil || app.Registered):
		return hadooppb.YarnApplicationState_RUNNING, hadooppb.FinalApplicationStatus_APP_UNDEFINED
	default:
		return hadooppb.YarnApplicationState_ACCEPTED, hadooppb.FinalApplicationStatus_APP_UNDEFINED
	}
}

// App reports on an app. Whoever may not look into it learns neither where it runs nor its diagnostics.
func (v View) App(app *state.App) *hadooppb.ApplicationReport {
	id, yarn := v.ID(app), app.Spec.GetYarn()
	appState, final := Outcome(app)
	report := &hadooppb.ApplicationReport{
		ApplicationId: AppID(id), CurrentApplicationAttemptId: AttemptID(id, app.Attempt),
		User: new(app.Spec.GetUser()), Queue: new(app.Queue), Name: new(app.Spec.GetName()), Priority: Priority(app.Priority),
		ApplicationType: new(Type(app)), ApplicationTags: yarn.GetTags(), UnmanagedApplication: new(yarn.GetUnmanaged()),
		YarnApplicationState: &appState, FinalApplicationStatus: &final, Progress: new(v.progress(app)),
		SubmitTime: new(app.Submitted), StartTime: new(app.Submitted), LaunchTime: new(launched(app)), FinishTime: new(app.Finished),
		Host: new(Unknown), RpcPort: new(int32(-1)), TrackingUrl: new(Unknown), OriginalTrackingUrl: new(Unknown), Diagnostics: new(Unknown),
		AppNodeLabelExpression: new(cmp.Or(yarn.GetLabel(), noLabel)), AppResourceUsage: v.usage(app),
		AppTimeouts: []*hadooppb.AppTimeoutsMap{v.lifetime(app)},
	}
	if !yarn.GetUnmanaged() {
		report.AmNodeLabelExpression = new(cmp.Or(app.Spec.GetMasterLabel(), DefaultPartition))
	}
	if v.May(Look, app) {
		attempt := v.Attempt(app, app.LastAttempt())
		report.Host, report.RpcPort, report.TrackingUrl, report.OriginalTrackingUrl = attempt.Host, attempt.RpcPort, attempt.TrackingUrl, attempt.OriginalTrackingUrl
		report.Diagnostics, report.LogAggregationStatus = new(app.Diagnostics), new(v.logs(app))
	}
	return report
}

// Explained is App, with why the app waits as its diagnostics. That is too slow for a list.
func (v View) Explained(app *state.App) *hadooppb.ApplicationReport {
	report := v.App(app)
	if report.GetYarnApplicationState() != hadooppb.YarnApplicationState_ACCEPTED || !v.May(Look, app) {
		return report
	}
	if app.MasterContainer != 0 {
		report.Diagnostics = new("its master has a container, and has yet to register")
	} else if app.Managed() || app.Phase != state.Active {
		report.Diagnostics = new(v.Explain(app.Number).Message)
	}
	return report
}

func launched(app *state.App) int64 {
	for _, attempt := range app.Yarn.GetAttempts() {
		if attempt.GetLaunched() != 0 {
			return attempt.GetLaunched()
		}
	}
	return 0
}

func (v View) progress(app *state.App) float32 {
	switch {
	// To YARN an app is not complete if its master failed before registering, or was never launched.
	case app.Ended() && app.Yarn != nil && app.LastAttempt().GetMaster() == nil && (app.State == modelpb.AppState_APP_STATE_FAILED || launched(app) == 0):
		return 0
	case app.Ended():
		return 1
	case app.IsJob():
		return float32(app.Succeeded+app.Failed) / float32(app.Spec.GetJob().GetTasks())
	default:
		return v.Progress(app.Number)
	}
}

func (v View) lifetime(app *state.App) *hadooppb.AppTimeoutsMap {
	timeout := &hadooppb.ApplicationTimeout{
		ApplicationTimeoutType: hadooppb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(), ExpireTime: new("UNLIMITED"), RemainingTime: new(int64(-1)),
	}
	if deadline := app.Spec.GetDeadline(); deadline != 0 {
		*timeout.ExpireTime, *timeout.RemainingTime = FormatTime(deadline), max(deadline-v.Now(), 0)/1000
		if app.Ended() {
			*timeout.RemainingTime = 0
		}
	}
	return &hadooppb.AppTimeoutsMap{ApplicationTimeoutType: timeout.ApplicationTimeoutType, ApplicationTimeout: timeout}
}

// FormatTime writes Unix milliseconds in TimeLayout, the same on every replica.
func FormatTime(at int64) string { return time.UnixMilli(at).UTC().Format(TimeLayout) }

func (v View) logs(app *state.App) hadooppb.LogAggregationStatus {
	switch record := app.Yarn; {
	case !v.Config().YARN.LogAggregation:
		return hadooppb.LogAggregationStatus_LOG_DISABLED
	case !app.Ended() || record.GetVisits() == 0:
		return hadooppb.LogAggregationStatus_LOG_NOT_START
	case record.GetOpenVisits() > 0:
		return hadooppb.LogAggregationStatus_LOG_RUNNING
	case record.GetLogs() == logpb.LogsOutcome_LOGS_OUTCOME_FAILED:
		return hadooppb.LogAggregationStatus_LOG_FAILED
	case record.GetLogs() == logpb.LogsOutcome_LOGS_OUTCOME_TIMED_OUT:
		return hadooppb.LogAggregationStatus_LOG_TIME_OUT
	default:
		return hadooppb.LogAggregationStatus_LOG_SUCCEEDED
	}
}

// usage is -1 throughout once an app holds nothing any more, as in YARN.
func (v View) usage(app *state.App) *hadooppb.ApplicationResourceUsageReport {
	usage := &hadooppb.ApplicationResourceUsageReport{
		NumUsedContainers: new(int32(-1)), NumReservedContainers: new(int32(-1)), QueueUsagePercentage: new(float32(0)), ClusterUsagePercentage: new(float32(0)),
		MemorySeconds: new(int64(0)), VcoreSeconds: new(int64(0)), PreemptedMemorySeconds: new(int64(0)), PreemptedVcoreSeconds: new(int64(0)),
	}
	if app.Yarn != nil {
		memory, vcores := app.Consumed(v.Now())
		*usage.MemorySeconds, *usage.VcoreSeconds = memory/1000, vcores/1000
	}
	usage.ApplicationResourceUsageMap = seconds(usage.MemorySeconds, usage.VcoreSeconds)
	usage.ApplicationPreemptedResourceUsageMap = seconds(usage.PreemptedMemorySeconds, usage.PreemptedVcoreSeconds)
	if app.Settled() {
		gone := &hadooppb.Resource{Memory: new(int64(-1)), VirtualCores: new(int32(-1))}
		usage.UsedResources, usage.ReservedResources, usage.NeededResources = gone, gone, gone
		return usage
	}
	load := LoadOf(app)
	*usage.NumUsedContainers, *usage.NumReservedContainers = int32(load.Containers), int32(load.Reservations)
	usage.UsedResources, usage.ReservedResources = Resource(v.Scheduler, load.Allocated), Resource(v.Scheduler, load.Reserved)
	usage.NeededResources = Resource(v.Scheduler, load.Allocated.Add(load.Reserved))
	ofQueue, ofCluster := v.Shares(app)
	*usage.QueueUsagePercentage, *usage.ClusterUsagePercentage = float32(100*ofQueue), float32(100*ofCluster)
	return usage
}

func seconds(memory, vcores *int64) []*hadooppb.StringLongMap {
	return []*hadooppb.StringLongMap{{Key: new(resource.MemoryName), Value: memory}, {Key: new(resource.VCoresName), Value: vcores}}
}
