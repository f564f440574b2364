package rest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"capstan/proto/logpb"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

func keyOf(queue, setting string) string { return config.QueuePrefix + queue + "." + setting }

func property(name, value string) object { return object{{"name", name}, {"value", value}} }

// liveSettings is for administrators, as in Hadoop.
func (c call) liveSettings(ctx context.Context) (live *logpb.ConfigVersion, err error) {
	err = c.read(ctx, func(v view.View) error {
		if live = v.State().LiveConfig(); !v.Config().IsYARNAdmin(v.Caller) {
			return fmt.Errorf("%w: yarn.admin.acl does not admit %s", scheduler.ErrDenied, v.User)
		}
		return nil
	})
	return live, err
}

// settingsReply has the keys of capacity-scheduler.xml.
func settingsReply(properties config.Properties) reply {
	var listed []object
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if strings.HasPrefix(key, config.QueuePrefix) {
			listed = append(listed, property(key, properties[key]))
		}
	}
	return bare("configuration", object{{"property", listed}})
}

func (c call) queueSettings(ctx context.Context) (reply, error) {
	live, err := c.liveSettings(ctx)
	return settingsReply(live.GetConfig().GetProperties()), err
}

func (c call) settingsVersion(ctx context.Context) (reply, error) {
	live, err := c.liveSettings(ctx)
	return wrapped("configversion", object{{"versionID", live.GetVersion()}}), err
}

func (c call) validateQueues(ctx context.Context) (reply, error) {
	change, err := c.mutation()
	if err != nil {
		return reply{}, err
	}
	live, err := c.liveSettings(ctx)
	if err != nil {
		return reply{}, err
	}
	proposed, err := change.over(live.GetConfig().GetProperties())
	if err == nil {
		_, _, err = config.Parse(proposed)
	}
	return settingsReply(proposed), err
}

func (c call) changeQueues(ctx context.Context) (reply, error) {
	change, err := c.mutation()
	if err != nil {
		return reply{}, err
	}
	return plain("Configuration change successfully applied."), c.Administer(ctx, func(v view.View) error {
		proposed, err := change.over(v.State().Properties())
		if err == nil {
			return hadoop.Reconfigure(v, proposed)
		}
		// When the call is repeated after a failover, its queues have been added or removed already.
		if kept := v.State().Configs; len(kept) > 1 {
			if again, failed := change.over(kept[len(kept)-2].GetConfig().GetProperties()); failed == nil && maps.Equal(again, v.State().Properties()) {
				return nil
			}
		}
		return err
	})
}
