package link

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cluster/link/linktest"
	"capstan/proto/apipb"
)

// brokenConn fails every stream with err, or without one never opens it.
type brokenConn struct {
	grpc.ClientConnInterface
	err error
}

func (c brokenConn) NewStream(ctx context.Context, _ *grpc.StreamDesc, _ string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	if c.err != nil {
		return nil, c.err
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

type warnings struct {
	mu    sync.Mutex
	lines []string
}

func (w *warnings) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, string(line))
	return len(line), nil
}

func (w *warnings) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, Output: w})
}

func (w *warnings) take() (lines []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	lines, w.lines = w.lines, nil
	return lines
}

func TestOutageIsExplainedAtGrowingIntervals(t *testing.T) {
	for want, conn := range map[string]brokenConn{
		`reason="nobody answers"`:  {},
		`last_failure="not today"`: {err: status.Error(codes.Unavailable, "not today")},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log warnings
			l := New(Options{Conn: conn, Logger: log.logger(), Diagnose: func() string { return "nobody answers" }})
			ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
			defer cancel()
			if err := l.Run(ctx); err != nil {
				t.Fatal(err)
			}
			// After 3, 9, 21, 45, 93, 153 and 213 s.
			if lines := log.take(); len(lines) != 7 || !strings.Contains(lines[0], "for=3s") || !strings.Contains(lines[6], want) {
				t.Errorf("want 7 warnings with %s, got %q", want, lines)
			}
		})
	}
}

func TestCredentialsThatHaveWorkedAreTriedAgain(t *testing.T) {
	var log warnings
	f := newFixture(t, 1, func(o *Options) { o.Logger = log.logger() })
	f.firstComplaint = time.Millisecond
	s := f.attach()
	s.Send(&apipb.Orders{Index: 1, Acknowledged: 1})
	s.Send(&apipb.Orders{Index: 2, Specs: specOf("ana"), Launches: launches(0, 1)})
	f.expectCalls("launch 1 on 0 as ana")
	log.take()
	s.Send(&apipb.Orders{HeartbeatMs: 1})
	for range 100 {
		s.Report()
	}
	if lines := log.take(); len(lines) > 0 {
		t.Errorf("an attached link warned: %q", lines)
	}
	for !strings.Contains(strings.Join(log.take(), ""), "expired") {
		s.End(status.Error(codes.Unauthenticated, "expired"))
		s = linktest.Await(t, "another try", f.leader.Streams())
	}
}
