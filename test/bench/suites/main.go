// Command suites times Capstan and its peers in turn, and prints a line of JSON for each case. test/bench/run builds and starts it.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
)

var suites = map[string]func(context.Context, *session) error{
	"engine": engineSuite, "replicated": replicatedSuite, "wire": wireSuite, "latency": latencySuite, "failover": failoverSuite, "scale": scaleSuite,
	"allocations": allocationsSuite, "growth": growthSuite, "waits": waitsSuite,
}

// session is one run of one suite.
type session struct {
	suite string
	// quick makes each case brief, and alone leaves the peers out.
	quick, alone bool
	rounds       int
	cases        []string
	trace        string
	// dir takes every file, and is removed at the end.
	dir string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	// The drivers share the cores with what they time.
	debug.SetGCPercent(400)
	s := &session{}
	pflag.BoolVar(&s.quick, "quick", false, "run every case once, and briefly")
	pflag.BoolVar(&s.alone, "alone", false, "time only Capstan, as when profiling it")
	pflag.IntVar(&s.rounds, "rounds", 3, "how often each side is timed; the median counts")
	pflag.StringSliceVar(&s.cases, "case", nil, "run only these cases")
	pflag.StringVar(&s.trace, "trace", "../shared/traces/alibaba", "the `folder` of Alibaba's trace, which is not part of the project")
	pflag.Parse()
	if s.suite = pflag.Arg(0); suites[s.suite] == nil || pflag.NArg() != 1 || s.rounds < 1 {
		return fmt.Errorf("usage: test/bench/run SUITE [--quick], where SUITE is one of %v", slices.Sorted(maps.Keys(suites)))
	}
	if s.quick && !pflag.CommandLine.Changed("rounds") {
		s.rounds = 1
	}
	if s.dir, err = os.MkdirTemp("", "capstan-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.dir)) }()
	return suites[s.suite](ctx, s)
}

func (s *session) wants(name string) bool { return len(s.cases) == 0 || slices.Contains(s.cases, name) }

// either chooses by whether the run is quick.
func either[T any](s *session, quick, full T) T {
	if s.quick {
		return quick
	}
	return full
}

func (s *session) newDir() (string, error) { return os.MkdirTemp(s.dir, "") }

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
