package rpc

import (
	"context"
	"fmt"

	"capstan/proto/apipb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

type mastersService struct {
	apipb.UnimplementedMastersServer
}

// asMaster does work on one of the caller's apps.
func asMaster(ctx context.Context, id string, work func(*scheduler.Scheduler, *state.App) error) error {
	c := callOf(ctx)
	return c.leader.Update(ctx, func(s *scheduler.Scheduler) error {
		app, err := c.ownApp(s, id)
		if err != nil {
			return err
		}
		return work(s, app)
	})
}

func (mastersService) RegisterMaster(ctx context.Context, request *apipb.RegisterMasterRequest) (*apipb.RegisterMasterResponse, error) {
	active := func(app *state.App) bool { return app.Phase == state.Active }
	if err := callOf(ctx).awaitApp(ctx, request.GetAppId(), waitOf(request), active); err != nil {
		return nil, err
	}
	reply := &apipb.RegisterMasterResponse{}
	return reply, asMaster(ctx, request.GetAppId(), func(s *scheduler.Scheduler, app *state.App) (err error) {
		if reply.Registered, err = s.RegisterMaster(app.Number); err != nil {
			return err
		}
		minimum, maximum := s.AllocationRange(app.Number)
		reply.MinimumAllocation, reply.MaximumAllocation = ResourcesOf(s, minimum), ResourcesOf(s, maximum)
		reply.AttemptId = ids.AttemptName(s.State().Founded, app.Number, app.Attempt)
		reply.Queue, reply.ResponseId = app.Spec.GetQueue(), app.Answered.GetResponseId()
		return nil
	})
}

func (mastersService) Allocate(ctx context.Context, request *apipb.AllocateRequest) (*apipb.AllocateResponse, error) {
	beat, warnings, err := heartbeatOf(request)
	if err == nil && len(beat.Asks)+len(beat.Release) == 0 {
		err = callOf(ctx).awaitApp(ctx, request.GetAppId(), waitOf(request), func(app *state.App) bool { return scheduler.HasNews(app, beat.ResponseID) })
	}
	if err != nil {
		return nil, err
	}
	reply := &apipb.AllocateResponse{Warnings: warnings}
	return reply, asMaster(ctx, request.GetAppId(), func(s *scheduler.Scheduler, app *state.App) error {
		answer, err := s.Allocate(app.Number, beat)
		reply.ResponseId, reply.Headroom, reply.ClusterNodes = answer.ResponseID, ResourcesOf(s, answer.Headroom), uint32(answer.Nodes)
		for _, notice := range answer.Notices {
			id := ids.Container{App: app.Number, Attempt: app.Attempt, Sequence: notice.GetSequence()}.Name(s.State().Founded)
			if ask, ended := notice.GetAsk(), notice.GetEnded(); ask != nil {
				reply.Granted = append(reply.Granted, &apipb.Grant{
					ContainerId: id, Node: notice.GetNode(), Size: ResourcesOf(s, resource.FromList(ask.GetSize())),
					Priority: ask.GetPriority(), AllocationRequestId: ask.GetRequestId(),
				})
			} else {
				reply.Completed = append(reply.Completed, &apipb.Completion{ContainerId: id, ExitStatus: ended.GetExitStatus(), Diagnostics: ended.GetDiagnostics()})
			}
		}
		return err
	})
}

func heartbeatOf(request *apipb.AllocateRequest) (beat scheduler.Heartbeat, warnings []string, err error) {
	beat.ResponseID = request.GetResponseId()
	for _, ask := range request.GetAsks() {
		switch anywhere := ask.GetPlace() == "" || ask.GetPlace() == "*"; {
		case ask.GetStrictLocality():
			return beat, nil, fmt.Errorf("%w: strict_locality is not supported in this version; leave it unset", scheduler.ErrInvalid)
		case anywhere:
			beat.Asks = append(beat.Asks, scheduler.Ask{
				Priority: ask.GetPriority(), RequestID: ask.GetAllocationRequestId(), Size: AmountsOf(ask.GetSize()), Label: ask.GetLabel(), Count: ask.GetCount(),
			})
		case ask.GetLabel() != "":
			return beat, nil, fmt.Errorf("%w: the ask for %.80q has a label, which belongs on the ask for *", scheduler.ErrInvalid, ask.GetPlace())
		default:
			warnings = []string{"asks for a host or rack have no effect in this version; the ask for * is served on any node"}
		}
	}
	for _, name := range request.GetRelease() {
		id, err := containerOf(request.GetAppId(), name)
		if err != nil {
			return beat, nil, err
		}
		beat.Release = append(beat.Release, id)
	}
	return beat, warnings, nil
}

func (mastersService) StartContainers(ctx context.Context, request *apipb.StartContainersRequest) (*apipb.StartContainersResponse, error) {
	var starts []scheduler.Start
	for _, start := range request.GetStarts() {
		id, err := containerOf(request.GetAppId(), start.GetContainerId())
		if err != nil {
			return nil, err
		}
		starts = append(starts, scheduler.Start{ID: id, Command: knownFields(start.GetCommand())})
	}
	reply := &apipb.StartContainersResponse{}
	return reply, asMaster(ctx, request.GetAppId(), func(s *scheduler.Scheduler, app *state.App) error {
		ended, err := s.StartContainers(app.Number, starts)
		for _, id := range ended {
			reply.Ended = append(reply.Ended, id.Name(s.State().Founded))
		}
		return err
	})
}

func (mastersService) FinishMaster(ctx context.Context, request *apipb.FinishMasterRequest) (*apipb.FinishMasterResponse, error) {
	return &apipb.FinishMasterResponse{}, asMaster(ctx, request.GetAppId(), func(s *scheduler.Scheduler, app *state.App) error {
		return s.FinishMaster(app.Number, request.GetFailed(), request.GetDiagnostics())
	})
}
