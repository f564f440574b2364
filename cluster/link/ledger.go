package link

import (
	"strings"
	"sync"

	"capstan/proto/apipb"
	"capstan/scheduler/ids"
)

const maxDiagnostics = 1 << 10

// A ledger holds every container from its launch until its exit is committed.
// Only a stream's receiver adds and removes containers, so a registration that
// is built between streams cannot miss one.
type ledger struct {
	mu         sync.Mutex
	containers map[ids.Container]entry
	// counts has the number of each node's.
	counts []int
	// exits are the uncommitted ones, oldest first. The current stream has carried the first sent of them.
	exits []nodeExit
	sent  int
}

type nodeExit struct {
	Exit
	entry
}

type entry struct {
	node   uint32
	exited bool
	// stray marks a container that the host never had, here only to answer a kill.
	stray bool
}

func newLedger(nodes []*apipb.Registration) *ledger {
	g := &ledger{containers: map[ids.Container]entry{}, counts: make([]int, len(nodes))}
	for handle, node := range nodes {
		for _, id := range node.GetContainers() {
			if _, twice := g.containers[ids.FromProto(id)]; !twice {
				g.enter(ids.FromProto(id), entry{node: uint32(handle)})
			}
		}
	}
	return g
}

func (g *ledger) enter(id ids.Container, e entry) {
	g.containers[id] = e
	g.counts[e.node]++
}

// admit enters launches, and returns in the same slice those that are new.
func (g *ledger) admit(launches []Launch) []Launch {
	g.mu.Lock()
	defer g.mu.Unlock()
	fresh := launches[:0]
	for _, launch := range launches {
		if _, known := g.containers[launch.ID]; !known {
			g.enter(launch.ID, entry{node: launch.Node})
			fresh = append(fresh, launch)
		}
	}
	return fresh
}

// condemn reports whether the host has to kill the container. For one that is unknown it queues a lost exit.
func (g *ledger) condemn(node uint32, id ids.Container) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	e, known := g.containers[id]
	if !known {
		e = entry{node: node, exited: true, stray: true}
		g.enter(id, e)
		g.exits = append(g.exits, nodeExit{Exit{ID: id, Status: StatusUnknown, Diagnostics: "the node does not have this container", Lost: true}, e})
	}
	return known && !e.exited
}

func (g *ledger) recordExit(exit Exit) {
	// Protobuf refuses to encode a string that is not UTF-8, as one cut anywhere may be.
	exit.Diagnostics = strings.ToValidUTF8(exit.Diagnostics[:min(len(exit.Diagnostics), maxDiagnostics)], "?")
	g.mu.Lock()
	defer g.mu.Unlock()
	if e, known := g.containers[exit.ID]; known && !e.exited {
		e.exited = true
		g.containers[exit.ID] = e
		g.exits = append(g.exits, nodeExit{exit, e})
	}
}

// rewind begins a stream: it returns each node's containers, and counts every exit as unsent.
func (g *ledger) rewind() [][]ids.Container {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sent = 0
	// One block, cut to each node's size, since a failover of many nodes waits for this.
	byNode, block := make([][]ids.Container, len(g.counts)), make([]ids.Container, len(g.containers))
	for node, count := range g.counts {
		byNode[node], block = block[:0:count], block[count:]
	}
	for id, e := range g.containers {
		byNode[e.node] = append(byNode[e.node], id)
	}
	return byNode
}

// takeUnsent returns as many exits as one report holds, and whether that was all.
func (g *ledger) takeUnsent() (exits []*apipb.Exit, all bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	unsent := g.exits[g.sent:]
	count := 0
	for text := 0; count < min(len(unsent), maxExits) && text < partBytes; count++ {
		text += len(unsent[count].Diagnostics)
	}
	block := make([]apipb.Exit, count)
	exits = make([]*apipb.Exit, count)
	for i, exit := range unsent[:count] {
		block[i] = apipb.Exit{
			Node: exit.node, App: exit.ID.App, Attempt: exit.ID.Attempt, Sequence: exit.ID.Sequence,
			Status: exit.Status, Diagnostics: exit.Diagnostics, Lost: exit.Lost,
		}
		exits[i] = &block[i]
	}
	g.sent += count
	return exits, count == len(unsent)
}

// settle drops the containers of the oldest exits, and appends the host's own to forgotten.
func (g *ledger) settle(count int, forgotten []ids.Container) []ids.Container {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, exit := range g.exits[:count] {
		if g.counts[exit.node]--; !exit.stray {
			forgotten = append(forgotten, exit.ID)
		}
		delete(g.containers, exit.ID)
	}
	g.exits = g.exits[count:]
	g.sent -= count
	return forgotten
}
