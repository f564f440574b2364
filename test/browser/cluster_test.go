package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"capstan/cluster/dev"
)

// patience is far more than anything here should take. It ends a test that has hung.
const patience = time.Minute

var binary string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "capstan-browser"))
	binary = filepath.Join(dir, "capstan")
	build := exec.Command("go", "build", "-o", binary, "./cmd/capstan")
	build.Dir, build.Stderr = "../..", os.Stderr
	status := 1
	if build.Run() == nil {
		status = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// cluster is a dev cluster, driven by the CLI.
type cluster struct {
	*dev.Cluster
	t    *testing.T
	home string
}

func newCluster(t *testing.T, flags ...string) *cluster {
	c := &cluster{t: t, home: t.TempDir()}
	t.Cleanup(func() { c.run("dev", "down", "--purge") })
	c.run(append([]string{"dev", "up"}, flags...)...)
	c.Cluster = must(dev.Open(filepath.Join(c.home, "dev")))
	return c
}

func (c *cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = append(os.Environ(), "CAPSTAN_HOME="+c.home, "CAPSTAN_SERVERS=", "CAPSTAN_CREDENTIALS=", "CAPSTAN_TIMEOUT="+patience.String())
	return cmd
}

func (c *cluster) run(args ...string) string {
	c.t.Helper()
	var stderr bytes.Buffer
	cmd := c.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("capstan %q: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// field runs a command, and returns one field of its JSON as text.
func (c *cluster) field(name string, args ...string) string {
	c.t.Helper()
	var report map[string]any
	if err := json.Unmarshal([]byte(c.run(append(args, "-o", "json")...)), &report); err != nil {
		c.t.Fatal(err)
	}
	return fmt.Sprint(report[name])
}

// user issues credentials, and returns the flag that uses them.
func (c *cluster) user(name string, flags ...string) string {
	dir := filepath.Join(c.home, "user-"+name)
	c.run(append([]string{"pki", "issue", "user", name, "--ca", c.AuthorityDir(), "--out", dir}, flags...)...)
	return "--credentials=" + dir
}

func (c *cluster) submit(script string, flags ...string) (id string) {
	c.t.Helper()
	return c.run(slices.Concat([]string{"run", "--detach"}, flags, []string{"--", "sh", "-c", script})...)
}

func (c *cluster) process(name string) dev.Process {
	all := c.Status()
	return all[slices.IndexFunc(all, func(p dev.Process) bool { return p.Name == name })]
}

func (c *cluster) kill(name string) {
	c.t.Helper()
	p := c.process(name)
	if !p.Running || syscall.Kill(p.PID, syscall.SIGKILL) != nil {
		c.t.Fatalf("cannot kill %s", name)
	}
	eventually(c.t, name+" has gone", func() bool { return !c.process(name).Running })
}

func (c *cluster) leader() (name string) {
	eventually(c.t, "there is a leader", func() bool {
		name = c.field("leader", "raft", "status")
		return name != ""
	})
	return name
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
