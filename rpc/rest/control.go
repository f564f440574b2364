package rest

import (
	"context"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/state"
)

const lifetimeType = "LIFETIME"

func stateName(app *state.App) string {
	appState, _ := view.Outcome(app)
	return appStates.name(appState)
}

func (c call) appState(ctx context.Context) (reply, error) {
	return c.describeApp(ctx, func(_ view.View, app *state.App) reply { return bare("appstate", object{{"state", stateName(app)}}) })
}

func (c call) appQueue(ctx context.Context) (reply, error) {
	return c.describeApp(ctx, func(_ view.View, app *state.App) reply { return bare("appqueue", object{{"queue", app.Queue}}) })
}

func (c call) appPriority(ctx context.Context) (reply, error) {
	return c.describeApp(ctx, func(_ view.View, app *state.App) reply {
		return bare("applicationpriority", object{{"priority", app.Priority}})
	})
}

func (c call) appTimeouts(ctx context.Context) (reply, error) {
	return c.describeApp(ctx, func(v view.View, app *state.App) reply { return wrapped("timeouts", timeouts(v.App(app))) })
}

func (c call) appLifetime(ctx context.Context) (reply, error) {
	return c.describeApp(ctx, func(v view.View, app *state.App) reply { return wrapped("timeout", lifetime(v.App(app))) })
}

func (c call) appTimeout(ctx context.Context) (reply, error) {
	if err := checkTimeoutType(c.variable("type")); err != nil {
		return reply{}, err
	}
	return c.appLifetime(ctx)
}

func checkTimeoutType(name string) error {
	if !strings.EqualFold(strings.TrimSpace(name), lifetimeType) {
		return badRequest.with("%.80q is no type of timeout; the only one is %s", name, lifetimeType)
	}
	return nil
}

// change does to the app that the path names what the body says, and answers as a GET then would.
func (c call) change(ctx context.Context, root string, get handler, do func(*hadooppb.ApplicationId, *element) error) (reply, error) {
	id, err := c.appID()
	if err != nil {
		return reply{}, err
	}
	body, err := c.body()
	if err != nil {
		return reply{}, err
	}
	if err := do(id, body.inside(root)); err != nil {
		return reply{}, err
	}
	return get(c, ctx)
}

func (c call) kill(ctx context.Context) (reply, error) {
	return c.change(ctx, "appstate", call.appState, func(id *hadooppb.ApplicationId, body *element) error {
		target, present := body.text("state"), ""
		if target == appStates.name(hadooppb.YarnApplicationState_KILLED) {
			return second(c.Kill(ctx, &hadooppb.KillApplicationRequest{ApplicationId: id, Diagnostics: body.optional("diagnostics")}))
		}
		_, err := c.describeApp(ctx, func(_ view.View, app *state.App) reply {
			present = stateName(app)
			return reply{}
		})
		if err == nil && target != present {
			err = badRequest.with("an app cannot be put into the state %.80q; the only one is KILLED", target)
		}
		return err
	})
}

func (c call) move(ctx context.Context) (reply, error) {
	return c.change(ctx, "appqueue", call.appQueue, func(id *hadooppb.ApplicationId, body *element) error {
		return second(c.Move(ctx, &hadooppb.MoveApplicationAcrossQueuesRequest{ApplicationId: id, TargetQueue: body.optional("queue")}))
	})
}

func (c call) setPriority(ctx context.Context) (reply, error) {
	return c.change(ctx, "applicationpriority", call.appPriority, func(id *hadooppb.ApplicationId, body *element) error {
		priority := body.integer("priority")
		if priority == nil || body.of.fault != nil {
			return badRequest.with(`give the priority as a whole number, as in {"priority": 3}`)
		}
		return second(c.SetPriority(ctx, &hadooppb.UpdateApplicationPriorityRequest{ApplicationId: id, ApplicationPriority: view.Priority(*priority)}))
	})
}

func (c call) setLifetime(ctx context.Context) (reply, error) {
	return c.change(ctx, "timeout", call.appLifetime, func(id *hadooppb.ApplicationId, body *element) error {
		if err := checkTimeoutType(body.text("type")); err != nil {
			return err
		}
		return second(c.SetTimeouts(ctx, &hadooppb.UpdateApplicationTimeoutsRequest{
			ApplicationId: id, ApplicationTimeouts: []*hadooppb.ApplicationUpdateTimeoutMap{{ExpireTime: body.optional("expiryTime")}},
		}))
	})
}

func (c call) signal(ctx context.Context) (reply, error) {
	command, err := signals.parse(c.variable("command"))
	if err != nil {
		return reply{}, err
	}
	id, err := c.containerID()
	if err != nil {
		return reply{}, err
	}
	return plain("signal success"), second(c.Signal(ctx, &hadooppb.SignalContainerRequest{ContainerId: id, Command: &command}))
}
