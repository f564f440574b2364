package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"capstan/cluster/dev"
)

// TestProductionPath sets a cluster up by hand. As root, its agent switches users; otherwise it needs --same-user.
func TestProductionPath(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	// Tasks of another user must be able to reach their directories.
	s.check(os.Chmod(filepath.Dir(s.dir), 0o711))
	s.ok("pki", "init")
	s.fails(1, "pki", "init").says("already exists")
	for _, holder := range []string{"server s1 --hosts s1.example.com", "agent n1", "admin root", "user nobody --groups eng,ops --validity 30d", "user stranger"} {
		s.ok(append([]string{"pki", "issue"}, strings.Fields(holder)...)...)
	}
	s.fails(1, "pki", "issue", "admin", "eve", "--out", "user-nobody").says("user nobody", "--out")
	addresses, err := dev.FreeAddresses(5)
	s.check(err)
	api, spare := addresses[0], addresses[3:]
	serverArgs := []string{"server", "--credentials", "server-s1", "--data-dir", "s1", "--listen", api, "--gossip-listen", addresses[1]}
	agentArgs := []string{"agent", "--credentials", "agent-n1", "--data-dir", "n1", "--servers", api, "--gossip-listen", addresses[2],
		"--memory", "4G", "--vcores", "4", "--gpus", "1", "--resource", "fpga=2", "--rack", "/r1"}
	if os.Geteuid() != 0 {
		s.fails(1, agentArgs...).says("--same-user")
		agentArgs = append(agentArgs, "--same-user")
	}
	s.write("broken.xml", "<configuration>")
	s.fails(1, append(serverArgs, "--config", "broken.xml")...).says("broken.xml")
	agent := s.start(agentArgs...)
	agent.awaitNote("cannot attach", "no server answers at "+api)
	server := s.start(serverArgs...)

	s.ok("cluster", "use", "--servers", api, "--credentials", "user-nobody")
	s.contains(s.ok("cluster", "show"), api, "nobody", "eng,ops")
	s.fails(1, "dev", "up").says("cluster.json", "CAPSTAN_HOME")
	s.eventually("the node", func() bool {
		return slices.Contains(s.nodes(), node{Name: "n1", State: "RUNNING", Rack: "/r1", Schedulable: true})
	})
	s.ok("run", "--gpus", "1", "--resource", "fpga=2", "true")
	checkTaskUsers(s)
	checkRoles(s)

	s.fails(1, append(serverArgs, "--listen", spare[0], "--gossip-listen", spare[1])...).says("s1", "in use")
	s.fails(1, append(serverArgs, "--data-dir", "s2")...).says(api, "in use")
	s.fails(1, append(agentArgs, "--gossip-listen", spare[0])...).says("n1", "in use")
	s.fails(1, append(agentArgs, "--data-dir", "n2")...).says(addresses[2], "in use")
	s.fails(1, append(agentArgs, "--name", "n2")...).says("n1", "n2")
	s.fails(1, append(agentArgs, "--credentials", "user-nobody")...).says("role user")
	s.fails(1, append(serverArgs, "--credentials", "agent-n1")...).says("role agent")

	s.ok("pki", "issue", "agent", "n3", "--ca", "other-ca")
	outsider := s.fails(1, append(agentArgs, "--credentials", "agent-n3", "--data-dir", "n3", "--gossip-listen", spare[0])...)
	s.contains(outsider.stderr.String(), "refused", "this cluster's CA")

	// Once the cluster exists, the local file no longer matters.
	server.signal(syscall.SIGTERM).exits(0)
	server = s.start(append(serverArgs, "--config", "broken.xml")...)
	s.ok("run", "true")
	agent.signal(syscall.SIGINT).exits(0)
	equal(s, "the node's state", s.nodes()[0].State, "SHUTDOWN")
	s.contains(server.signal(syscall.SIGINT).exits(0).stderr.String(), "broken.xml")
}

func (s shell) as(holder string) shell { return s.with("CAPSTAN_CREDENTIALS=" + holder) }

func checkTaskUsers(s shell) {
	equal(s, "the files in a task's own directory", s.ok("run", "ls", "-A"), "")
	equal(s, "PATH", s.ok("run", "printenv", "PATH"), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n")
	if os.Geteuid() != 0 {
		equal(s, "the task's uid", s.ok("run", "id", "-u"), fmt.Sprintln(os.Geteuid()))
		return
	}
	equal(s, "the task's user", s.ok("run", "id", "-un"), "nobody\n")
	s.fails(1, "run", "test", "-r", s.path("agent-n1/key.pem")).says("status 1")
	s.as("admin-root").fails(1, "run", "true").says("never run as root")
	s.as("user-stranger").fails(1, "run", "true").says("stranger", "no such user")
}

func checkRoles(s shell) {
	id := s.detach("sleep", "60")
	stranger := s.as("user-stranger")
	equal(s, "the user, as another sees it", stranger.app(id).User, "nobody")
	stranger.fails(1, "app", "kill", id).says("belongs to nobody")
	stranger.fails(1, "app", "logs", id).says("belongs to nobody")
	s.as("admin-root").ok("app", "kill", id)

	s.ok("config", "init")
	s.fails(1, "config", "apply", ".").says("admin")
	s.fails(1, "config", "diff", ".").says("admin")
	s.fails(1, "node", "update", "n1", "--reset").says("admin")
	s.fails(1, "node", "drain", "n1").says("admin")
	s.fails(1, "node", "remove", "n1").says("admin")
	s.fails(1, "raft", "log").says("admin")
	s.fails(1, "raft", "verify").says("admin")
	s.as("admin-root").ok("config", "apply", ".")
	s.as("agent-n1").fails(1, "run", "true").says("role agent")

	s.ok("pki", "init", "--ca", "other-ca")
	s.ok("pki", "issue", "admin", "outsider", "--ca", "other-ca")
	s.as("admin-outsider").fails(1, "node", "list").says("TLS", "CA")
}
