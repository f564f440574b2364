package hadoop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/rpc"
	"capstan/rpc/hadoop/ipc"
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

// Errands starts and stops masters on their NodeManagers.
type Errands struct{ Logger hclog.Logger }

// Take sets the scheduler's errands going. Each logs in at its node at once, and makes its call when committed is closed.
func (all Errands) Take(ctx context.Context, leader rpc.Leader, s *scheduler.Scheduler, committed <-chan struct{}) {
	for _, taken := range s.TakeErrands() {
		e := &errand{Errand: taken, leader: leader, committed: committed}
		err := e.prepare(s)
		go func() {
			if err = e.run(ctx, err); err != nil && ctx.Err() == nil {
				all.Logger.Warn("a call to a NodeManager failed", "container", e.ID, "stop", e.Stop, "error", err)
			}
		}()
	}
}

type errand struct {
	scheduler.Errand
	leader    rpc.Leader
	committed <-chan struct{}
	login     *hadooppb.Token
	// launch is nil for a stop, and for a master that no longer needs starting.
	launch *launch
}

func (e *errand) prepare(s *scheduler.Scheduler) (err error) {
	e.login, err = nodeSigner(s).nodeToken(view.AttemptID(e.ID.Of(), e.ID.Attempt), view.NodeID(e.Node), "", e.User)
	if e.launch = nil; err == nil && !e.Stop && s.AwaitsLaunch(e.ID.Container) {
		e.launch, err = newLaunch(s, e.ID)
	}
	return err
}

// errRefused marks a NodeManager's considered answer, which another try would not change.
var errRefused = errors.New("its NodeManager refused")

// run tries a stop only once, since the node's next heartbeat orders the same.
func (e *errand) run(ctx context.Context, err error) error {
	if err == nil && e.Stop {
		return e.call(ctx, "stopContainers", &hadooppb.StopContainersRequest{ContainerId: []*hadooppb.ContainerId{view.ContainerID(e.ID)}}, &hadooppb.StopContainersResponse{})
	} else if err == nil {
		err = e.start(ctx)
	}
	for began := time.Now(); err != nil && !errors.Is(err, errRefused) && time.Since(began) < launchLimit && wire.Pause(ctx, launchPause); {
		if err = e.leader.View(ctx, e.prepare); err == nil {
			err = e.start(ctx)
		}
	}
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return errors.Join(err, e.leader.Update(ctx, func(s *scheduler.Scheduler) error {
		s.LaunchFailed(e.ID.Container, err.Error())
		return nil
	}))
}

func (e *errand) start(ctx context.Context) error {
	if e.launch == nil {
		return nil
	}
	request, err := e.launch.request()
	reply := &hadooppb.StartContainersResponse{}
	if err == nil {
		err = e.call(ctx, "startContainers", request, reply)
	}
	for _, failed := range reply.GetFailedRequests() {
		// An earlier try, or an earlier leader, may have got through. Only the words tell.
		if why := failed.GetException().GetMessage(); !strings.Contains(why, "relaunch the same container") && !strings.Contains(why, "already is running") {
			return fmt.Errorf("%w: %s", errRefused, strings.TrimSpace(why))
		}
	}
	return err
}

func (e *errand) call(ctx context.Context, method string, request, reply proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	// The address that was checked when it registered, whatever its name resolves to now.
	address := net.JoinHostPort(e.Node.GetIp(), strconv.Itoa(int(e.Node.GetPort())))
	client, err := ipc.Dial(ctx, address, ipc.Login{Protocol: ContainerProtocol, User: ids.AttemptName(e.ID.Stamp, e.ID.App, e.ID.Attempt), Token: e.login})
	if err == nil {
		defer client.Close()
		select {
		case <-e.committed:
			err = client.Call(ctx, method, request, reply)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return fmt.Errorf("%s at %s: %w", method, address, err)
	}
	return nil
}
