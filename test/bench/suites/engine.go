package main

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
	"capstan/test/bench/plan"
)

const (
	// engineBatch is how many requests are made between two looks at the clock and the orders.
	engineBatch = 256
	// leaderTick is as in cluster/leader.
	leaderTick = 250 * time.Millisecond
)

// engine is the scheduler with no log, and with the duties of a leader: heartbeats, ticks and draining the records.
type engine struct {
	*scheduler.Scheduler
	walker     *scheduler.Walker
	books      *plan.Books[ids.Container]
	ticks      int
	nextTick   time.Time
	unreported []plan.Held[ids.Container]
}

func amountsOf(size plan.Size) resource.Amounts {
	return resource.Amounts{resource.MemoryName: size.MemoryMB, resource.VCoresName: size.VCores, resource.GPUName: size.GPUs}
}

func runEngine(p *plan.Plan) (result plan.Result, err error) {
	// So that not even the garbage collector has a second core.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	e, err := newEngine(p)
	if err != nil {
		return result, err
	}
	for began := time.Now(); !e.books.Filled() && err == nil; {
		if err = e.step(); time.Since(began) > plan.Patience {
			err = errors.New("the windows do not fill")
		}
	}
	runFor := func(seconds float64) (int64, float64) {
		before, began := e.books.Released, time.Now()
		for err == nil && time.Since(began).Seconds() < seconds {
			err = e.step()
		}
		return e.books.Released - before, time.Since(began).Seconds()
	}
	runFor(p.WarmUpSeconds)
	progress("measuring for %v s", p.Seconds)
	result.Allocations, result.Seconds = runFor(p.Seconds)
	result.Held, result.OverCommits, result.HeldByApp = e.books.Granted-e.books.Released, e.books.OverCommits, e.books.HeldByApp()
	for node := range e.State().Nodes(0) {
		result.Counted += int64(node.Containers())
	}
	return result, err
}

// newEngine adds nodes and apps in the plan's order, so that their numbers are their positions plus one.
func newEngine(p *plan.Plan) (*engine, error) {
	s, err := scheduler.New(state.New(), p.Properties, time.Now().UnixMilli())
	for i := 0; i < len(p.Nodes) && err == nil; i++ {
		_, err = s.AddNode(scheduler.Registration{Name: nodeName(i), Incarnation: "first", Capacity: amountsOf(p.Nodes[i].Size), Label: p.Nodes[i].Label})
	}
	for i := 0; i < len(p.Apps) && err == nil; i++ {
		app, job := p.Apps[i], &logpb.Job{Command: &modelpb.Command{Argv: []string{"work"}}, Tasks: scheduler.MaxTasks}
		_, err = s.Submit(scheduler.Submission{Caller: config.Caller{User: app.User}, Queue: app.Queue, Size: amountsOf(app.Size), Label: app.Label, Job: job})
	}
	return &engine{Scheduler: s, walker: scheduler.NewWalker(1), books: plan.NewBooks[ids.Container](p)}, err
}

func nodeName(position int) string { return fmt.Sprint("sim-", position+1) }

func (e *engine) step() error {
	now := time.Now()
	if e.Advance(now.UnixMilli()); now.After(e.nextTick) {
		if e.ticks, e.nextTick = e.ticks+1, now.Add(leaderTick); e.ticks%4 == 1 {
			for node := range e.State().LastNode {
				e.UpdateNode(node + 1)
			}
		}
		e.Tick(func(string) bool { return true })
	}
	for range engineBatch {
		e.Settle()
		request, step := e.walker.Next(e.Scheduler, e.Now())
		if step == scheduler.Idle {
			break
		} else if step == scheduler.Proposed && e.Commit(request) != scheduler.Accepted {
			return errors.New("the only thread made a request that was refused")
		}
	}
	for _, order := range e.TakeOrders() {
		e.books.Grant(plan.Held[ids.Container]{ID: order.ID, Node: int32(order.Node - 1), App: int32(order.ID.App - 1)}, func(oldest plan.Held[ids.Container]) {
			e.unreported = append(e.unreported, oldest)
		})
	}
	for _, ended := range e.unreported {
		e.ContainerExited(uint32(ended.Node+1), scheduler.Exit{ID: ended.ID})
	}
	e.unreported = e.unreported[:0]
	e.Drain()
	return nil
}
