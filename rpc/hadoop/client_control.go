package hadoop

import (
	"context"
	"fmt"
	"strings"
	"time"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// control changes a YARN application, if the caller may.
func (c Session) control(ctx context.Context, id *hadooppb.ApplicationId, change func(view.View, *state.App) error) error {
	return c.update(ctx, func(v view.View) error {
		app, err := AppFor(v, view.Modify, id)
		if err != nil {
			return err
		}
		return change(v, app)
	})
}

func (c Session) caller() string { return fmt.Sprintf("user %s at %s", c.User, c.call.GetAddress()) }

// Kill ends an application, unless it has ended.
func (c Session) Kill(ctx context.Context, request *hadooppb.KillApplicationRequest) (*hadooppb.KillApplicationResponse, error) {
	why := "killed by " + c.caller()
	if said := strings.TrimSpace(request.GetDiagnostics()); said != "" {
		why += ": " + said
	}
	return &hadooppb.KillApplicationResponse{IsKillCompleted: new(true)}, c.control(ctx, request.GetApplicationId(), func(v view.View, app *state.App) error {
		v.Kill(app.Number, why)
		return nil
	})
}

func (c Session) failAttempt(ctx context.Context, request *hadooppb.FailApplicationAttemptRequest) (*hadooppb.FailApplicationAttemptResponse, error) {
	return &hadooppb.FailApplicationAttemptResponse{}, c.update(ctx, func(v view.View) error {
		app, attempt, err := AttemptFor(v, view.Modify, request.GetApplicationAttemptId())
		if err == nil {
			v.FailAttempt(scheduler.Attempt{App: app.Number, Number: attempt.GetAttempt()}, "it was failed by "+c.caller())
		}
		return err
	})
}

// Move puts an unfinished application into another queue.
func (c Session) Move(ctx context.Context, request *hadooppb.MoveApplicationAcrossQueuesRequest) (*hadooppb.MoveApplicationAcrossQueuesResponse, error) {
	if request.GetTargetQueue() == "" {
		return nil, fmt.Errorf("%w: name the queue to move to", scheduler.ErrInvalid)
	}
	return &hadooppb.MoveApplicationAcrossQueuesResponse{}, c.control(ctx, request.GetApplicationId(), func(v view.View, app *state.App) error {
		return v.UpdateApp(app.Number, c.Caller, request.GetTargetQueue(), nil)
	})
}

// SetPriority answers with the priority that an application has afterwards. One that has ended keeps its own, as in Hadoop.
func (c Session) SetPriority(ctx context.Context, request *hadooppb.UpdateApplicationPriorityRequest) (*hadooppb.UpdateApplicationPriorityResponse, error) {
	reply := &hadooppb.UpdateApplicationPriorityResponse{}
	return reply, c.control(ctx, request.GetApplicationId(), func(v view.View, app *state.App) (err error) {
		if !app.Ended() {
			err = v.UpdateApp(app.Number, c.Caller, "", new(request.GetApplicationPriority().GetPriority()))
		}
		reply.ApplicationPriority = view.Priority(app.Priority)
		return err
	})
}

// SetTimeouts moves the end of an application's lifetime.
func (c Session) SetTimeouts(ctx context.Context, request *hadooppb.UpdateApplicationTimeoutsRequest) (*hadooppb.UpdateApplicationTimeoutsResponse, error) {
	timeouts := request.GetApplicationTimeouts()
	if len(timeouts) != 1 {
		return nil, fmt.Errorf("%w: give one timeout, the lifetime", scheduler.ErrInvalid)
	}
	end, err := time.Parse(view.TimeLayout, timeouts[0].GetExpireTime())
	if err != nil {
		return nil, fmt.Errorf("%w: the end of the lifetime, %.80q, must be written like %s", scheduler.ErrInvalid, timeouts[0].GetExpireTime(), view.TimeLayout)
	}
	granted := &hadooppb.ApplicationUpdateTimeoutMap{ApplicationTimeoutType: hadooppb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(), ExpireTime: timeouts[0].ExpireTime}
	reply := &hadooppb.UpdateApplicationTimeoutsResponse{ApplicationTimeouts: []*hadooppb.ApplicationUpdateTimeoutMap{granted}}
	return reply, c.control(ctx, request.GetApplicationId(), func(v view.View, app *state.App) error {
		deadline, err := v.SetDeadline(app.Number, end.UnixMilli())
		// Clients compare the text, to tell whether they got what they asked for.
		if deadline != end.UnixMilli() {
			granted.ExpireTime = new(view.FormatTime(deadline))
		}
		return err
	})
}

// Signal has a container's NodeManager signal it.
func (c Session) Signal(ctx context.Context, request *hadooppb.SignalContainerRequest) (*hadooppb.SignalContainerResponse, error) {
	if _, known := hadooppb.SignalContainerCommand_name[int32(request.GetCommand())]; !known {
		return nil, fmt.Errorf("%w: %d is not a signal command", scheduler.ErrInvalid, request.GetCommand())
	}
	return &hadooppb.SignalContainerResponse{}, c.update(ctx, func(v view.View) error {
		container, err := ContainerFor(v, view.Modify, request.GetContainerId())
		if err != nil {
			return err
		}
		return v.SignalContainer(container, int32(request.GetCommand()))
	})
}
