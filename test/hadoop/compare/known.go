package main

import (
	"slices"

	"capstan/scheduler/sim"
)

// knownDifferences are the choices in docs/hadoop.md that can change an end state by more than a container.
var knownDifferences = []struct {
	name     string
	explains func(s scenario, capstan, hadoop []sim.Result) bool
}{
	{"preemption, with no queue further below its guarantee", guaranteesHold},
	{"an AM limit of now, not of the last visit", activationCameFirst},
	{"borrowing a label after a time, not a count of visits", borrows},
	{"an app of a queue whose guarantee is 0 waits", refusedForNoGuarantee},
}

func guaranteesHold(s scenario, capstan, hadoop []sim.Result) bool {
	ours, theirs := capstan[len(capstan)-1].Queues, hadoop[len(hadoop)-1].Queues
	for i, q := range ours {
		// Hadoop's needless kills shrink its demand, and the root's usage with it, so more is fine.
		if min(q.UsedMB, q.GuaranteedMB)+s.largestContainer() < min(theirs[i].UsedMB, q.GuaranteedMB) {
			return false
		}
	}
	return s.preempts()
}

// activationCameFirst reports whether, at the first checkpoint at which any app differs, an AM limit holds one back on one side only.
func activationCameFirst(_ scenario, capstan, hadoop []sim.Result) bool {
	for i, result := range capstan {
		differs := false
		for j, ours := range result.Apps {
			theirs := hadoop[i].Apps[j]
			if ours.Active != theirs.Active && (ours.Reason == "am_limit" || ours.Reason == "user_am_limit") {
				return true
			}
			differs = differs || ours.Active != theirs.Active || ours.UsedMB != theirs.UsedMB
		}
		if differs {
			break
		}
	}
	return false
}

// borrows reports whether, at the first checkpoint at which any queue differs, one holds a different amount of a non-exclusive label.
func borrows(s scenario, capstan, hadoop []sim.Result) bool {
	for i, result := range capstan {
		differs := false
		for j, ours := range result.Queues {
			theirs := hadoop[i].Queues[j]
			if ours.Partitions["x"].UsedMB != theirs.Partitions["x"].UsedMB {
				return s.Labels["x"]["exclusive"] == false
			}
			differs = differs || ours.UsedMB != theirs.UsedMB
		}
		if differs {
			break
		}
	}
	return false
}

func refusedForNoGuarantee(_ scenario, capstan, hadoop []sim.Result) bool {
	ours, theirs := capstan[len(capstan)-1], hadoop[len(hadoop)-1]
	for i, app := range ours.Apps {
		noApps := func(q sim.QueueResult) bool { return q.Path == app.Queue && q.GuaranteedMB == 0 && q.MaxApps == 0 }
		if app.State != "FAILED" && theirs.Apps[i].State == "FAILED" && slices.ContainsFunc(theirs.Queues, noApps) {
			return true
		}
	}
	return false
}
