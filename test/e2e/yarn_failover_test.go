package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/rpc/wire"
	"capstan/scheduler/ids"
	"capstan/test/hadoop/mimic"
)

const tasksOfAnApp = 20

// runApp plays a master whose every task has a request id of its own, so that a grant or completion that is lost or repeated shows.
func (c *yarnCluster) runApp(ctx context.Context, launch mimic.Launch) error {
	master := c.Master(launch.Token)
	defer master.Close()
	if _, err := master.Register(ctx, ""); err != nil {
		return err
	}
	granted, running := map[int64]bool{}, map[ids.Stamped]bool{}
	for asked := int64(0); len(granted) < tasksOfAnApp || len(running) > 0; wire.Pause(ctx, 5*time.Millisecond) {
		request := &hadooppb.AllocateRequest{}
		if asked < tasksOfAnApp {
			asked++
			request.Ask = append(request.Ask, mimic.Ask(asked, 1, 1024))
		}
		reply, err := master.Allocate(ctx, request)
		if err != nil {
			return fmt.Errorf("%v, with %d granted and %d running: %w", launch.ID, len(granted), len(running), err)
		}
		for _, container := range reply.GetAllocatedContainers() {
			if granted[container.GetAllocationRequestId()] {
				return fmt.Errorf("request %d of %v was granted twice", container.GetAllocationRequestId(), launch.ID)
			}
			granted[container.GetAllocationRequestId()], running[view.ContainerOf(container.GetId())] = true, true
			if err := master.Start(ctx, container, "true"); err != nil {
				return err
			}
		}
		for _, status := range reply.GetCompletedContainerStatuses() {
			if id := view.ContainerOf(status.GetContainerId()); !running[id] || status.GetExitStatus() != 0 {
				return fmt.Errorf("%v ended twice, or badly: %v", id, status)
			}
			delete(running, view.ContainerOf(status.GetContainerId()))
		}
	}
	defer launch.Node.End(launch.ID, 0)
	return master.Finish(ctx, hadooppb.FinalApplicationStatus_APP_SUCCEEDED)
}

// submitAndWait polls as spark-submit does, to which any error is fatal.
func submitAndWait(ctx context.Context, client mimic.Client) error {
	id, err := client.Submit(ctx, nil)
	for report := (&hadooppb.ApplicationReport{}); err == nil; report, err = client.Report(ctx, id) {
		if report.GetYarnApplicationState() <= hadooppb.YarnApplicationState_RUNNING {
			wire.Pause(ctx, 10*time.Millisecond)
		} else if report.GetFinalApplicationStatus() != hadooppb.FinalApplicationStatus_APP_SUCCEEDED || report.GetCurrentApplicationAttemptId().GetAttemptId() != 1 {
			return fmt.Errorf("it did not succeed at its first attempt: %v", report)
		} else {
			return nil
		}
	}
	return err
}

func TestYarnFailoversAreInvisible(t *testing.T) {
	c := newYarnCluster(t, 4, "", "--agents", "0")
	var finished, launched atomic.Int64
	var enough atomic.Bool
	users, ctx := errgroup.WithContext(c.ctx)
	for range 6 {
		client := c.as("ana")
		users.Go(func() (err error) {
			for ; err == nil && !enough.Load(); finished.Add(1) {
				// The master may be that of another user's app, since each app has one.
				users.Go(func() error {
					select {
					case launch := <-c.launches:
						launched.Add(1)
						return c.runApp(ctx, launch)
					case <-ctx.Done():
						return ctx.Err()
					}
				})
				err = submitAndWait(ctx, client)
			}
			return err
		})
	}
	carriesOn := func() {
		c.Helper()
		before := finished.Load()
		c.eventually("more apps to finish", func() bool { return finished.Load() >= before+3 || ctx.Err() != nil })
	}
	for range 6 {
		carriesOn()
		old := c.leader()
		c.kill(old)
		carriesOn()
		c.ok("dev", "start", old)
	}
	c.ok("raft", "transfer")
	carriesOn()
	equal(c.shell, "calls that were turned away twice", c.Slept.Load(), 0)

	// A leader that wakes from a pause still has calls in hand.
	old := c.leader()
	c.send(syscall.SIGSTOP, old)
	c.eventually("another leader", func() bool {
		return !slices.Contains([]string{"", old}, report[raftStatus](c.shell, "raft", "status", "--timeout", "2s").Leader)
	})
	c.send(syscall.SIGCONT, old)
	carriesOn()
	c.kill("server-1", "server-2", "server-3")
	c.ok("dev", "up")
	carriesOn()

	enough.Store(true)
	c.check(users.Wait())
	c.eventually("the nodes to be empty", func() bool { return c.seen().Containers == 0 && c.seen().Apps == 0 })
	seen := c.seen()
	equal(c.shell, "registrations", seen.Registrations, len(c.nodes))
	equal(c.shell, "containers started", int64(seen.Starts), finished.Load()*(tasksOfAnApp+1))
	equal(c.shell, "apps", int64(len(c.apps())), launched.Load())
	equal(c.shell, "a node was over-committed", seen.PeakMB > 8192, false)
	c.ok("raft", "verify")
	t.Logf("%d apps ran %d containers", finished.Load(), seen.Starts)
}

func TestKeysRollUnderARunningMaster(t *testing.T) {
	c := newYarnCluster(t, 1, `yarn.nm.liveness-monitor.expiry-interval-ms=3000
		yarn.am.liveness-monitor.expiry-interval-ms=3000
		yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs=10
		yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs=10
		yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs=10`, "--agents", "0")
	c.submit(nil)
	first := c.nextLaunch().Token
	master := c.register(first)
	// After two more keys the first is gone, so the master must have been given its successors.
	for enough := c.seen().NewKeys + 2; c.seen().NewKeys < enough; {
		c.check(master.Start(c.ctx, c.obtain(master), "true"))
		master.Close()
	}
	c.check(master.Start(c.ctx, c.obtain(master), "true"))
	stale := c.Master(first)
	defer stale.Close()
	_, err := stale.Register(c.ctx, "")
	c.raises(err, "InvalidToken")
	equal(c.shell, "registrations", c.seen().Registrations, 1)
}
