package peer

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

// patience keeps a peer that will never be ready from hanging a benchmark.
const patience = 3 * time.Minute

// A process is a server that runs until it is killed.
type process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// start appends the command's stderr to a log, and its stdout unless that is taken.
func start(cmd *exec.Cmd, log string) (*process, error) {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // Only the child writes to it.
	if cmd.Stderr = file; cmd.Stdout == nil {
		cmd.Stdout = file
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // It is meant to be killed.
	}()
	return p, nil
}

// kill sends SIGKILL, and does not wait, since a large process takes a while to be torn down.
func (p *process) kill() error { return p.cmd.Process.Kill() }

// stopAll kills those that have been started, and waits until they are gone.
func stopAll(processes ...*process) {
	for _, p := range processes {
		if p != nil {
			_ = p.kill() // It may have ended.
			<-p.ended
		}
	}
}

// await waits until something holds, which the process must live to see.
func (p *process) await(ctx context.Context, what string, holds func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !holds(ctx) {
		select {
		case <-p.ended:
			return fmt.Errorf("a process ended before %s: %s", what, p.lastWords())
		case <-ctx.Done():
			return fmt.Errorf("%w before %s: %s", ctx.Err(), what, p.lastWords())
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func (p *process) lastWords() string {
	text, _ := os.ReadFile(p.log) // This only adds detail to a failure.
	return fmt.Sprintf("%s ends with\n%s", p.log, text[max(len(text)-3000, 0):])
}
