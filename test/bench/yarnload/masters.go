package yarnload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/rpc/wire"
	"capstan/scheduler/ids"
	"capstan/test/bench/plan"
	"capstan/test/hadoop/mimic"
)

// Endless is more than any run takes. Hadoop sums all asks in 32 bits.
const Endless = 1_000_000

// Demand is what each master does.
type Demand struct {
	// Interval is the pause between two of its calls.
	Interval time.Duration
	// Containers is how many it asks for at first, and PerSecond how many more from then on.
	Containers int32
	PerSecond  float64
}

// Masters are the plan's apps, which have registered and ask for nothing yet.
type Masters struct {
	load *Load
	all  []*mimic.Master
}

// Register submits each of the plan's apps.
func (l *Load) Register() (Masters, error) {
	masters := Masters{l, make([]*mimic.Master, len(l.plan.Apps))}
	var group errgroup.Group
	group.SetLimit(64)
	for i, app := range l.plan.Apps {
		group.Go(func() (err error) {
			masters.all[i], err = l.register(app)
			return err
		})
	}
	return masters, group.Wait()
}

func (l *Load) register(app plan.App) (master *mimic.Master, err error) {
	client := l.cluster.Client(app.User)
	defer client.Close()
	id, err := client.Submit(l.ctx, func(asked *hadooppb.ApplicationSubmissionContext) {
		asked.Queue, asked.UnmanagedAm = &app.Queue, new(true)
	})
	if err != nil {
		return nil, err
	}
	err = plan.Await(l.ctx, "a master's token", func() (bool, error) {
		report, err := client.Report(l.ctx, id)
		if own := report.GetAmRmToken(); own != nil {
			master = l.cluster.Master(own)
		} else if report.GetYarnApplicationState() > hadooppb.YarnApplicationState_RUNNING {
			err = fmt.Errorf("an app has ended: %s", report.GetDiagnostics())
		}
		return master != nil, err
	})
	if err == nil {
		context.AfterFunc(l.ctx, master.Close)
		_, err = master.Register(l.ctx, "")
	}
	return master, err
}

// allocate registers again if it must, as stock masters do.
func (l *Load) allocate(master *mimic.Master, request *hadooppb.AllocateRequest) (*hadooppb.AllocateResponse, error) {
	reply, err := master.Allocate(l.ctx, request)
	for mimic.Forgotten(err) {
		if _, err = master.Register(l.ctx, ""); err == nil {
			reply, err = master.Allocate(l.ctx, request)
		}
	}
	return reply, err
}

// Start sets them going.
func (m Masters) Start(demand Demand) {
	for i, master := range m.all {
		m.load.start(func() error { return m.load.play(master, int32(i), demand) })
	}
}

func (l *Load) play(master *mimic.Master, app int32, demand Demand) error {
	ask := func(requestID int64, count int32) []*hadooppb.ResourceRequest {
		return []*hadooppb.ResourceRequest{mimic.Ask(requestID, count, l.plan.Apps[app].MemoryMB)}
	}
	wire.Pause(l.ctx, rand.N(demand.Interval))
	request, began, asked, sated := &hadooppb.AllocateRequest{Ask: ask(0, demand.Containers)}, time.Now(), int64(0), false
	for ; l.ctx.Err() == nil; request = (&hadooppb.AllocateRequest{}) {
		if due := int64(time.Since(began).Seconds() * demand.PerSecond); !sated && l.sated.Load() {
			request.Ask, sated = ask(0, 0), true
		} else if !sated && due > asked {
			request.Ask, asked = ask(due, int32(due-asked)), due
		}
		reply, err := l.allocate(master, request)
		if err != nil {
			return err
		}
		l.take(app, reply)
		wire.Pause(l.ctx, demand.Interval)
	}
	return nil
}

func (l *Load) take(app int32, reply *hadooppb.AllocateResponse) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answered[app] = time.Now()
	l.granted[app] += int64(len(reply.GetAllocatedContainers()))
	for _, container := range reply.GetAllocatedContainers() {
		node := l.position[container.GetNodeId().GetHost()]
		l.nodes[node].Adopt(container)
		l.books.Grant(plan.Held[ids.Stamped]{ID: view.ContainerOf(container.GetId()), Node: node, App: app}, l.release)
	}
	for _, status := range reply.GetCompletedContainerStatuses() {
		if l.completed.Add(1); status.GetExitStatus() != 0 {
			l.fail(fmt.Errorf("a container was lost: %v", status))
		}
	}
}

func (l *Load) release(c plan.Held[ids.Stamped]) { l.nodes[c.Node].End(c.ID, 0) }
