//go:build hosts && linux

package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"capstan/scheduler/config"
	"capstan/test/hosts/lan"
)

// patience only keeps a broken test from hanging.
const patience = 90 * time.Second

// A cluster is set up as the manual says, with everything in one directory that all hosts share.
type cluster struct {
	*testing.T
	dir             string
	hub             host
	servers, agents []host
}

func startCluster(t *testing.T) *cluster {
	network := lan.New(t)
	c := &cluster{T: t, dir: t.TempDir(), hub: network.Hub}
	if printed, err := exec.Command("go", "build", "-o", c.dir, "capstan/cmd/capstan").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	seed := config.Default()
	seed["capstan.dead-node.expiry-interval-ms"] = "10000"
	c.check(os.WriteFile(c.path("seed.xml"), seed.XML(), 0o600))
	c.ok("pki", "init")
	c.ok("pki", "issue", "admin", "ana")

	var addresses, peers []string
	for i := range 3 {
		server := network.AddHost(fmt.Sprint("s", i+1))
		c.servers, c.agents = append(c.servers, server), append(c.agents, network.AddHost(fmt.Sprint("n", i+1)))
		addresses, peers = append(addresses, server.Address+":7400"), append(peers, server.Name+"="+server.Address+":7400")
	}
	for _, h := range c.servers {
		c.serve(h, "server", "--peers", strings.Join(peers, ","), "--config", "seed.xml")
	}
	for _, h := range c.agents {
		c.serve(h, "agent", "--servers", strings.Join(addresses, ","), "--same-user", "--memory", "4G", "--vcores", "8")
	}
	c.ok("cluster", "use", "--servers", strings.Join(addresses, ","), "--credentials", "admin-ana")
	c.awaitWhole()
	return c
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) capstan(on host, args ...string) *exec.Cmd {
	cmd := on.Command(append([]string{c.path("capstan")}, args...)...)
	cmd.Dir, cmd.Env = c.dir, []string{"CAPSTAN_HOME=" + c.path("home"), "PATH=" + os.Getenv("PATH")}
	return cmd
}

// serve runs a daemon for the rest of the test.
func (c *cluster) serve(h host, role string, flags ...string) {
	c.ok("pki", "issue", role, h.Name)
	cmd := c.capstan(h, append([]string{role, "--credentials", role + "-" + h.Name, "--data-dir", h.Name}, flags...)...)
	var log bytes.Buffer
	cmd.Stderr = &log
	c.check(cmd.Start())
	c.Cleanup(func() {
		if lan.End(cmd); c.Failed() {
			c.Logf("%s:\n%s", h.Name, log.Bytes()[max(log.Len()-6000, 0):])
		}
	})
}

// try runs a command of the client, and returns its output.
func (c *cluster) try(args ...string) (string, error) {
	cmd := c.capstan(c.hub, args...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%q: %w: %s", args, err, &complaints)
	}
	return strings.TrimSpace(string(printed)), err
}

func (c *cluster) ok(args ...string) string {
	c.Helper()
	printed, err := c.try(args...)
	c.check(err)
	return printed
}

// report holds the fields that the test reads, of any command's JSON.
type report struct {
	Leader            string
	ToleratedFailures int `json:"tolerated_failures"`
	Apps              []struct{ ID, Name, State string }
	Nodes             []node
}

type node struct {
	Name, State string
	Schedulable bool
}

func (c *cluster) report(args ...string) (decoded report) {
	c.Helper()
	c.check(json.Unmarshal([]byte(c.ok(append(args, "-o", "json")...)), &decoded))
	return decoded
}

func (c *cluster) eventually(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("still waiting for %s", what)
		}
	}
}

func (c *cluster) awaitNode(want node) {
	c.Helper()
	c.eventually(fmt.Sprintf("%+v", want), func() bool { return slices.Contains(c.report("node", "list").Nodes, want) })
}

// awaitWhole waits until every host takes part, and the replicas agree.
func (c *cluster) awaitWhole() {
	c.Helper()
	c.eventually("three healthy replicas", func() bool { return c.report("raft", "status").ToleratedFailures == 1 })
	for _, h := range c.agents {
		c.awaitNode(node{Name: h.Name, State: "RUNNING", Schedulable: true})
	}
	c.ok("raft", "verify", "--timeout", patience.String())
}

// split returns the host of a name, and all the others.
func (c *cluster) split(name string) (h host, others []host) {
	all := slices.Concat(c.servers, c.agents)
	at := slices.IndexFunc(all, func(h host) bool { return h.Name == name })
	h = all[at]
	return h, slices.Delete(all, at, at+1)
}

func (c *cluster) leader() (name string) {
	c.Helper()
	c.eventually("a leader", func() bool {
		name = c.report("raft", "status").Leader
		return name != ""
	})
	return name
}
