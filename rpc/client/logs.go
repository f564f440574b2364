package client

import (
	"context"
	"fmt"
	"time"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
)

const (
	// agentPatience allows for an agent that is attaching to a new leader, or restarting.
	agentPatience = 5 * time.Second
	// maxUnread bounds the runs whose output is awaited at once.
	maxUnread = 50_000
	// The more runs a job has had, the longer new ones gather before they are listed.
	listPausePerRun, maxListPause = 100 * time.Microsecond, 100 * time.Millisecond
)

// LogOptions say which output to read.
type LogOptions struct {
	// Task, if set, selects one task.
	Task *uint32
	// Follow goes on until the app has ended. Otherwise reading stops at what has been written so far.
	Follow bool
	// Progress, if set, is given the app and the number of its runs, whenever runs start and every few seconds.
	Progress func(app *apipb.App, runs uint32)
}

// Output is a piece of one run's output. The pieces of a run come in order, and so do the runs of a task.
type Output struct {
	// Run is as it was when first listed, so its state may be out of date.
	Run            *apipb.Run
	Stdout, Stderr []byte
	// First marks the run's first piece, which has no bytes, and Last its last.
	First, Last bool
	// Problem, on a last piece, says why some of the output could not be read.
	Problem string
}

// StreamLogs passes an app's output to write, from one goroutine, and returns
// the app as last seen. No byte is lost or repeated when the leader changes.
// An error of write ends it.
func (c *Client) StreamLogs(ctx context.Context, id string, options LogOptions, write func(Output) error) (*apipb.App, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &logStream{
		apps: c.AppsClient, id: id, options: options, write: write,
		events: make(chan func() error), latest: map[uint32]*tail{}, sources: map[string]*source{},
	}
	for s.app == nil || s.unread > 0 || s.moreRuns() {
		s.startListing(ctx)
		s.startReads(ctx)
		select {
		case event := <-s.events:
			if err := event(); err != nil {
				return s.app, err
			}
		case <-ctx.Done():
			return s.app, ctx.Err()
		}
	}
	return s.app, nil
}

// logStream lists an app's runs, and reads each to its end. Its calls run
// concurrently, and hand their results to StreamLogs's goroutine as events.
type logStream struct {
	apps    apipb.AppsClient
	id      string
	options LogOptions
	write   func(Output) error
	events  chan func() error

	app           *apipb.App
	listed, total uint32
	listing       bool
	unread        int
	// latest holds each task's last listed run, while that is unread.
	latest map[uint32]*tail

	// sources holds the nodes with output to read. Each is either in turns, or has one of the reads in progress.
	sources map[string]*source
	turns   []*source
	reads   int
}

// tail is how far one run's output has been read.
type tail struct {
	run    *apipb.Run
	cursor *apipb.LogCursor
	// nextTry is held back until this one has been read.
	nextTry *tail
}

func (s *logStream) moreRuns() bool {
	return s.listed < s.total || s.options.Follow && !Ended(s.app)
}

func (s *logStream) startListing(ctx context.Context) {
	if s.listing || s.unread >= maxUnread || s.app != nil && !s.moreRuns() {
		return
	}
	s.listing = true
	request := &apipb.ListRunsRequest{AppId: s.id, Skip: s.listed}
	var pause time.Duration
	if s.options.Follow && s.listed == s.total {
		request.WaitMs, pause = pollMs, min(time.Duration(s.listed)*listPausePerRun, maxListPause)
	}
	after(pause, func() {
		reply, err := s.apps.ListRuns(ctx, request)
		s.post(ctx, err, func() error { return s.takeRuns(reply) })
	})
}

// after runs work in a goroutine of its own, and needs no timer for what is due already.
func after(pause time.Duration, work func()) {
	if pause > 0 {
		time.AfterFunc(pause, work)
	} else {
		go work()
	}
}

func (s *logStream) post(ctx context.Context, err error, event func() error) {
	if err != nil {
		event = func() error { return err }
	}
	select {
	case s.events <- event:
	case <-ctx.Done():
	}
}

func (s *logStream) takeRuns(reply *apipb.ListRunsResponse) error {
	if s.app == nil || s.options.Follow {
		s.total = reply.GetTotal()
	}
	s.app, s.listing, s.listed = reply.GetApp(), false, s.listed+uint32(len(reply.GetRuns()))
	if task, tasks := s.options.Task, s.app.GetTasks(); task != nil && tasks > 0 && *task >= tasks {
		return fmt.Errorf("%s has no task %d; its tasks are 0 to %d", s.id, *task, tasks-1)
	}
	if s.options.Progress != nil {
		s.options.Progress(s.app, s.total)
	}
	for _, run := range reply.GetRuns() {
		if s.options.Task != nil && run.GetTask() != *s.options.Task {
			continue
		}
		t, earlier := &tail{run: run, cursor: &apipb.LogCursor{ContainerId: run.GetContainerId()}}, s.latest[run.GetTask()]
		s.unread++
		if s.latest[run.GetTask()] = t; earlier != nil && run.GetTry() > 1 {
			earlier.nextTry = t
		} else if err := s.begin(t); err != nil {
			return err
		}
	}
	return nil
}

func (s *logStream) begin(t *tail) error {
	s.sourceOf(t.run.GetNode()).add(t)
	return s.write(Output{Run: t.run, First: true})
}

// pass writes a piece that has anything to tell, and after the last goes on to the task's next try.
func (s *logStream) pass(t *tail, piece Output) error {
	if !piece.Last && len(piece.Stdout)+len(piece.Stderr) == 0 {
		return nil
	}
	piece.Run = t.run
	if err := s.write(piece); err != nil || !piece.Last {
		return err
	}
	if s.unread--; t.nextTry != nil {
		return s.begin(t.nextTry)
	}
	delete(s.latest, t.run.GetTask())
	return nil
}

func (s *logStream) advance(t *tail, chunk *apipb.LogChunk) Output {
	t.cursor.StdoutOffset += int64(len(chunk.GetStdout()))
	t.cursor.StderrOffset += int64(len(chunk.GetStderr()))
	output := Output{Stdout: chunk.GetStdout(), Stderr: chunk.GetStderr(), Last: chunk.GetComplete() || !s.options.Follow && chunk.GetCaughtUp()}
	if state := t.run.GetState(); chunk.GetMissing() && (state == modelpb.RunState_RUN_STATE_SUCCEEDED || state == modelpb.RunState_RUN_STATE_FAILED) {
		output.Problem = fmt.Sprintf("node %s no longer has its output", t.run.GetNode())
	}
	return output
}

// giveUpOn ends a tail whose agent is away, unless a followed app still runs and the agent may be back.
func (s *logStream) giveUpOn(from *source, removed bool) Output {
	if !removed && (time.Since(from.awaySince) < agentPatience || s.options.Follow && !Ended(s.app)) {
		return Output{}
	}
	return Output{Last: true, Problem: fmt.Sprintf("its output is on node %s, whose agent is not connected", from.node)}
}
