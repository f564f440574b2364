package main

import (
	"cmp"
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"

	"capstan/cluster/dev"
	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/rpc/pki"
	"capstan/scheduler"
	"capstan/test/bench/plan"
)

// withFleet runs work on a cluster that has a plan's nodes.
func (s *session) withFleet(ctx context.Context, p *plan.Plan, shape dev.Shape, perStream int, work func(context.Context, *servers, *fleet) error) error {
	return s.withServers(ctx, p.Properties, shape, func(c *servers) error {
		ctx, fail := context.WithCancelCause(ctx)
		f, err := c.attach(ctx, p, perStream, fail)
		if err == nil {
			err = work(ctx, c, f)
		}
		err = cmp.Or(context.Cause(ctx), err)
		fail(nil)
		f.running.Wait()
		return err
	})
}

// submit makes each app a job of its user's.
func (c *servers) submit(ctx context.Context, p *plan.Plan, tasks uint32) error {
	byUser := map[string][]int{}
	for position, app := range p.Apps {
		byUser[app.User] = append(byUser[app.User], position)
	}
	users, ctx := errgroup.WithContext(ctx)
	users.SetLimit(64)
	for user, positions := range byUser {
		users.Go(func() error {
			conn, err := c.dialAs(pki.Identity{Role: pki.User, Name: user})
			if err != nil {
				return err
			}
			defer conn.Close()
			var jobs errgroup.Group
			for _, position := range positions {
				app, command := p.Apps[position], &modelpb.Command{Argv: []string{"work", strconv.Itoa(position)}}
				job := &apipb.JobSpec{Command: command, Tasks: tasks, Size: resourcesOf(app.Size), Label: app.Label}
				jobs.Go(func() error {
					_, err := conn.SubmitApp(ctx, &apipb.SubmitAppRequest{Queue: app.Queue, Kind: &apipb.SubmitAppRequest_Job{Job: job}})
					return err
				})
			}
			return jobs.Wait()
		})
	}
	return users.Wait()
}

func (c *servers) killAll(ctx context.Context) error {
	apps, err := c.admin.AllApps(ctx, false)
	kills, ctx := errgroup.WithContext(ctx)
	kills.SetLimit(256)
	for _, app := range apps {
		kills.Go(func() error {
			_, err := c.admin.KillApp(ctx, &apipb.KillAppRequest{AppId: app.GetId()})
			return err
		})
	}
	return cmp.Or(err, kills.Wait())
}

// fill submits a plan's apps, and waits until their windows are full.
func (c *servers) fill(ctx context.Context, p *plan.Plan, f *fleet) error {
	if err := c.submit(ctx, p, scheduler.MaxTasks); err != nil {
		return err
	}
	return plan.Await(ctx, "the windows to fill", func() (filled bool, _ error) {
		f.look(func() { filled = f.books.Filled() })
		return filled, nil
	})
}

// measure counts the containers that were committed, delivered, released, and whose release was committed.
func (f *fleet) measure(ctx context.Context, p *plan.Plan) (result plan.Result) {
	result = p.Time(ctx, f.forgotten.Load)
	f.look(func() { result.HeldByApp = f.books.HeldByApp() })
	return result
}

func (s *session) runReplicated(ctx context.Context, p *plan.Plan, perStream int) (result plan.Result, err error) {
	err = s.withFleet(ctx, p, dev.Shape{}, perStream, func(ctx context.Context, c *servers, f *fleet) error {
		if err := c.fill(ctx, p, f); err != nil {
			return err
		}
		result = f.measure(ctx, p)
		return c.settle(ctx, f, &result)
	})
	return result, err
}

// settle ends every app, since the counts can be compared only at rest. A container that either side has lost track of keeps them apart.
func (c *servers) settle(ctx context.Context, f *fleet, result *plan.Result) error {
	// First, since the books do not free the room of a container that is killed.
	f.look(func() { result.OverCommits = f.books.OverCommits })
	if err := c.killAll(ctx); err != nil {
		return err
	}
	return plan.Await(ctx, "all containers to end", func() (_ bool, err error) {
		result.Counted, err = c.containers(ctx)
		f.look(func() { result.Held = f.books.Granted - f.forgotten.Load() })
		return result.Counted == 0 && result.Held == 0, err
	})
}
