package stock

import (
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// A Runner is one JVM that runs Hadoop's tools in turn, each in a fraction of the time that a JVM takes to start.
type Runner struct {
	process        *Process
	calls, replies *os.File
}

// An Outcome is a tool's exit status, and its stdout and stderr together.
type Outcome struct {
	Status  int
	Printed string
}

// StartRunner starts one.
func (c *Cluster) StartRunner() *Runner {
	c.t.Helper()
	stdin, calls, err := os.Pipe()
	check(c.t, err)
	replies, stdout, err := os.Pipe()
	check(c.t, err)
	cmd := c.java("capstan.apps.Tools", nil)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	runner := &Runner{process: c.start("runner", cmd), calls: calls, replies: replies}
	check(c.t, stdin.Close())
	check(c.t, stdout.Close())
	return runner
}

// Run runs a class that implements Hadoop's Tool.
func (r *Runner) Run(class string, args []string) (outcome Outcome, err error) {
	if err := json.NewEncoder(r.calls).Encode(map[string]any{"tool": class, "args": args}); err != nil {
		return outcome, err
	}
	if err := r.replies.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return outcome, err
	}
	if err := json.NewDecoder(r.replies).Decode(&outcome); err != nil {
		return outcome, fmt.Errorf("%s %q has not answered: %w\n%s", class, args, err, tail(r.process.Stderr()))
	}
	return outcome, nil
}
