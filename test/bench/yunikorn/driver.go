package main

import (
	"strconv"
	"time"

	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"

	"capstan/test/bench/plan"
)

const (
	// asksPerApp keeps an app busy while a batch of new asks is on its way.
	asksPerApp = 8
	// batch is how many grants are answered in one request.
	batch = 8
)

// quiet is far longer than YuniKorn takes over one allocation.
const quiet = time.Second

// A driver asks again for each container that it is granted, and releases those that leave the window.
type driver struct {
	plan  *plan.Plan
	core  *core
	books *plan.Books[string]

	sizes    []*si.Resource
	asked    int64
	asks     []*si.Allocation
	releases []*si.AllocationRelease
}

func newDriver(p *plan.Plan) *driver {
	d := &driver{plan: p, core: startCore(p), books: plan.NewBooks[string](p)}
	for _, app := range p.Apps {
		d.sizes = append(d.sizes, resourceOf(app.Size))
	}
	for range asksPerApp {
		for app := range p.Apps {
			d.ask(app)
		}
	}
	d.send()
	return d
}

// drive returns how many seconds it took.
func (d *driver) drive(seconds float64, done func() bool) float64 {
	start, over := time.Now(), time.After(time.Duration(seconds*float64(time.Second)))
	for !done() {
		select {
		case granted := <-d.core.grants:
			if d.ask(d.take(granted)); len(d.asks) >= batch {
				d.send()
			}
		case <-over:
			return time.Since(start).Seconds()
		}
	}
	return time.Since(start).Seconds()
}

// quiesce returns when grants have stopped, and so have the confirmations of releases.
func (d *driver) quiesce() {
	d.core.drain(d.plan.Nodes)
	for confirmed := int64(-1); ; {
		d.send()
		select {
		case granted := <-d.core.grants:
			d.take(granted)
		case <-time.After(quiet):
			before := confirmed
			if confirmed = d.core.released.Load(); confirmed == d.books.Released || confirmed == before {
				return
			}
		}
	}
}

func (d *driver) take(granted *si.Allocation) (app int) {
	app, err := strconv.Atoi(granted.ApplicationID)
	check(err)
	node, err := strconv.Atoi(granted.NodeID)
	check(err)
	d.books.Grant(plan.Held[string]{ID: granted.AllocationKey, Node: int32(node), App: int32(app)}, d.release)
	return app
}

func (d *driver) ask(app int) {
	d.asked++
	d.asks = append(d.asks, &si.Allocation{
		AllocationKey: strconv.FormatInt(d.asked, 10), ApplicationID: strconv.Itoa(app),
		PartitionName: partitionOf(d.plan.Apps[app].Label), ResourcePerAlloc: d.sizes[app],
	})
}

func (d *driver) release(container plan.Held[string]) {
	d.releases = append(d.releases, &si.AllocationRelease{
		AllocationKey: container.ID, ApplicationID: strconv.Itoa(int(container.App)),
		PartitionName: partitionOf(d.plan.Apps[container.App].Label), TerminationType: si.TerminationType_STOPPED_BY_RM,
	})
}

func (d *driver) send() {
	check(d.core.RMProxy.UpdateAllocation(&si.AllocationRequest{
		RmID: managerID, Allocations: d.asks, Releases: &si.AllocationReleasesRequest{AllocationsToRelease: d.releases},
	}))
	d.asks, d.releases = nil, nil
}
