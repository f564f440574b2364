package rpc

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

type appsService struct{ apipb.UnimplementedAppsServer }

func findApp(s *scheduler.Scheduler, id string) (*state.App, error) {
	cluster, number, err := ids.ParseApp(id)
	if err != nil {
		return nil, err
	}
	app := s.State().App(number)
	if app == nil || cluster != s.State().Stamp(number) {
		return nil, fmt.Errorf("%w: %s is not an app of this cluster, or ended too long ago; see `capstan app list --all`", scheduler.ErrNotFound, id)
	}
	return app, nil
}

// ownApp finds an app that the caller may control and look into.
func (c *call) ownApp(s *scheduler.Scheduler, id string) (*state.App, error) {
	app, err := findApp(s, id)
	if err == nil && !c.owns(app) {
		return nil, c.notTheirs(id, app)
	}
	return app, err
}

func (c *call) notTheirs(id string, app *state.App) error {
	return status.Errorf(codes.PermissionDenied, "%s belongs to %s, not to %s; ask its user or an admin", id, app.Spec.GetUser(), c.Name)
}

// administer changes an app, once, and answers with what it has become.
func administer(ctx context.Context, request *apipb.RequestId, id string, change func(*scheduler.Scheduler, *state.App) error) (*apipb.App, error) {
	c, reply := callOf(ctx), &apipb.App{}
	return reply, once(ctx, request, reply, func(s *scheduler.Scheduler) error {
		app, err := findApp(s, id)
		if err != nil {
			return err
		}
		if !c.administers(s, app) {
			return c.notTheirs(id, app)
		}
		if err := change(s, app); err != nil {
			return err
		}
		s.Settle()
		proto.Merge(reply, c.describe(s, app))
		// The receipt need not hold a copy of the command.
		reply.Command = nil
		return nil
	})
}

// awaitApp holds a call until an app is ready, has ended or turns out to be unknown.
func (c *call) awaitApp(ctx context.Context, id string, limit time.Duration, ready func(*state.App) bool) error {
	_, number, err := ids.ParseApp(id)
	if err != nil || limit == 0 {
		return err
	}
	return c.leader.Await(ctx, number, limit, func(s *scheduler.Scheduler) bool {
		app, err := findApp(s, id)
		return err != nil || app.Ended() || ready(app)
	})
}

func (appsService) SubmitApp(ctx context.Context, request *apipb.SubmitAppRequest) (*apipb.SubmitAppResponse, error) {
	sub := scheduler.Submission{
		Caller: callOf(ctx).caller(), Name: request.GetName(), Queue: request.GetQueue(),
		Priority: request.Priority, Lifetime: time.Duration(request.GetLifetimeSeconds()) * time.Second,
	}
	switch job, master := request.GetJob(), request.GetMaster(); {
	case job != nil:
		sub.Job = &logpb.Job{Command: knownFields(job.GetCommand()), Tasks: job.GetTasks(), Retries: job.GetRetries()}
		sub.Size, sub.Label = AmountsOf(job.GetSize()), job.GetLabel()
	case master != nil:
		sub.Size, sub.Label = AmountsOf(master.GetSize()), master.GetLabel()
		sub.Master = scheduler.Master{Attempts: master.GetAttempts(), KeepContainers: master.GetKeepContainers()}
		if master.GetCommand() != nil {
			sub.Master.Command = knownFields(master.GetCommand())
		}
	default:
		return nil, fmt.Errorf("%w: set either job or master", scheduler.ErrInvalid)
	}
	reply := &apipb.SubmitAppResponse{}
	return reply, once(ctx, request.GetRequestId(), reply, func(s *scheduler.Scheduler) error {
		number, err := s.Submit(sub)
		if app := s.State().App(number); app != nil {
			reply.AppId, reply.Queue, reply.Priority = s.AppName(number), app.Queue, app.Priority
		}
		return err
	})
}

// knownFields copies a command without the fields of a newer client, which must not reach the log.
func knownFields(command *modelpb.Command) *modelpb.Command {
	return &modelpb.Command{Argv: command.GetArgv(), Env: command.GetEnv(), Workdir: command.GetWorkdir()}
}

func (appsService) GetApp(ctx context.Context, request *apipb.GetAppRequest) (reply *apipb.App, err error) {
	c := callOf(ctx)
	if err := c.awaitApp(ctx, request.GetAppId(), waitOf(request), (*state.App).Ended); err != nil {
		return nil, err
	}
	err = c.leader.View(ctx, func(s *scheduler.Scheduler) error {
		app, err := findApp(s, request.GetAppId())
		if err == nil {
			reply = c.describe(s, app)
			reply.MayAdminister, reply.MayInspect = c.administers(s, app), c.owns(app)
			for id := range s.State().Warned {
				if id.App == app.Number {
					reply.Warned++
				}
			}
		}
		return err
	})
	return reply, err
}

func (appsService) ListApps(ctx context.Context, request *apipb.ListAppsRequest) (*apipb.ListAppsResponse, error) {
	c, reply := callOf(ctx), &apipb.ListAppsResponse{}
	return reply, c.leader.View(ctx, func(s *scheduler.Scheduler) error {
		bytes := 0
		for app := range s.State().Apps(request.GetPage()) {
			if len(reply.Apps) == pageSize || bytes > pageBytes {
				reply.NextPage = app.Number
				break
			}
			if request.GetAll() || !app.Ended() {
				described := c.describe(s, app)
				reply.Apps, bytes = append(reply.Apps, described), bytes+proto.Size(described)
			}
		}
		return nil
	})
}

func (appsService) KillApp(ctx context.Context, request *apipb.KillAppRequest) (*apipb.App, error) {
	return administer(ctx, request.GetRequestId(), request.GetAppId(), func(s *scheduler.Scheduler, app *state.App) error {
		s.Kill(app.Number, "killed by "+callOf(ctx).Name)
		return nil
	})
}

func (appsService) UpdateApp(ctx context.Context, request *apipb.UpdateAppRequest) (*apipb.App, error) {
	return administer(ctx, request.GetRequestId(), request.GetAppId(), func(s *scheduler.Scheduler, app *state.App) error {
		return s.UpdateApp(app.Number, callOf(ctx).caller(), request.GetQueue(), request.Priority)
	})
}

func (appsService) ExplainApp(ctx context.Context, request *apipb.ExplainAppRequest) (*apipb.Explanation, error) {
	reply := &apipb.Explanation{}
	return reply, callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		app, err := findApp(s, request.GetAppId())
		if err == nil {
			why := s.Explain(app.Number)
			reply.Reason, reply.Message, reply.Never = string(why.Reason), why.Message, why.Never
		}
		return err
	})
}

func (c *call) describe(s *scheduler.Scheduler, app *state.App) *apipb.App {
	described := &apipb.App{
		Id: s.AppName(app.Number), Name: app.Spec.GetName(), User: app.Spec.GetUser(), Queue: app.Queue, Kind: "master",
		State: app.State, Active: app.Phase == state.Active, Containers: uint32(app.Containers()),
		Submitted: app.Submitted, Finished: app.Finished, Priority: app.Priority, Deadline: app.Spec.GetDeadline(), Attempt: app.Attempt, Preempted: app.Preempted,
		Tasks: app.Spec.GetJob().GetTasks(), TasksSucceeded: app.Succeeded, TasksFailed: app.Failed,
	}
	if app.IsJob() {
		described.Kind = "job"
	} else if app.Yarn != nil {
		described.Kind = "yarn"
	}
	described.Used, described.Pending = ResourcesOf(s, app.Allocated()), pendingContainers(app)
	if c.owns(app) {
		described.Diagnostics, described.Command = app.Diagnostics, app.Spec.GetJob().GetCommand().GetArgv()
	}
	return described
}
