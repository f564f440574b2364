package client

import (
	"context"
	"fmt"
	"time"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/rpc/wire"
)

const (
	// cursorsPerRead is the most that the API takes in one call.
	cursorsPerRead = 1000
	// agentPatience allows for an agent that is attaching to a new leader, or restarting.
	agentPatience = 5 * time.Second
	agentPause    = 50 * time.Millisecond
	// maxUnread bounds the runs whose output is awaited at once.
	maxUnread = 50_000
)

// LogOptions say which output to read.
type LogOptions struct {
	// Task, if set, selects one task.
	Task *uint32
	// Follow goes on until the app has ended. Otherwise reading stops at what has been written so far.
	Follow bool
}

// Output is a piece of one run's output. The pieces of a run come in order.
type Output struct {
	// Run is as it was when first listed, so its state may be out of date.
	Run            *apipb.Run
	Stdout, Stderr []byte
	// Last marks the run's last piece.
	Last bool
	// Problem, on a last piece, says why some of the output could not be read.
	Problem string
}

// StreamLogs passes an app's output to write, from one goroutine, and returns
// the app as last seen. No byte is lost or repeated when the leader changes.
// An error of write ends it.
func (c *Client) StreamLogs(ctx context.Context, id string, options LogOptions, write func(Output) error) (*apipb.App, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &logStream{client: c, id: id, options: options, write: write, idle: map[string][]*tail{}, events: make(chan func() error)}
	for s.app == nil || s.unread > 0 || s.moreRuns() {
		s.startCalls(ctx)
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

// logStream keeps every unread run in exactly one call. The calls run
// concurrently, and hand their results to StreamLogs's goroutine as events.
type logStream struct {
	client  *Client
	id      string
	options LogOptions
	write   func(Output) error
	events  chan func() error

	app           *apipb.App
	listed, total uint32
	listing       bool
	// idle holds, by node, the tails that are in no call now.
	idle   map[string][]*tail
	unread int
}

// tail is how far one run's output has been read.
type tail struct {
	run    *apipb.Run
	cursor *apipb.LogCursor
	// unreachable is since when its agent has been, or zero.
	unreachable time.Time
}

func (s *logStream) moreRuns() bool {
	return s.listed < s.total || s.options.Follow && !Ended(s.app)
}

func (s *logStream) waitMs() uint32 {
	if s.options.Follow {
		return pollMs
	}
	return 0
}

func (s *logStream) startCalls(ctx context.Context) {
	if !s.listing && s.unread < maxUnread && (s.app == nil || s.moreRuns()) {
		s.listing = true
		request := &apipb.ListRunsRequest{AppId: s.id, Skip: s.listed, WaitMs: s.waitMs()}
		go func() {
			reply, err := s.client.ListRuns(ctx, request)
			s.post(ctx, err, func() error { return s.takeRuns(reply) })
		}()
	}
	for node, tails := range s.idle {
		for len(tails) > 0 {
			n := min(len(tails), cursorsPerRead)
			go s.read(ctx, node, tails[:n])
			tails = tails[n:]
		}
	}
	clear(s.idle)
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
	for _, run := range reply.GetRuns() {
		if s.options.Task == nil || run.GetTask() == *s.options.Task {
			s.unread++
			s.idle[run.GetNode()] = append(s.idle[run.GetNode()], &tail{run: run, cursor: &apipb.LogCursor{ContainerId: run.GetContainerId()}})
		}
	}
	return nil
}

func (s *logStream) read(ctx context.Context, node string, tails []*tail) {
	request := &apipb.ReadLogsRequest{AppId: s.id, Node: node, WaitMs: s.waitMs()}
	for _, t := range tails {
		request.Cursors = append(request.Cursors, t.cursor)
	}
	reply, err := s.client.ReadLogs(ctx, request)
	if reply.GetUnreachable() && !reply.GetRemoved() {
		wire.Pause(ctx, agentPause)
	}
	s.post(ctx, err, func() error {
		for i, t := range tails {
			var output Output
			if reply.GetUnreachable() {
				output = s.giveUpOn(t, reply.GetRemoved())
			} else {
				output = s.advance(t, reply.GetChunks()[i])
			}
			if output.Last {
				s.unread--
			} else {
				s.idle[node] = append(s.idle[node], t)
			}
			if output.Run = t.run; output.Last || len(output.Stdout)+len(output.Stderr) > 0 {
				if err := s.write(output); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s *logStream) advance(t *tail, chunk *apipb.LogChunk) Output {
	t.unreachable = time.Time{}
	t.cursor.StdoutOffset += int64(len(chunk.GetStdout()))
	t.cursor.StderrOffset += int64(len(chunk.GetStderr()))
	output := Output{Stdout: chunk.GetStdout(), Stderr: chunk.GetStderr(), Last: chunk.GetComplete() || !s.options.Follow && chunk.GetCaughtUp()}
	if state := t.run.GetState(); chunk.GetMissing() && (state == modelpb.RunState_RUN_STATE_SUCCEEDED || state == modelpb.RunState_RUN_STATE_FAILED) {
		output.Problem = fmt.Sprintf("node %s no longer has its output", t.run.GetNode())
	}
	return output
}

// giveUpOn ends a tail whose agent is away, unless a followed app still runs and the agent may be back.
func (s *logStream) giveUpOn(t *tail, removed bool) Output {
	if t.unreachable.IsZero() {
		t.unreachable = time.Now()
	}
	if !removed && (time.Since(t.unreachable) < agentPatience || s.options.Follow && !Ended(s.app)) {
		return Output{}
	}
	return Output{Last: true, Problem: fmt.Sprintf("its output is on node %s, whose agent is not connected", t.run.GetNode())}
}
