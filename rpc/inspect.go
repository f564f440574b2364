package rpc

import (
	"context"
	"fmt"
	"iter"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// maxInspected bounds an app's attempts and wants.
const maxInspected = 100

var phaseNames = map[state.ContainerPhase]string{
	state.Granted: "granted", state.Acquired: "acquired", state.Running: "running", state.Stopping: "stopping", state.Preempted: "preempted",
}

func (appsService) InspectApp(ctx context.Context, request *apipb.InspectAppRequest) (*apipb.InspectAppResponse, error) {
	c, reply := callOf(ctx), &apipb.InspectAppResponse{}
	return reply, c.leader.View(ctx, func(s *scheduler.Scheduler) error {
		app, err := c.ownApp(s, request.GetAppId())
		if err != nil {
			return err
		}
		for number := app.Attempt; !app.IsJob() && number > 0 && len(reply.Attempts) < maxInspected; number-- {
			reply.Attempts = append(reply.Attempts, describeAttempt(s, app, number))
		}
		for _, ask := range app.Outstanding[:min(len(app.Outstanding), maxInspected)] {
			reply.Wants = append(reply.Wants, &apipb.Want{Count: ask.Count, Size: ResourcesOf(s, ask.Size), Label: ask.Label, Master: ask.Master})
		}
		reply.Containers = describeContainers(s, request.GetWindow(), s.State().ContainersOf(app))
		return nil
	})
}

func describeAttempt(s *scheduler.Scheduler, app *state.App, number uint32) *apipb.Attempt {
	// Only a failure leads to a further attempt.
	described := &apipb.Attempt{Id: ids.AttemptName(s.State().Stamp(app.Number), app.Number, number), State: modelpb.AppState_APP_STATE_FAILED}
	if number == app.Attempt {
		described.State = app.State
	}
	for _, record := range app.Yarn.GetAttempts() {
		if record.GetAttempt() == number {
			described.Started, described.Finished = record.GetStarted(), record.GetFinished()
			described.Node, described.Diagnostics = record.GetNode().GetHost(), record.GetDiagnostics()
		}
	}
	return described
}

func (clusterService) InspectNode(ctx context.Context, request *apipb.InspectNodeRequest) (*apipb.InspectNodeResponse, error) {
	reply := &apipb.InspectNodeResponse{}
	return reply, callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		node := s.State().NodeNamed(request.GetNode())
		if node == nil {
			return fmt.Errorf("%w: there is no node named %.80q; see `capstan node list`", scheduler.ErrNotFound, request.GetNode())
		}
		reply.Node, reply.Containers = describeNode(s, node), describeContainers(s, request.GetWindow(), s.State().ContainersOn(node))
		return nil
	})
}

func describeContainers(s *scheduler.Scheduler, window *apipb.Window, containers iter.Seq[*state.Container]) (described []*apipb.Container) {
	for c := range within(window, containers) {
		ask := s.State().App(c.ID.App).Ask(c.Ask)
		described = append(described, &apipb.Container{
			Id: s.State().ContainerName(c.ID), AppId: s.AppName(c.ID.App), Node: s.State().Node(c.Node).Spec.GetName(),
			Size: ResourcesOf(s, ask.Size), Phase: phaseNames[c.Phase], Allocated: c.Allocated, Master: ask.Master,
		})
	}
	return described
}
