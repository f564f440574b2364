// Package trace reads two public workload traces as jobs: Alibaba's GPU trace
// of 2023, and the MapReduce samples of the SWIM project.
//
// Neither has users or queues, and SWIM has no nodes or durations. What stands
// in for them is chosen here, and is stated in Trace.Model.
package trace

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"capstan/scheduler/config"
	"capstan/scheduler/sim"
)

// MaxJobs is the most jobs that a trace can have.
const MaxJobs = 100_000

// Trace is a recorded workload.
type Trace struct {
	// Nodes is empty if the trace records none.
	Nodes []sim.Node
	Jobs  []Job
	// Model states, in sentences, what has been assumed where the trace is silent.
	Model []string
}

// Job is a job that has no queue or user yet.
type Job struct {
	sim.Job
	// Origin is its file and line.
	Origin string
	// Class is the kind of job, from which its queue and user follow.
	Class string
}

// Format is the layout of a trace.
type Format uint8

// The formats. None stands for anything that is not a trace.
const (
	None Format = iota
	Alibaba
	SWIM
)

// Detect tells a trace's format from the name of its file, or from those in its folder.
func Detect(fsys fs.FS, name string) Format {
	names := []string{name}
	if entries, err := fs.ReadDir(fsys, name); err == nil {
		names = visible(entries)
	}
	switch {
	case slices.ContainsFunc(names, hasExtension(".tsv")):
		return SWIM
	case slices.ContainsFunc(names, hasExtension(".csv")):
		return Alibaba
	default:
		return None
	}
}

func hasExtension(extension string) func(string) bool {
	return func(name string) bool { return strings.EqualFold(path.Ext(name), extension) }
}

// Classes lists the classes of the trace's jobs, sorted.
func (t *Trace) Classes() []string {
	classes := map[string]bool{}
	for _, job := range t.Jobs {
		classes[job.Class] = true
	}
	return slices.Sorted(maps.Keys(classes))
}

// Setup is the cluster that a trace runs on, and how its jobs get there.
type Setup struct {
	// Properties is nil for a starter configuration with an equal queue for each class.
	Properties config.Properties
	// Queues gives classes a queue by name.
	Queues map[string]string
	// Together submits every job at the start.
	Together bool
}

// Scenario returns the scenario that replays the trace, and the trace's Model with what the setup adds to it.
func (t *Trace) Scenario(name string, setup Setup) (scenario *sim.Scenario, model []string, err error) {
	classes, model := t.Classes(), slices.Clone(t.Model)
	if setup.Properties == nil {
		if setup.Properties, err = equalQueues(classes); err != nil {
			return nil, nil, err
		}
		model = append(model, "Each class has a queue with an equal guarantee, and with borrowing, fair ordering and preemption as `capstan config init` sets them.")
	}
	queues, err := setup.queuesOf(classes)
	if err != nil {
		return nil, nil, err
	}
	var routes []string
	for _, class := range classes {
		route := class + " to " + queues[class][0]
		if len(queues[class]) > 1 {
			route = fmt.Sprintf("%s to each of the %d running leaves in turn", class, len(queues[class]))
		}
		routes = append(routes, route)
	}
	model = append(model, "Jobs are submitted by a user named after their class: "+strings.Join(routes, ", ")+".")
	arrival := "Jobs arrive at their recorded times."
	if setup.Together {
		arrival = "All jobs arrive together, at the start."
	}

	jobs, dealt := make([]sim.Job, len(t.Jobs)), map[string]int{}
	for i, job := range t.Jobs {
		choices := queues[job.Class]
		job.User, job.Queue = job.Class, choices[dealt[job.Class]%len(choices)]
		if dealt[job.Class]++; setup.Together {
			job.At = 0
		}
		jobs[i] = job.Job
	}
	return sim.Replay(name, setup.Properties, t.Nodes, jobs), append(model, arrival), nil
}

func equalQueues(classes []string) (config.Properties, error) {
	share := "=" + strconv.FormatFloat(100/float64(len(classes)), 'f', -1, 32)
	properties, err := config.Starter(strings.Join(classes, share+",") + share)
	if err != nil {
		return nil, err
	}
	for _, limit := range []string{"maximum-applications", "global-queue-max-application"} {
		properties["yarn.scheduler.capacity."+limit] = strconv.Itoa(MaxJobs)
	}
	return properties, nil
}

// queuesOf returns, for each class, the queues among which its jobs are dealt.
func (s Setup) queuesOf(classes []string) (map[string][]string, error) {
	cfg, _, err := config.Parse(s.Properties)
	if err != nil {
		return nil, err
	}
	var leaves []string
	for _, q := range cfg.Queues {
		if q.Leaf() && !q.Stopped {
			leaves = append(leaves, q.Path)
		}
	}
	queues := map[string][]string{}
	for _, class := range slices.Sorted(maps.Keys(s.Queues)) {
		if !slices.Contains(classes, class) {
			return nil, fmt.Errorf("the trace has no class %.40q; it has %s", class, strings.Join(classes, ", "))
		}
		if _, err := cfg.Place(config.Caller{User: class}, "", s.Queues[class]); err != nil {
			return nil, fmt.Errorf("the queue for %s: %w", class, err)
		}
		queues[class] = []string{s.Queues[class]}
	}
	for _, class := range classes {
		switch q, err := cfg.Find(class); {
		case queues[class] != nil:
		case err == nil && q.Leaf():
			queues[class] = []string{q.Path}
		case len(leaves) == 0:
			return nil, fmt.Errorf("the configuration has no running leaf; name a queue for the class %s", class)
		default:
			queues[class] = leaves
		}
	}
	return queues, nil
}
