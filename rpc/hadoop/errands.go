package hadoop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/rpc"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/rpc/wire"
	"capstan/scheduler"
	"capstan/scheduler/ids"
)

// ContainerProtocol is what NodeManagers serve.
const ContainerProtocol = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"

const (
	// callLimit bounds one call to a NodeManager.
	callLimit = 20 * time.Second
	// A NodeManager that cannot be reached is tried for as long as Hadoop tries, since it may be restarting.
	launchLimit = 3 * time.Minute
	launchPause = time.Second
)

// RunErrands starts and stops masters on their NodeManagers, until the leadership ends.
func RunErrands(ctx context.Context, leader rpc.Leader, logger hclog.Logger) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		var errands []scheduler.Errand
		err := leader.Await(ctx, scheduler.ErrandsKey, time.Hour, (*scheduler.Scheduler).HasErrands)
		if err == nil {
			err = leader.Update(ctx, func(s *scheduler.Scheduler) error {
				errands = s.TakeErrands()
				return nil
			})
		}
		if err != nil {
			return
		}
		for _, e := range errands {
			running.Go(func() {
				if err := (errand{e, leader}).run(ctx); err != nil && ctx.Err() == nil {
					logger.Warn("a call to a NodeManager failed", "container", e.ID, "stop", e.Stop, "error", err)
				}
			})
		}
	}
}

type errand struct {
	scheduler.Errand
	leader rpc.Leader
}

// errRefused marks a NodeManager's considered answer, which another try would not change.
var errRefused = errors.New("its NodeManager refused")

func (e errand) run(ctx context.Context) error {
	if e.Stop {
		return e.stop(ctx)
	}
	began, err := time.Now(), e.start(ctx)
	for err != nil && !errors.Is(err, errRefused) && time.Since(began) < launchLimit && wire.Pause(ctx, launchPause) {
		err = e.start(ctx)
	}
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return errors.Join(err, e.leader.Update(ctx, func(s *scheduler.Scheduler) error {
		s.LaunchFailed(e.ID.Container, err.Error())
		return nil
	}))
}

func (e errand) start(ctx context.Context) error {
	var request *hadooppb.StartContainerRequest
	var login *hadooppb.Token
	err := e.leader.View(ctx, func(s *scheduler.Scheduler) (err error) {
		if s.AwaitsLaunch(e.ID.Container) {
			request, login, err = e.launchRequest(view.View{Scheduler: s})
		}
		return err
	})
	if err != nil || request == nil {
		return err
	}
	reply := &hadooppb.StartContainersResponse{}
	if err := e.call(ctx, login, "startContainers", &hadooppb.StartContainersRequest{StartContainerRequest: []*hadooppb.StartContainerRequest{request}}, reply); err != nil {
		return err
	}
	for _, failed := range reply.GetFailedRequests() {
		// An earlier try, or an earlier leader, may have got through. Only the words tell.
		if why := failed.GetException().GetMessage(); !strings.Contains(why, "relaunch the same container") && !strings.Contains(why, "already is running") {
			return fmt.Errorf("%w: %s", errRefused, strings.TrimSpace(why))
		}
	}
	return nil
}

// launchRequest adds to the submitted launch context what a master needs to find its way back.
func (e errand) launchRequest(v view.View) (request *hadooppb.StartContainerRequest, login *hadooppb.Token, err error) {
	app, launch := v.State().App(e.ID.App), &hadooppb.ContainerLaunchContext{}
	own, granted := (*hadooppb.Token)(nil), newGrants(v, app)
	if err = errors.Join(proto.Unmarshal(app.Spec.GetYarn().GetLaunch(), launch), granted.addHeld(v.State().Container(e.ID.Container))); err == nil {
		own, err = masterToken(v.Scheduler, view.AttemptID(e.ID.Of(), e.ID.Attempt))
	}
	if err == nil {
		launch.Tokens, err = token.AddToCredentials(launch.GetTokens(), own)
	}
	if err != nil {
		return nil, nil, err
	}
	setVariable(launch, "APPLICATION_WEB_PROXY_BASE", "/proxy/"+e.ID.Of().String())
	setVariable(launch, "APP_SUBMIT_TIME_ENV", strconv.FormatInt(app.Submitted, 10))
	return &hadooppb.StartContainerRequest{ContainerLaunchContext: launch, ContainerToken: granted.containers[0].GetContainerToken()}, granted.nodeTokens[0].GetToken(), nil
}

func setVariable(launch *hadooppb.ContainerLaunchContext, name, value string) {
	others := slices.DeleteFunc(launch.Environment, func(entry *hadooppb.StringStringMap) bool { return entry.GetKey() == name })
	launch.Environment = append(others, &hadooppb.StringStringMap{Key: &name, Value: &value})
}

// stop is tried once, and its answer does not matter: the node's next heartbeat orders the same.
func (e errand) stop(ctx context.Context) error {
	var login *hadooppb.Token
	err := e.leader.View(ctx, func(s *scheduler.Scheduler) (err error) {
		login, err = nodeToken(s, view.AttemptID(e.ID.Of(), e.ID.Attempt), view.NodeID(e.Node), e.User)
		return err
	})
	if err != nil {
		return err
	}
	return e.call(ctx, login, "stopContainers", &hadooppb.StopContainersRequest{ContainerId: []*hadooppb.ContainerId{view.ContainerID(e.ID)}}, &hadooppb.StopContainersResponse{})
}

func (e errand) call(ctx context.Context, login *hadooppb.Token, method string, request, reply proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	// The address that was checked when it registered, whatever its name resolves to now.
	address := net.JoinHostPort(e.Node.GetIp(), strconv.Itoa(int(e.Node.GetPort())))
	client, err := ipc.Dial(ctx, address, ipc.Login{Protocol: ContainerProtocol, User: ids.AttemptName(e.ID.Stamp, e.ID.App, e.ID.Attempt), Token: login})
	if err == nil {
		defer client.Close()
		err = client.Call(ctx, method, request, reply)
	}
	if err != nil {
		return fmt.Errorf("%s at %s: %w", method, address, err)
	}
	return nil
}
