package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"capstan/scheduler/sim"
)

// facts is an answer as it is compared: each figure under a name.
type facts map[string]string

func (f facts) set(value any, name string, args ...any) {
	f[fmt.Sprintf(name, args...)] = fmt.Sprint(value)
}

// fixedFacts are those that no order of visits can change. They must always be equal.
func fixedFacts(s scenario, a answer) facts {
	// Hadoop quietly ignores a new priority for an app that has ended.
	refused := slices.DeleteFunc(slices.Clone(a.RefusedSteps), func(step int) bool { return s.Steps[step]["set_priority"] != nil })
	f := facts{"validity": fmt.Sprint(a.Error == ""), "refused steps": fmt.Sprint(refused), "failure": a.Failure}
	for i, result := range a.Checkpoints {
		f.addQueues(fmt.Sprint("checkpoint ", i, ": "), result.Queues)
		for _, q := range result.Queues {
			// Once there are apps, Hadoop reports the limit of its last sweep, and Capstan that of now.
			if len(result.Apps) == 0 {
				f.set(q.AMLimitMB, "checkpoint %d: AM limit of %s", i, q.Path)
			}
		}
	}
	return f
}

func (f facts) addQueues(prefix string, queues []sim.QueueResult) {
	for _, q := range queues {
		f.set([]any{q.Leaf, q.GuaranteedMB, q.GuaranteedVCores, q.MaximumMB, q.MaximumVCores}, "%scapacity of %s", prefix, q.Path)
		// Hadoop refuses every app of an absolute queue whose guarantee comes to nothing at present.
		if q.GuaranteedMB > 0 {
			f.set([]any{q.MaxApps, q.MaxAppsPerUser}, "%sapp limits of %s", prefix, q.Path)
		}
		for label, p := range q.Partitions {
			f.set([]any{p.GuaranteedMB, p.MaximumMB}, "%scapacity of %s on %s", prefix, q.Path, label)
		}
	}
}

// allFacts adds every app's and queue's standing, and what runs on each node.
func allFacts(s scenario, a answer) facts {
	f := fixedFacts(s, a)
	for i, result := range a.Checkpoints {
		for _, q := range result.Queues {
			f.set([]any{q.State, q.UsedMB}, "checkpoint %d: queue %s", i, q.Path)
		}
		for _, app := range result.Apps {
			f.set([]any{app.State, app.Active, app.Containers, app.UsedMB, app.ReservedMB, app.Preempted}, "checkpoint %d: app %s", i, app.Name)
		}
		for _, node := range result.Nodes {
			f.set([]any{node.Containers, node.UsedMB}, "checkpoint %d: node %s", i, node.Name)
		}
	}
	return f
}

func (f facts) differences(hadoop facts) (found []string) {
	names := maps.Clone(f)
	maps.Copy(names, hadoop)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if f[name] != hadoop[name] {
			found = append(found, fmt.Sprintf("%s is %s, and on Hadoop %s", name, f[name], hadoop[name]))
		}
	}
	return found
}

func digestOf(value any) string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, value))) }
