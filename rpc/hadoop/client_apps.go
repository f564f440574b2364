package hadoop

import (
	"context"
	"math"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// MaxListedDiagnostics keeps a list of ten thousand failed apps within what a reply can hold.
const MaxListedDiagnostics = 2 << 10

func (c Session) appReport(ctx context.Context, request *hadooppb.GetApplicationReportRequest) (*hadooppb.GetApplicationReportResponse, error) {
	reply := &hadooppb.GetApplicationReportResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		app, err := FindApp(v, request.GetApplicationId())
		if err != nil {
			return err
		}
		reply.ApplicationReport = v.Explained(app)
		if app.Spec.GetYarn().GetUnmanaged() && scheduler.MasterDue(app) && !app.Registered && app.Spec.GetUser() == c.User {
			reply.ApplicationReport.AmRmToken, err = masterToken(v.Scheduler, reply.ApplicationReport.GetCurrentApplicationAttemptId())
		}
		return err
	})
}

func (c Session) listApps(ctx context.Context, request *hadooppb.GetApplicationsRequest) (*hadooppb.GetApplicationsResponse, error) {
	reply, limit := &hadooppb.GetApplicationsResponse{}, int64(math.MaxInt64)
	if request.Limit != nil {
		limit = request.GetLimit()
	}
	return reply, c.EachMatch(ctx, c.Leader, request, func(v view.View, app *state.App) bool {
		if limit--; limit >= 0 {
			report := v.App(app)
			report.Diagnostics = new(scheduler.Clip(report.GetDiagnostics(), MaxListedDiagnostics))
			reply.Applications = append(reply.Applications, report)
		}
		return limit > 0
	})
}

func (c Session) attemptReport(ctx context.Context, request *hadooppb.GetApplicationAttemptReportRequest) (*hadooppb.GetApplicationAttemptReportResponse, error) {
	reply := &hadooppb.GetApplicationAttemptReportResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		app, attempt, err := AttemptFor(v, view.Look, request.GetApplicationAttemptId())
		if err == nil {
			reply.ApplicationAttemptReport = v.Attempt(app, attempt)
		}
		return err
	})
}

func (c Session) listAttempts(ctx context.Context, request *hadooppb.GetApplicationAttemptsRequest) (*hadooppb.GetApplicationAttemptsResponse, error) {
	reply := &hadooppb.GetApplicationAttemptsResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		app, err := AppFor(v, view.Look, request.GetApplicationId())
		if err != nil {
			return err
		}
		for _, attempt := range app.Yarn.GetAttempts() {
			reply.ApplicationAttempts = append(reply.ApplicationAttempts, v.Attempt(app, attempt))
		}
		return nil
	})
}

func (c Session) containerReport(ctx context.Context, request *hadooppb.GetContainerReportRequest) (*hadooppb.GetContainerReportResponse, error) {
	reply := &hadooppb.GetContainerReportResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		container, err := ContainerFor(v, view.Look, request.GetContainerId())
		if err == nil {
			reply.ContainerReport = v.Container(container)
		}
		return err
	})
}

func (c Session) listContainers(ctx context.Context, request *hadooppb.GetContainersRequest) (*hadooppb.GetContainersResponse, error) {
	reply := &hadooppb.GetContainersResponse{}
	return reply, c.read(ctx, func(v view.View) error {
		app, attempt, err := AttemptFor(v, view.Look, request.GetApplicationAttemptId())
		if err == nil {
			reply.Containers = v.Containers(app, attempt.GetAttempt())
		}
		return err
	})
}
