package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
)

const (
	maxTaskRows = 40
	nameWidth   = 40
	detailWidth = 300
	// pending is the state of a task that has not started.
	pending = "PENDING"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

type appReport struct {
	ID             string   `json:"id"`
	Name           string   `json:"name"`
	User           string   `json:"user"`
	Queue          string   `json:"queue"`
	Kind           string   `json:"kind"`
	State          string   `json:"state"`
	Active         bool     `json:"active"`
	Priority       int32    `json:"priority"`
	Attempt        uint32   `json:"attempt"`
	Preempted      uint32   `json:"preempted"`
	Containers     uint32   `json:"containers"`
	Pending        uint64   `json:"pending_containers"`
	UsedMB         int64    `json:"used_mb"`
	UsedVCores     int64    `json:"used_vcores"`
	SubmittedMs    int64    `json:"submitted_ms"`
	FinishedMs     int64    `json:"finished_ms"`
	DeadlineMs     int64    `json:"deadline_ms"`
	TaskCount      uint32   `json:"task_count"`
	TasksSucceeded uint32   `json:"tasks_succeeded"`
	TasksFailed    uint32   `json:"tasks_failed"`
	Diagnostics    string   `json:"diagnostics"`
	Command        []string `json:"command"`
}

func reportApp(app *apipb.App) appReport {
	return appReport{
		ID: app.GetId(), Name: app.GetName(), User: app.GetUser(), Queue: app.GetQueue(), Kind: app.GetKind(),
		State: output.State(app.GetState()), Active: app.GetActive(), Containers: app.GetContainers(), Pending: app.GetPending(),
		UsedMB: app.GetUsed().GetMemoryMb(), UsedVCores: app.GetUsed().GetVcores(),
		SubmittedMs: app.GetSubmitted(), FinishedMs: app.GetFinished(), DeadlineMs: app.GetDeadline(),
		Priority: app.GetPriority(), Attempt: app.GetAttempt(), Preempted: app.GetPreempted(),
		TaskCount: app.GetTasks(), TasksSucceeded: app.GetTasksSucceeded(), TasksFailed: app.GetTasksFailed(),
		Diagnostics: app.GetDiagnostics(), Command: output.List(app.GetCommand()),
	}
}

// A rareColumn is shown only if some app has something to say in it.
type rareColumn struct {
	heading string
	cell    func(appReport) any
}

var rareColumns = []rareColumn{
	{"PRIORITY", func(a appReport) any { return a.Priority }},
	{"ATTEMPT", func(a appReport) any { return max(a.Attempt, 1) }},
	{"PREEMPTED", func(a appReport) any { return a.Preempted }},
	{"DEADLINE", func(a appReport) any { return localTime(a.DeadlineMs) }},
}

func fillApps(t *output.Table, apps ...appReport) {
	shown := slices.DeleteFunc(slices.Clone(rareColumns), func(c rareColumn) bool {
		return !slices.ContainsFunc(apps, func(a appReport) bool { return c.cell(a) != c.cell(appReport{}) })
	})
	headings := []any{"ID", "NAME", "USER", "QUEUE", "STATE", "CONTAINERS", "MEMORY", "SUCCEEDED", "SUBMITTED"}
	t.Row(append(headings, output.Map(shown, func(c rareColumn) any { return c.heading })...)...)
	for _, a := range apps {
		cells := []any{a.ID, output.Clip(a.Name, nameWidth), a.User, a.Queue, a.State, a.Containers, resource.FormatMemory(a.UsedMB), a.progress(), localTime(a.SubmittedMs)}
		t.Row(append(cells, output.Map(shown, func(c rareColumn) any { return c.cell(a) })...)...)
	}
}

func (a appReport) progress() string {
	if a.TaskCount == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", a.TasksSucceeded, a.TaskCount)
}

func localTime(unixMs int64) string {
	if unixMs == 0 {
		return ""
	}
	return time.UnixMilli(unixMs).Format(time.DateTime)
}

type statusReport struct {
	appReport
	// Warned counts the containers that are in their grace period before preemption.
	Warned uint32       `json:"warned"`
	Tasks  []taskReport `json:"tasks"`
}

type taskReport struct {
	Index uint32 `json:"index"`
	State string `json:"state"`
	Node  string `json:"node"`
	Tries uint32 `json:"tries"`
	// ExitStatus is null unless the command has exited, because 0 would pass for success.
	ExitStatus  *int32 `json:"exit_status"`
	ContainerID string `json:"container_id"`
	Diagnostics string `json:"diagnostics"`

	// rank orders the table: what went wrong comes first.
	rank int
}

// reportTasks lists the latest run of each task that has started, and then the tasks that have not.
func reportTasks(runs []*apipb.Run, count uint32) []taskReport {
	const failed, lost, started, waiting = 0, 1, 2, 3
	tasks := output.Map(runs, func(run *apipb.Run) taskReport {
		task := taskReport{
			Index: run.GetTask(), State: output.State(run.GetState()), Node: run.GetNode(), Tries: run.GetTry(),
			ContainerID: run.GetContainerId(), Diagnostics: run.GetDiagnostics(), rank: started,
		}
		switch run.GetState() {
		case modelpb.RunState_RUN_STATE_FAILED:
			task.ExitStatus, task.rank = new(run.GetExitStatus()), failed
		case modelpb.RunState_RUN_STATE_SUCCEEDED:
			task.ExitStatus = new(run.GetExitStatus())
		case modelpb.RunState_RUN_STATE_LOST, modelpb.RunState_RUN_STATE_PREEMPTED:
			task.rank = lost
		default:
		}
		return task
	})
	for index := uint32(len(runs)); index < count; index++ {
		tasks = append(tasks, taskReport{Index: index, State: pending, rank: waiting})
	}
	return tasks
}

func (s statusReport) fill(t *output.Table) {
	t.Row("ID", s.ID)
	t.Row("Name", s.Name)
	t.Row("User", s.User)
	t.Row("Queue", s.Queue)
	t.Row("Priority", s.Priority)
	t.Row("State", s.State)
	t.Row("Command", output.Clip(strings.Join(output.Map(s.Command, quoteWord), " "), detailWidth))
	t.Row("Containers", fmt.Sprintf("%d running with %s, %d pending, %d preempted so far", s.Containers, resource.FormatMemory(s.UsedMB), s.Pending, s.Preempted))
	if s.Warned > 0 {
		t.Row("Warned", fmt.Sprintf("%d containers will be preempted, unless the need passes", s.Warned))
	}
	if s.TaskCount > 0 {
		t.Row("Tasks", fmt.Sprintf("%d, of which %d succeeded and %d failed", s.TaskCount, s.TasksSucceeded, s.TasksFailed))
	} else {
		t.Row("Attempt", s.Attempt)
	}
	t.Row("Submitted", localTime(s.SubmittedMs))
	t.Row("Deadline", localTime(s.DeadlineMs))
	t.Row("Finished", localTime(s.FinishedMs))
	t.Row("Diagnostics", s.Diagnostics)
	if len(s.Tasks) > 0 {
		t.Line("")
		fillTasks(t, s.Tasks)
	}
}

func fillTasks(t *output.Table, tasks []taskReport) {
	tasks = slices.SortedStableFunc(slices.Values(tasks), func(a, b taskReport) int { return a.rank - b.rank })
	t.Row("TASK", "STATE", "NODE", "TRIES", "EXIT", "DIAGNOSTICS")
	for _, task := range tasks[:min(len(tasks), maxTaskRows)] {
		var exit any = ""
		if task.ExitStatus != nil {
			exit = *task.ExitStatus
		}
		t.Row(task.Index, task.State, task.Node, task.Tries, exit, output.Clip(task.Diagnostics, detailWidth))
	}
	if len(tasks) > maxTaskRows {
		t.Line("and %d more; -o json lists them all", len(tasks)-maxTaskRows)
	}
}

func quoteWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return strconv.Quote(word)
}
