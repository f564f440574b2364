package metrics

import (
	"time"

	"golang.org/x/sync/singleflight"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

const (
	// nodesPerLook keeps each hold of the leader's lock short.
	nodesPerLook = 1024
	// censusLimit is how long a scrape waits for a scheduler that may be stuck.
	censusLimit = time.Second
)

var (
	nodeCount     = Gauge("capstan_nodes", "Nodes that the leader knows.", "kind", "state")
	containers    = Gauge("capstan_containers", "Containers that hold room on a node.")
	reservations  = Gauge("capstan_reservations", "Containers for which a node is reserved.")
	configVersion = Gauge("capstan_config_version", "The version of the live configuration.")
	censusMissed  = Gauge("capstan_scheduler_census_missed", "1 if the leader could not read its nodes and queues within a second.")
)

// A running node is one of the first three. The rest are named as in modelpb.
var nodeStates = [...]string{"schedulable", "skipped", "draining", "lost", "shutdown", "unhealthy", "decommissioned"}

const schedulable, skipped, draining, lost = 0, 1, 2, 3

var kindNames = [state.Kinds]string{state.Agents: "agent", state.NodeManagers: "nodemanager"}

// Peek does work under the leader's read lock, and reports false if it no longer leads.
type Peek func(work func(*scheduler.Scheduler)) bool

// Census counts the leader's nodes and queues, a few at a time.
type Census struct{ taking singleflight.Group }

type count struct {
	nodes                    [state.Kinds][len(nodeStates)]int
	containers, reservations int
	configVersion            uint64
	types                    resource.Types
	queues                   []queueShare
	omitted                  int
}

// Collect gives no figures unless it has them all.
func (c *Census) Collect(to Sink, peek Peek) {
	select {
	case taken := <-c.taking.DoChan("", func() (any, error) { return take(peek), nil }):
		if sum := taken.Val.(*count); sum != nil {
			censusMissed(to, 0)
			sum.emit(to)
		}
	case <-time.After(censusLimit):
		censusMissed(to, 1)
	}
}

func take(peek Peek) *count {
	sum := &count{}
	for next, more := uint32(0), true; more; {
		if !peek(func(s *scheduler.Scheduler) { next, more = sum.addNodes(s, next) }) {
			return nil
		}
	}
	if !sum.addQueues(peek) {
		return nil
	}
	return sum
}

func (c *count) addNodes(s *scheduler.Scheduler, first uint32) (next uint32, more bool) {
	seen := 0
	for node := range s.State().Nodes(first) {
		if seen++; seen > nodesPerLook {
			return node.Number, true
		}
		standing := schedulable
		switch {
		case !node.Running():
			standing = lost + int(node.State-modelpb.NodeState_NODE_STATE_LOST)
		case node.Draining():
			standing = draining
		case s.SkipReason(node.Number) != "":
			standing = skipped
		}
		c.nodes[node.Kind][standing]++
		c.containers, c.reservations = c.containers+node.Containers(), c.reservations+len(node.Reservations)
	}
	return 0, false
}

func (c *count) emit(to Sink) {
	for kind, counts := range c.nodes {
		for standing, nodes := range counts {
			nodeCount(to, float64(nodes), kindNames[kind], nodeStates[standing])
		}
	}
	containers(to, float64(c.containers))
	reservations(to, float64(c.reservations))
	configVersion(to, float64(c.configVersion))
	c.emitQueues(to)
}
