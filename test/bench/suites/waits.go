package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"capstan/cluster/dev"
	"capstan/test/bench/plan"
)

// The suite waits has no peer. It times what users wait for, through the interface that they call.

// A wait is one thing that a user does. It fails unless the answer has what it should.
type wait struct {
	name string
	do   func() error
}

func waitsSuite(ctx context.Context, s *session) error {
	for name, part := range map[string]func(context.Context) error{"agents": s.waitsOnAgents, "large": s.waitsOnALargeCluster} {
		if s.wants(name) {
			if err := part(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) time(rounds int, waits ...wait) error {
	for _, w := range waits {
		var times []time.Duration
		for range rounds {
			began := time.Now()
			if err := w.do(); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			times = append(times, time.Since(began))
			// So that no limit on a caller's rate is timed.
			time.Sleep(min(4*time.Since(began), time.Second))
		}
		if err := s.printAlone(w.name, "ms", milliseconds(times...)...); err != nil {
			return err
		}
	}
	return nil
}

func holds(answer []byte, count int, text string) error {
	if found := bytes.Count(answer, []byte(text)); found < count {
		return fmt.Errorf("the answer has %q %d times, not %d: %.300s", text, found, count, answer)
	}
	return nil
}

// command runs the binary, whose output must hold a text so many times.
func (c *servers) command(ctx context.Context, name string, count int, text string, args ...string) wait {
	return wait{name, func() error {
		cmd := exec.CommandContext(ctx, c.binary, args...)
		cmd.Env = append(os.Environ(), "CAPSTAN_SERVERS="+strings.Join(c.Servers(), ","), "CAPSTAN_CREDENTIALS="+c.CredentialsDir())
		output, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %.500s", err, output)
		}
		return holds(output, count, text)
	}}
}

func (s *session) waitsOnAgents(ctx context.Context) error {
	return s.withServers(ctx, plan.Small().Properties, dev.Shape{Agents: 3, AgentMemoryMB: 16 << 10, AgentVCores: 16}, func(c *servers) error {
		run := func(name string, count int, text string, args ...string) wait {
			return c.command(ctx, name, count, text, append([]string{"run", "--queue", plan.Small().Apps[0].Queue}, args...)...)
		}
		waits := []wait{run("run-5000", 5000, "done", "-n", "5000", "--", "echo", "done"), run("stream-1000000-lines", 1_000_000, "\n", "--", "seq", "1000000")}
		if s.hasTrace() {
			waits = append(waits, c.command(ctx, "sim-alibaba", 1, "8152", "sim", s.trace, "-o", "json"))
		}
		return cmp.Or(s.time(21, run("run-1", 1, "done", "--", "echo", "done")), s.time(s.rounds, waits...))
	})
}
