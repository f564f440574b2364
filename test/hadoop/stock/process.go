package stock

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience only keeps a broken test from hanging. No test depends on how long anything takes.
const patience = 3 * time.Minute

// Eventually waits until something holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// A Process is a program that has been started. The end of its test stops it.
type Process struct {
	t      testing.TB
	name   string
	cmd    *exec.Cmd
	folder string
	ended  chan struct{}
}

// start runs a command in a new folder, which also takes its output.
func (c *Cluster) start(name string, cmd *exec.Cmd) *Process {
	c.t.Helper()
	folder, err := os.MkdirTemp(c.Dir, strings.ReplaceAll(name, " ", "-")+"-")
	check(c.t, err)
	p := &Process{t: c.t, name: name, cmd: cmd, folder: folder, ended: make(chan struct{})}
	stdout, err := os.Create(filepath.Join(folder, "stdout"))
	check(c.t, err)
	stderr, err := os.Create(filepath.Join(folder, "stderr"))
	check(c.t, err)
	cmd.Dir, cmd.Env, cmd.Stderr = folder, append(c.environment(), cmd.Env...), stderr
	if cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	check(c.t, cmd.Start())
	check(c.t, stdout.Close())
	check(c.t, stderr.Close())
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // Wait reads ProcessState.
	}()
	c.t.Cleanup(p.Stop)
	return p
}

// Stop asks the process to end, which makes a NodeManager end its containers, and soon insists: it would idle for 10 s more.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It has often ended.
	insist := time.AfterFunc(4*time.Second, func() { _ = p.cmd.Process.Kill() })
	defer insist.Stop()
	<-p.ended
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("%s has not ended\n%s", p.name, p.lastWords())
	}
	return p.cmd.ProcessState.ExitCode()
}

// OK waits for the process to succeed, and returns its stdout.
func (p *Process) OK() string {
	p.t.Helper()
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("%s exited %d\n%s", p.name, status, p.lastWords())
	}
	return p.Stdout()
}

// Await waits until something holds, which the process must live to see.
func (p *Process) Await(what string, holds func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		p.t.Helper()
		running, held := p.Running(), holds()
		if !running && !held {
			p.t.Fatalf("%s ended before %s\n%s", p.name, what, p.lastWords())
		}
		return held
	})
}

// AwaitLog waits until stderr has a text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	p.Await(p.name+" logged "+text, func() bool { return strings.Contains(p.Stderr(), text) })
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.read("stdout") }

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.read("stderr") }

func (p *Process) read(file string) string {
	text, err := os.ReadFile(filepath.Join(p.folder, file))
	check(p.t, err)
	return string(text)
}

func (p *Process) lastWords() string {
	return "stdout: " + tail(p.Stdout()) + "\nstderr: " + tail(p.Stderr())
}

func tail(text string) string { return text[max(len(text)-5000, 0):] }
