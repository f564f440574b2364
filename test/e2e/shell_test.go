package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience only keeps a broken test from hanging. No test depends on how long anything takes.
const patience = 90 * time.Second

// A shell is where a test types commands: a CAPSTAN_HOME, a working directory and further variables.
type shell struct {
	*testing.T
	home, dir string
	env       []string
}

func newShell(t *testing.T) shell { return shell{T: t, home: t.TempDir(), dir: t.TempDir()} }

// step runs a subtest against the same cluster, in a new directory. Later steps build on it, so a failure ends the test.
func (s shell) step(name string, test func(shell)) {
	if !s.Run(name, func(t *testing.T) { test(shell{T: t, home: s.home, dir: t.TempDir(), env: s.env}) }) {
		s.FailNow()
	}
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) write(name, text string) {
	s.Helper()
	s.check(os.WriteFile(s.path(name), []byte(text), 0o600))
}

// lines returns the sorted lines of a file, and none if it does not exist yet.
func (s shell) lines(name string) []string {
	text, _ := os.ReadFile(s.path(name))
	return sortedLines(string(text))
}

func sortedLines(text string) []string {
	return slices.Sorted(slices.Values(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })))
}

func (s shell) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("still waiting for %s", what)
		}
	}
}

func (s shell) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func equal[T comparable](s shell, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (s shell) equalLines(what string, got []string, want ...string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// A process is a command that has been started. The end of its test kills it.
type process struct {
	shell
	cmd            *exec.Cmd
	stdout, stderr buffer
	ended          chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

func (s shell) start(args ...string) *process {
	s.Helper()
	return s.launch(command(s.home, "capstan", args...))
}

func (s shell) launch(cmd *exec.Cmd) *process {
	s.Helper()
	s.check(dependOnSources())
	p := &process{shell: s, cmd: cmd, ended: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(cmd.Env, s.env...), &p.stderr
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	s.check(cmd.Start())
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // exits reads ProcessState.
	}()
	s.Cleanup(func() {
		_ = cmd.Process.Kill() // It has usually ended.
		<-p.ended
	})
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.Helper()
	p.check(p.cmd.Process.Signal(signal))
	return p
}

// exits waits for the process to end with a status, which is -1 for death by a signal.
func (p *process) exits(want int) *process {
	p.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.Fatalf("%q has not ended\nstdout: %.2000s\nstderr: %s", p.cmd.Args[1:], &p.stdout, &p.stderr)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.Fatalf("%q exited %d, want %d\nstdout: %.6000s\nstderr: %s", p.cmd.Args[1:], got, want, &p.stdout, &p.stderr)
	}
	return p
}

// says checks that stderr is one plain line with all the parts.
func (p *process) says(parts ...string) {
	p.Helper()
	message := p.stderr.String()
	if strings.Count(message, "\n") != 1 || strings.Contains(message, "rpc error") {
		p.Errorf("%q: want one plain line, got:\n%s", p.cmd.Args[1:], message)
	}
	p.contains(message, parts...)
}

// awaitNote waits until stderr has the first part, and checks that it has the others.
func (p *process) awaitNote(first string, others ...string) {
	p.Helper()
	p.eventually(first+" on stderr", func() bool { return strings.Contains(p.stderr.String(), first) })
	p.contains(p.stderr.String(), others...)
}

// ok runs a command that must succeed, and returns its stdout.
func (s shell) ok(args ...string) string {
	s.Helper()
	return s.start(args...).exits(0).stdout.String()
}

func (s shell) fails(status int, args ...string) *process {
	s.Helper()
	return s.start(args...).exits(status)
}

// report runs a command with -o json.
func report[T any](s shell, args ...string) (decoded T) {
	s.Helper()
	s.check(json.Unmarshal([]byte(s.ok(append(args, "-o", "json")...)), &decoded))
	return decoded
}
