package rpc

import (
	"cmp"
	"context"
	"fmt"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// maxCursors is the most containers that one ReadLogs call can name.
const maxCursors = 1000

func describeRun(s *scheduler.Scheduler, app *state.App, at int) *apipb.Run {
	run := app.History.At(int32(at))
	described := &apipb.Run{
		Task: run.Task, Try: uint32(run.Try), State: run.State, ExitStatus: run.ExitStatus, Diagnostics: app.RunDiagnostics[uint32(at)],
		ContainerId: s.State().ContainerName(ids.Container{App: app.Number, Attempt: run.Attempt, Sequence: run.Sequence}),
	}
	if node := s.State().Node(run.Node); node != nil {
		described.Node = node.Spec.GetName()
	}
	return described
}

func (appsService) ListTasks(ctx context.Context, request *apipb.ListTasksRequest) (*apipb.ListTasksResponse, error) {
	c, reply := callOf(ctx), &apipb.ListTasksResponse{}
	return reply, c.leader.View(ctx, func(s *scheduler.Scheduler) error {
		app, err := c.ownApp(s, request.GetAppId())
		if err != nil {
			return err
		}
		for task := int(request.GetFirstTask()); task < app.Latest.Len() && len(reply.Tasks) < pageSize; task++ {
			reply.Tasks = append(reply.Tasks, describeRun(s, app, int(app.Latest.At(uint32(task)))))
		}
		return nil
	})
}

func (appsService) ListRuns(ctx context.Context, request *apipb.ListRunsRequest) (*apipb.ListRunsResponse, error) {
	c, reply, skip := callOf(ctx), &apipb.ListRunsResponse{}, int(request.GetSkip())
	if err := c.awaitApp(ctx, request.GetAppId(), waitOf(request), func(app *state.App) bool { return app.History.Len() > skip }); err != nil {
		return nil, err
	}
	return reply, c.leader.View(ctx, func(s *scheduler.Scheduler) error {
		app, err := c.ownApp(s, request.GetAppId())
		if err != nil {
			return err
		}
		reply.App = c.describe(s, app)
		limit := int(min(cmp.Or(request.GetLimit(), pageSize), pageSize))
		if request.GetFailedOnly() {
			reply.Runs, reply.Total = failedRuns(s, app, skip, limit)
			return nil
		}
		reply.Total = uint32(app.History.Len())
		for at := skip; at < app.History.Len() && len(reply.Runs) < limit; at++ {
			reply.Runs = append(reply.Runs, describeRun(s, app, at))
		}
		return nil
	})
}

func failedRuns(s *scheduler.Scheduler, app *state.App, skip, limit int) (runs []*apipb.Run, total uint32) {
	for at := range app.History.Len() {
		switch app.History.At(int32(at)).State {
		case modelpb.RunState_RUN_STATE_FAILED, modelpb.RunState_RUN_STATE_LOST, modelpb.RunState_RUN_STATE_PREEMPTED:
			if total++; int(total) > skip && len(runs) < limit {
				runs = append(runs, describeRun(s, app, at))
			}
		default:
		}
	}
	return runs, total
}

func (appsService) ReadLogs(ctx context.Context, request *apipb.ReadLogsRequest) (*apipb.ReadLogsResponse, error) {
	if n := len(request.GetCursors()); n < 1 || n > maxCursors {
		return nil, fmt.Errorf("%w: a call can have 1 to %d cursors, not %d", scheduler.ErrInvalid, maxCursors, n)
	}
	query := &apipb.LogQuery{WaitMs: uint32(waitOf(request).Milliseconds())}
	for _, cursor := range request.GetCursors() {
		if _, err := containerOf(request.GetAppId(), cursor.GetContainerId()); err != nil {
			return nil, err
		}
		if min(cursor.GetStdoutOffset(), cursor.GetStderrOffset()) < 0 {
			return nil, fmt.Errorf("%w: the offsets of %s are negative", scheduler.ErrInvalid, cursor.GetContainerId())
		}
		// A copy, so that no unknown field of any size travels on to the agent.
		query.Cursors = append(query.Cursors, &apipb.LogCursor{
			ContainerId: cursor.GetContainerId(), StdoutOffset: cursor.GetStdoutOffset(), StderrOffset: cursor.GetStderrOffset(),
		})
	}
	c := callOf(ctx)
	return c.leader.QueryLogs(ctx, query, func(s *scheduler.Scheduler) (uint32, error) {
		app, err := c.ownApp(s, request.GetAppId())
		if err == nil && app.Yarn != nil {
			return 0, fmt.Errorf("%w: NodeManagers keep the logs of a YARN application; run `yarn logs -applicationId %s`", scheduler.ErrRefused, request.GetAppId())
		}
		if node := s.State().NodeNamed(request.GetNode()); node != nil {
			return node.Number, err
		}
		return 0, err
	})
}
