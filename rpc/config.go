package rpc

import (
	"context"
	"fmt"
	"maps"

	"capstan/proto/apipb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
)

func (clusterService) GetConfig(ctx context.Context, request *apipb.GetConfigRequest) (*apipb.GetConfigResponse, error) {
	reply := &apipb.GetConfigResponse{}
	return reply, callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		kept := s.State().Configs
		for _, c := range kept {
			reply.History = append(reply.History, &apipb.ConfigVersion{Version: c.GetVersion(), Applied: c.GetApplied(), User: c.GetConfig().GetUser()})
			if request.GetVersion() == 0 || request.GetVersion() == c.GetVersion() {
				reply.Properties, reply.Version = c.GetConfig().GetProperties(), c.GetVersion()
			}
		}
		if reply.Version == 0 {
			return fmt.Errorf("%w: version %d of the configuration; the cluster keeps %d to %d",
				scheduler.ErrNotFound, request.GetVersion(), kept[0].GetVersion(), s.State().LiveConfig().GetVersion())
		}
		return nil
	})
}

func (clusterService) ApplyConfig(ctx context.Context, request *apipb.ApplyConfigRequest) (*apipb.ApplyConfigResponse, error) {
	// Parsing comes first, so that scheduling does not wait for it.
	asked := config.Properties(request.GetProperties())
	parsed := asked.Over(nil)
	cfg, warnings, err := config.Parse(parsed)
	if err != nil {
		return nil, err
	}
	reply := &apipb.ApplyConfigResponse{}
	err = once(ctx, request.GetRequestId(), reply, func(s *scheduler.Scheduler) error {
		if live := s.State().LiveConfig().GetVersion(); request.GetReplaces() != 0 && request.GetReplaces() != live {
			return fmt.Errorf("%w: the configuration has changed meanwhile, and version %d is live, not %d; see `capstan config history`", scheduler.ErrRefused, live, request.GetReplaces())
		}
		properties := asked.Over(s.State().Properties())
		if !maps.Equal(properties, parsed) {
			var err error
			if cfg, warnings, err = config.Parse(properties); err != nil {
				return err
			}
		}
		warnings = append(warnings, properties.Lifted(s.State().Properties())...)
		err := s.Configure(properties, cfg, callOf(ctx).Name)
		reply.Version = s.State().LiveConfig().GetVersion()
		return err
	})
	reply.Warnings = warnings
	return reply, err
}

func (c clusterService) DiffConfig(ctx context.Context, request *apipb.DiffConfigRequest) (*apipb.DiffConfigResponse, error) {
	var fork *scheduler.Fork
	err := callOf(ctx).leader.View(ctx, func(s *scheduler.Scheduler) error {
		fork = s.Fork()
		return nil
	})
	if err == nil {
		err = fork.Fill(c.replica.CopyState())
	}
	if err != nil {
		return nil, err
	}
	properties := config.Properties(request.GetProperties()).Over(fork.State().Properties())
	cfg, warnings, err := config.Parse(properties)
	if err != nil {
		return nil, err
	}
	warnings = append(warnings, properties.Lifted(fork.State().Properties())...)
	diff, err := fork.Try(properties, cfg)
	if err != nil {
		return nil, err
	}
	reply := &apipb.DiffConfigResponse{
		Version: fork.State().LiveConfig().GetVersion(), Warnings: warnings, Incomplete: diff.Incomplete || max(len(diff.Queues), len(diff.Apps)) > pageSize,
	}
	for _, change := range diff.Queues[:min(len(diff.Queues), pageSize)] {
		described := &apipb.QueueChange{Label: change.Label, Before: describeQueue(diff.Types, change.Before), After: describeQueue(diff.Types, change.After)}
		described.Path = max(described.GetBefore().GetPath(), described.GetAfter().GetPath())
		reply.Queues = append(reply.Queues, described)
	}
	for _, change := range diff.Apps[:min(len(diff.Apps), pageSize)] {
		app := change.App
		reply.Apps = append(reply.Apps, &apipb.AppChange{
			AppId: ids.AppName(fork.State().Stamp(app.Number), app.Number), Name: app.Spec.GetName(), User: app.Spec.GetUser(), Queue: app.Queue, Starts: change.Starts,
			ContainersBefore: uint32(change.ContainersBefore), ContainersAfter: uint32(change.ContainersAfter), Preempted: change.Preempted,
		})
	}
	return reply, nil
}
