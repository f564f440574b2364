package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/rpc/wire"
)

// A play is a run that follows a script. Times count from the start of the job.
type play struct {
	task, try  uint32
	node       string
	start, end time.Duration
	// text is there from the start, and gains a byte at each tick, if that is set.
	text string
	tick time.Duration
}

// A stage plays a job to StreamLogs on a virtual clock, as the leader and the agents would.
type stage struct {
	apipb.AppsClient
	t     *testing.T
	plays []play // by start
	// latency is added to each read, and share is the most that one gives of a run.
	latency time.Duration
	share   int
	// away is how long each agent is unreachable at first.
	away time.Duration

	began time.Time
	end   time.Duration

	mu          sync.Mutex
	busy        map[string]bool
	calls, peak int
}

func (s *stage) now() time.Duration { return time.Since(s.began) }

// pause makes no timer that is due already: on a virtual clock, several of those at once crash the race detector.
func pause(ctx context.Context, duration time.Duration) {
	if duration > 0 {
		wire.Pause(ctx, duration)
	}
}

// stream returns once the job's output has been read.
func (s *stage) stream(options LogOptions, write func(Output)) {
	s.t.Helper()
	s.began, s.busy = time.Now(), map[string]bool{}
	for _, p := range s.plays {
		s.end = max(s.end, p.end)
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Hour)
	defer cancel()
	_, err := (&Client{AppsClient: s}).StreamLogs(ctx, "app", options, func(piece Output) error {
		write(piece)
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) ListRuns(ctx context.Context, request *apipb.ListRunsRequest, _ ...grpc.CallOption) (*apipb.ListRunsResponse, error) {
	const pageSize = 5000
	skip, due := int(request.Skip), s.end
	if skip < len(s.plays) {
		due = s.plays[skip].start
	}
	pause(ctx, min(due-s.now(), time.Duration(request.WaitMs)*time.Millisecond))
	reply := &apipb.ListRunsResponse{App: &apipb.App{State: modelpb.AppState_APP_STATE_RUNNING}}
	if s.now() >= s.end {
		reply.App.State = modelpb.AppState_APP_STATE_FINISHED
	}
	for i, p := range s.plays {
		if p.start > s.now() {
			break
		}
		if reply.Total++; i >= skip && len(reply.Runs) < pageSize {
			reply.Runs = append(reply.Runs, &apipb.Run{Task: p.task, Try: p.try, Node: p.node, ContainerId: fmt.Sprint(i)})
		}
	}
	return reply, ctx.Err()
}

func (s *stage) ReadLogs(ctx context.Context, request *apipb.ReadLogsRequest, _ ...grpc.CallOption) (*apipb.ReadLogsResponse, error) {
	defer s.count(request)()
	if s.now() < s.away {
		return &apipb.ReadLogsResponse{Unreachable: true}, nil
	}
	pause(ctx, s.latency)
	wait := time.Duration(request.WaitMs) * time.Millisecond
	for _, cursor := range request.Cursors {
		if p, chunk := s.chunk(cursor); len(chunk.Stdout) > 0 {
			wait = 0
		} else if wait = min(wait, p.end-s.now()); p.tick > 0 {
			wait = min(wait, p.tick)
		}
	}
	pause(ctx, wait)
	reply := &apipb.ReadLogsResponse{}
	for _, cursor := range request.Cursors {
		_, chunk := s.chunk(cursor)
		reply.Chunks = append(reply.Chunks, chunk)
	}
	return reply, ctx.Err()
}

func (s *stage) count(request *apipb.ReadLogsRequest) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy[request.Node] || len(request.Cursors) == 0 || len(request.Cursors) > cursorsPerRead {
		s.t.Errorf("a call with %d cursors on %s, which has one in progress: %v", len(request.Cursors), request.Node, s.busy[request.Node])
	}
	s.busy[request.Node] = true
	s.calls, s.peak = s.calls+1, max(s.peak, len(s.busy))
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.busy, request.Node)
	}
}

func (s *stage) chunk(cursor *apipb.LogCursor) (play, *apipb.LogChunk) {
	index, err := strconv.Atoi(cursor.ContainerId)
	if err != nil {
		s.t.Error(err)
	}
	p := s.plays[index]
	written := []byte(p.text)
	if p.tick > 0 {
		written = append(written, slices.Repeat([]byte("."), int((min(s.now(), p.end)-p.start)/p.tick))...)
	}
	unread := written[cursor.StdoutOffset:]
	chunk := &apipb.LogChunk{Stdout: unread[:min(len(unread), cmp.Or(s.share, len(unread)))]}
	chunk.CaughtUp = len(chunk.Stdout) == len(unread)
	chunk.Complete = chunk.CaughtUp && s.now() >= p.end
	return p, chunk
}
