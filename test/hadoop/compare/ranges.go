package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// span is the least and the most that one figure of the end state came to, over several orders of visits.
type span struct{ least, most int64 }

// ranges holds a span for each app's memory and progress. With preemption it
// holds each leaf's memory instead, since which of a leaf's apps loses is a matter of timing.
type ranges map[string]span

func rangesOf(s scenario, answers []answer) ranges {
	r := ranges{}
	note := func(name string, value int64) {
		if known, seen := r[name]; seen {
			r[name] = span{min(known.least, value), max(known.most, value)}
		} else {
			r[name] = span{value, value}
		}
	}
	for _, a := range answers {
		if len(a.Checkpoints) == 0 {
			continue
		}
		end, byLeaf := a.Checkpoints[len(a.Checkpoints)-1], map[string]int64{}
		for _, app := range end.Apps {
			progress := 2 * slices.Index([]string{"ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"}, app.State)
			if app.Active {
				progress++
			}
			note("progress of "+app.Name, int64(progress))
			if !s.preempts() {
				note("memory of "+app.Name, app.UsedMB)
			} else if app.UsedMB > 0 {
				byLeaf[app.Queue] += app.UsedMB
			}
		}
		for _, q := range end.Queues {
			if q.Leaf && s.preempts() {
				note("memory of "+q.Path, byLeaf[q.Path])
			}
		}
	}
	return r
}

// gaps lists the figures whose spans lie apart, in memory by more than a tolerance.
func (r ranges) gaps(hadoop ranges, toleranceMB int64) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(hadoop)) {
		ours, theirs, allowed := r[name], hadoop[name], int64(0)
		if strings.HasPrefix(name, "memory") {
			allowed = toleranceMB
		}
		if max(ours.least-theirs.most, theirs.least-ours.most) > allowed {
			found = append(found, fmt.Sprintf("%s is %v, and on Hadoop %v", name, ours, theirs))
		}
	}
	return found
}
