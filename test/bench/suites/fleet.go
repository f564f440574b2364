package main

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"capstan/cluster/link"
	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/test/bench/plan"
)

// sharedStream is how many simulated nodes share a connection, unless each has its own.
const sharedStream = 2500

// fleet is a plan's nodes, which speak the agents' protocol.
type fleet struct {
	perStream int
	links     []*link.Link
	running   sync.WaitGroup
	// forgotten counts the containers whose exits have committed.
	forgotten atomic.Int64

	mu    sync.Mutex
	books *plan.Books[ids.Container]
	// appOf is the position in the plan of the app with each number.
	appOf []int32
	// gap is the longest time between two launches since it was last zeroed.
	gap        time.Duration
	lastLaunch time.Time
	// acknowledged is when each stream first had exits acknowledged since it was cleared. It reports them only once all its nodes have registered.
	acknowledged map[*host]time.Time
}

func resourcesOf(size plan.Size) *apipb.Resources {
	r := &apipb.Resources{MemoryMb: size.MemoryMB, Vcores: size.VCores}
	if size.GPUs > 0 {
		r.Named = map[string]int64{resource.GPUName: size.GPUs}
	}
	return r
}

// attach keeps the nodes attached until ctx ends, and waits until all are.
func (c *servers) attach(ctx context.Context, p *plan.Plan, perStream int, fail func(error)) (*fleet, error) {
	f := &fleet{perStream: perStream, books: plan.NewBooks[ids.Container](p), acknowledged: map[*host]time.Time{}}
	for first := 0; first < len(p.Nodes); first += perStream {
		conn, err := c.dialAs(pki.Identity{Role: pki.Agent, Name: "sim-*"})
		if err == nil {
			// One at a time, since thousands of handshakes at once would time out.
			_, err = conn.Status(ctx, &apipb.StatusRequest{})
		}
		if err != nil {
			return f, err
		}
		var nodes []*apipb.Registration
		for i, node := range p.Nodes[first:min(first+perStream, len(p.Nodes))] {
			nodes = append(nodes, &apipb.Registration{Name: nodeName(first + i), Incarnation: "first", Capacity: resourcesOf(node.Size), Label: node.Label})
		}
		h := &host{fleet: f, first: int32(first)}
		h.link = link.New(link.Options{Conn: conn, Host: h, Nodes: nodes})
		f.links = append(f.links, h.link)
		f.running.Go(func() {
			defer conn.Close()
			if err := h.link.Run(ctx); err != nil {
				fail(err)
			}
		})
	}
	return f, plan.Await(ctx, "the nodes to attach", func() (bool, error) {
		nodes, err := c.admin.AllNodes(ctx)
		return len(nodes) == len(p.Nodes), err
	})
}

// look runs a function while no launch is taken in.
func (f *fleet) look(at func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	at()
}

func (f *fleet) release(c plan.Held[ids.Container]) {
	f.links[int(c.Node)/f.perStream].ReportExit(link.Exit{ID: c.ID})
}

// host is the nodes of one stream.
type host struct {
	*fleet
	link  *link.Link
	first int32
	// advanced is set until the first launch of new orders.
	advanced bool
}

func (h *host) Launch(launch link.Launch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.advanced {
		now := time.Now()
		h.advanced, h.gap, h.lastLaunch = false, max(h.gap, now.Sub(h.lastLaunch)), now
	}
	if missing := int(launch.ID.App) + 1 - len(h.appOf); missing > 0 {
		h.appOf = append(h.appOf, slices.Repeat([]int32{-1}, missing)...)
	}
	if h.appOf[launch.ID.App] < 0 {
		// Only submit writes these commands.
		position, _ := strconv.Atoi(launch.Spec.GetCommand().GetArgv()[1])
		h.appOf[launch.ID.App] = int32(position)
	}
	h.books.Grant(plan.Held[ids.Container]{ID: launch.ID, Node: h.first + int32(launch.Node), App: h.appOf[launch.ID.App]}, h.release)
}

func (h *host) Advance(link.Position) error {
	h.advanced = true
	return nil
}

func (h *host) Forget(ended []ids.Container) {
	h.forgotten.Add(int64(len(ended)))
	h.look(func() {
		if h.acknowledged[h].IsZero() {
			h.acknowledged[h] = time.Now()
		}
	})
}

func (h *host) Kill(_ uint32, id ids.Container) { h.link.ReportExit(link.Exit{ID: id}) }
func (*host) Resize(uint32, *apipb.Resources)   {}

func (*host) ReadLogs(context.Context, uint32, []*apipb.LogCursor, time.Duration) []*apipb.LogChunk {
	return nil
}
