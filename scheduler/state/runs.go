package state

import (
	"maps"
	"math"
	"slices"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

const (
	noRun = -1
	// maxMasterRuns bounds the history of a master, which may start containers for ever.
	maxMasterRuns = 100_000
	// maxRunDiagnostics is how many of an app's runs keep their diagnostics.
	maxRunDiagnostics = 1000
)

// Run is one execution of a command in one container.
type Run struct {
	Sequence   uint64
	Attempt    uint32
	Task       uint32
	Node       uint32
	ExitStatus int32
	State      modelpb.RunState
	// Try counts the task's runs from 1, and Failures its failed ones, both up to this one.
	Try      uint16
	Failures uint16
}

// Runs is an app's history. Each container that a master starts counts as a task of its own.
type Runs struct {
	// History is in order of starting.
	History RunList
	Latest  TaskList
	// Retries holds the tasks that are due to run again.
	Retries []uint32
	// Succeeded and Failed count the tasks that will not run again.
	Succeeded, Failed uint32
	// RunDiagnostics is keyed by the position in History.
	RunDiagnostics map[uint32]string
}

func (r *Runs) clone() Runs {
	c := *r
	c.History, c.Latest, c.Retries = r.History.clone(), r.Latest.clone(), slices.Clone(r.Retries)
	c.RunDiagnostics = maps.Clone(r.RunDiagnostics)
	return c
}

func (r *Runs) takeTask() uint32 {
	if len(r.Retries) == 0 {
		return uint32(r.Latest.Len())
	}
	task := r.Retries[0]
	r.Retries = r.Retries[1:]
	return task
}

// startRun appends a run of a task that has started before, or of the next new one.
func (r *Runs) startRun(id ids.Container, task, node uint32) int32 {
	run := Run{Sequence: id.Sequence, Attempt: id.Attempt, Task: task, Node: node, State: modelpb.RunState_RUN_STATE_RUNNING, Try: 1}
	at := int32(r.History.Len())
	if int(task) < r.Latest.Len() {
		previous := r.History.At(r.Latest.At(task))
		run.Try, run.Failures = min(previous.Try, math.MaxUint16-1)+1, previous.Failures
	}
	r.Latest.set(task, at)
	r.History.add(run)
	return at
}

func (r *Runs) endRun(at int32, ended *logpb.ContainerEnded, again bool) {
	r.History.end(at, ended.GetOutcome(), ended.GetExitStatus())
	run := r.History.At(at)
	if again {
		r.Retries = append(r.Retries, run.Task)
	} else {
		r.countFinal(run)
	}
	if ended.GetDiagnostics() != "" && len(r.RunDiagnostics) < maxRunDiagnostics {
		if r.RunDiagnostics == nil {
			r.RunDiagnostics = map[uint32]string{}
		}
		r.RunDiagnostics[uint32(at)] = ended.GetDiagnostics()
	}
}

func (r *Runs) countFinal(run Run) {
	switch run.State {
	case modelpb.RunState_RUN_STATE_SUCCEEDED:
		r.Succeeded++
	case modelpb.RunState_RUN_STATE_FAILED:
		r.Failed++
	default:
	}
}
