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

// masterRequest is any call of a master.
type masterRequest interface {
	GetAppId() string
	GetAttemptId() string
}

// asMaster does work for an attempt of one of the caller's apps.
func asMaster(ctx context.Context, request masterRequest, work func(*scheduler.Scheduler, *state.App, scheduler.Attempt) error) error {
	c := callOf(ctx)
	return c.leader.Update(ctx, func(s *scheduler.Scheduler) error {
		app, err := c.ownApp(s, request.GetAppId())
		if err != nil {
			return err
		}
		if app.Yarn != nil {
			return fmt.Errorf("%w: %s is a YARN application, whose master calls on Hadoop's port", scheduler.ErrInvalid, request.GetAppId())
		}
		attempt := scheduler.Attempt{App: app.Number}
		if id := request.GetAttemptId(); id != "" {
			if attempt.Number, err = ids.ParseAttempt(id, s.State().Stamp(app.Number), app.Number); err != nil {
				return err
			}
		}
		return work(s, app, attempt)
	})
}

func (mastersService) RegisterMaster(ctx context.Context, request *apipb.RegisterMasterRequest) (*apipb.RegisterMasterResponse, error) {
	if err := callOf(ctx).awaitApp(ctx, request.GetAppId(), waitOf(request), scheduler.MasterDue); err != nil {
		return nil, err
	}
	reply := &apipb.RegisterMasterResponse{}
	return reply, asMaster(ctx, request, func(s *scheduler.Scheduler, app *state.App, attempt scheduler.Attempt) (err error) {
		if reply.Registered, err = s.RegisterMaster(attempt); err != nil {
			return err
		}
		minimum, maximum := s.AllocationRange(app.Number)
		reply.MinimumAllocation, reply.MaximumAllocation = ResourcesOf(s, minimum), ResourcesOf(s, maximum)
		reply.AttemptId = ids.AttemptName(s.State().Stamp(app.Number), app.Number, app.Attempt)
		reply.Queue, reply.ResponseId = app.Queue, app.Answered.GetResponseId()
		for c := range s.State().ContainersOf(app) {
			if ask := app.Ask(c.Ask); c.ID.Attempt != app.Attempt && !c.Leaving() {
				reply.Kept = append(reply.Kept, &apipb.Grant{
					ContainerId: s.State().ContainerName(c.ID), Node: s.State().Node(c.Node).Spec.GetName(), Size: ResourcesOf(s, ask.Size),
					Priority: ask.Priority, AllocationRequestId: ask.RequestID,
				})
			}
		}
		return nil
	})
}

func (mastersService) Allocate(ctx context.Context, request *apipb.AllocateRequest) (*apipb.AllocateResponse, error) {
	beat, err := heartbeatOf(request)
	if err == nil && beat.Idle() {
		err = callOf(ctx).awaitApp(ctx, request.GetAppId(), waitOf(request), func(app *state.App) bool { return scheduler.HasNews(app, beat.ResponseID) })
	}
	if err != nil {
		return nil, err
	}
	reply := &apipb.AllocateResponse{}
	return reply, asMaster(ctx, request, func(s *scheduler.Scheduler, app *state.App, attempt scheduler.Attempt) error {
		answer, err := s.Allocate(attempt, beat)
		reply.ResponseId, reply.Headroom, reply.ClusterNodes = answer.ResponseID, ResourcesOf(s, answer.Headroom), uint32(answer.Nodes)
		for _, notice := range answer.Notices {
			id := s.State().ContainerName(ids.Container{App: app.Number, Attempt: notice.GetAttempt(), Sequence: notice.GetSequence()})
			switch ask, ended := notice.GetAsk(), notice.GetEnded(); {
			case ask != nil:
				reply.Granted = append(reply.Granted, &apipb.Grant{
					ContainerId: id, Node: notice.GetNode(), Size: ResourcesOf(s, resource.FromList(ask.GetSize())),
					Priority: ask.GetPriority(), AllocationRequestId: ask.GetRequestId(),
				})
			case ended != nil:
				reply.Completed = append(reply.Completed, &apipb.Completion{ContainerId: id, ExitStatus: ended.GetExitStatus(), Diagnostics: ended.GetDiagnostics()})
			default:
				reply.Preempting = append(reply.Preempting, id)
			}
		}
		return err
	})
}

func heartbeatOf(request *apipb.AllocateRequest) (scheduler.Heartbeat, error) {
	beat := scheduler.Heartbeat{ResponseID: request.GetResponseId(), Blacklist: request.GetBlacklistAdd(), Unblacklist: request.GetBlacklistRemove()}
	for _, ask := range request.GetAsks() {
		row := scheduler.Ask{
			Priority: ask.GetPriority(), RequestID: ask.GetAllocationRequestId(), Count: ask.GetCount(), Strict: ask.GetStrictLocality(),
			Size: AmountsOf(ask.GetSize()), Label: ask.GetLabel(),
		}
		if ask.GetPlace() != "*" {
			row.Place = ask.GetPlace()
		}
		beat.Asks = append(beat.Asks, row)
	}
	for _, name := range request.GetRelease() {
		id, err := containerOf(request.GetAppId(), name)
		if err != nil {
			return beat, err
		}
		beat.Release = append(beat.Release, id)
	}
	return beat, nil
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
	return reply, asMaster(ctx, request, func(s *scheduler.Scheduler, _ *state.App, attempt scheduler.Attempt) error {
		ended, err := s.StartContainers(attempt, starts)
		for _, id := range ended {
			reply.Ended = append(reply.Ended, s.State().ContainerName(id))
		}
		return err
	})
}

func (mastersService) FinishMaster(ctx context.Context, request *apipb.FinishMasterRequest) (*apipb.FinishMasterResponse, error) {
	return &apipb.FinishMasterResponse{}, asMaster(ctx, request, func(s *scheduler.Scheduler, _ *state.App, attempt scheduler.Attempt) error {
		return s.FinishMaster(attempt, request.GetFailed(), request.GetDiagnostics())
	})
}
