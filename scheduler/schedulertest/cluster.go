// Package schedulertest drives a scheduler on a virtual clock, by script or
// from a seed, and checks its decisions against sums of its own.
package schedulertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Epoch is the time at which every Cluster starts.
const Epoch = 1_700_000_000_000

// Cluster is a scheduler with its nodes and one schedule thread.
type Cluster struct {
	*scheduler.Scheduler
	T      testing.TB
	Walker *scheduler.Walker
	// Silent holds the nodes that send no heartbeats, and Dead those that gossip does not see.
	Silent, Dead map[string]bool
}

// Properties reads "key=value" settings. A key that starts with neither yarn.
// nor capstan. gets the Capacity Scheduler's prefix.
func Properties(settings ...string) config.Properties {
	properties := config.Properties{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if !strings.HasPrefix(key, "yarn.") && !strings.HasPrefix(key, "capstan.") {
			key = "yarn.scheduler.capacity." + key
		}
		properties[key] = value
	}
	return properties
}

// New founds a cluster with a configuration.
func New(t testing.TB, properties config.Properties) *Cluster {
	t.Helper()
	if _, _, err := config.Parse(properties); err != nil {
		t.Fatal(err)
	}
	c := &Cluster{T: t, Silent: map[string]bool{}, Dead: map[string]bool{}}
	c.Lead(state.New(), properties, Epoch)
	return c
}

// Lead starts a new scheduler on a state, as a new leader does.
func (c *Cluster) Lead(draft *state.State, seed config.Properties, now int64) {
	c.T.Helper()
	var err error
	c.Scheduler, err = scheduler.New(draft, seed, now)
	c.Must(err)
	c.Walker = scheduler.NewWalker(uint64(now))
}

// Failover starts a new scheduler on a clone of the state.
func (c *Cluster) Failover() { c.Lead(c.State().Clone(), nil, c.Now()) }

// Must ends the test on an error.
func (c *Cluster) Must(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

// Reconfigure applies a valid configuration, and returns the scheduler's refusal if there is one.
func (c *Cluster) Reconfigure(properties config.Properties) error {
	c.T.Helper()
	cfg, _, err := config.Parse(properties)
	c.Must(err)
	return c.Configure(properties, cfg, "admin")
}

// Amend changes some settings of the live configuration.
func (c *Cluster) Amend(settings ...string) {
	c.T.Helper()
	properties := maps.Clone(c.State().Properties())
	maps.Copy(properties, Properties(settings...))
	c.Must(c.Reconfigure(properties))
}

// Size returns memory in GB with some vcores.
func Size(gb, vcores int64) resource.Amounts {
	return resource.Amounts{resource.MemoryName: gb << 10, resource.VCoresName: vcores}
}

// Node registers a node.
func (c *Cluster) Node(name string, capacity resource.Amounts, label string) uint32 {
	c.T.Helper()
	number, err := c.AddNode(scheduler.Registration{Name: name, Incarnation: "first", Capacity: capacity, Label: label, Gossips: true})
	c.Must(err)
	return number
}

// Nodes registers more unlabelled nodes of some GB and 64 vcores, named n1, n2 and so on.
func (c *Cluster) Nodes(count int, gb int64) {
	c.T.Helper()
	for range count {
		c.Node(fmt.Sprint("n", c.State().LastNode+1), Size(gb, 64), "")
	}
}

// JobOf describes a job.
func JobOf(user, queue string, tasks uint32, size resource.Amounts) scheduler.Submission {
	return scheduler.Submission{Caller: config.Caller{User: user}, Queue: queue, Size: size, Job: &logpb.Job{Command: &modelpb.Command{Argv: []string{"work"}}, Tasks: tasks}}
}

// Start submits an app that must be admitted.
func (c *Cluster) Start(sub scheduler.Submission) uint32 {
	c.T.Helper()
	number, err := c.Submit(sub)
	c.Must(err)
	c.Settle()
	return number
}

// Job submits tasks of some GB and one vcore.
func (c *Cluster) Job(user, queue string, tasks uint32, gb int64) uint32 {
	c.T.Helper()
	return c.Start(JobOf(user, queue, tasks, Size(gb, 1)))
}

// Propose runs a walker until it has a request or is idle.
func (c *Cluster) Propose(walker *scheduler.Walker) (scheduler.Request, bool) {
	c.Settle()
	for {
		if request, step := walker.Next(c.Scheduler, c.Now()); step != scheduler.Searching {
			return request, step == scheduler.Proposed
		}
	}
}

// Schedule places all that can be placed now. With one thread no request is stale, so none may be refused.
func (c *Cluster) Schedule() {
	c.T.Helper()
	for c.Config().Async.Enabled {
		request, proposed := c.Propose(c.Walker)
		if !proposed {
			return
		}
		if outcome := c.CheckedCommit(request); outcome != scheduler.Accepted {
			c.T.Fatalf("a fresh request %+v was refused: %s", request, outcome)
		}
	}
}

// Heartbeat sends one for every node that is not silent.
func (c *Cluster) Heartbeat() {
	for _, node := range slices.Collect(c.State().Nodes(0)) {
		if !c.Silent[node.Spec.GetName()] {
			c.UpdateNode(node.Number)
		}
	}
}

// Run lets time pass, with heartbeats, a tick and scheduling each second.
func (c *Cluster) Run(duration time.Duration) {
	c.T.Helper()
	c.Schedule()
	for range duration / time.Second {
		c.Advance(c.Now() + 1000)
		c.Heartbeat()
		c.Tick(func(name string) bool { return !c.Dead[name] })
		c.Schedule()
	}
}

// Containers returns copies of an app's containers, oldest first.
func (c *Cluster) Containers(app uint32) []state.Container {
	var list []state.Container
	for container := range c.State().ContainersOf(c.State().App(app)) {
		list = append(list, *container)
	}
	return list
}

// Exit reports a container's end from its node.
func (c *Cluster) Exit(container state.Container, status int32) {
	c.ContainerExited(container.Node, scheduler.Exit{ID: container.ID, Status: status})
	c.Settle()
}

// EndLeaving plays the nodes' part in every kill that is under way.
func (c *Cluster) EndLeaving() {
	for _, app := range slices.Collect(c.State().Apps(0)) {
		for _, container := range c.Containers(app.Number) {
			if container.Leaving() {
				c.ContainerExited(container.Node, scheduler.Exit{ID: container.ID, Status: 143})
			}
		}
	}
	c.Settle()
}

// Live is Run, with killed containers exiting within the second.
func (c *Cluster) Live(duration time.Duration) {
	c.T.Helper()
	for range duration / time.Second {
		c.Run(time.Second)
		c.EndLeaving()
		c.Schedule()
	}
}
