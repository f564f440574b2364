package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"capstan/cluster/dev"
)

// TestChangingTheReplicas follows the procedures of docs/servers.md.
func TestChangingTheReplicas(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	addresses, err := dev.FreeAddresses(6)
	s.check(err)
	s.ok("pki", "init")
	s.ok("pki", "issue", "admin", "root")
	serve := func(i int, flags ...string) *process {
		name := fmt.Sprint("s", i)
		return s.start(append([]string{"server", "--credentials", "server-" + name, "--data-dir", name, "--listen", addresses[i], "--gossip-listen", addresses[3+i]}, flags...)...)
	}
	for i := range 3 {
		s.ok("pki", "issue", "server", fmt.Sprint("s", i))
	}
	first := serve(0)
	s.ok("cluster", "use", "--servers", addresses[0]+","+addresses[1], "--credentials", "admin-root")
	id := s.detach("--env", "TOKEN=secret", "echo", "secret")

	second, third := serve(1, "--join"), serve(2, "--join")
	second.awaitNote("waiting to be added")
	type change struct {
		Name, Address  string
		Voter, Removed bool
	}
	equal(s, "added", report[change](s, "raft", "add", "s1", addresses[1]), change{Name: "s1", Address: addresses[1], Voter: true})
	s.ok("raft", "add", "s2", addresses[2])
	s.eventually("three healthy voters", func() bool { return report[raftStatus](s, "raft", "status").ToleratedFailures == 1 })
	s.fails(1, "raft", "remove", "s9").says("no replica named")
	s.fails(2, "raft", "add", "s9", "nowhere").says("nowhere")

	third.signal(syscall.SIGTERM).exits(0)
	s.check(os.RemoveAll(s.path("s2")))
	third = serve(2, "--join")
	equal(s, "replaced", report[change](s, "raft", "replace", "s2"), change{Name: "s2", Address: addresses[2], Voter: true})
	s.ok("raft", "verify")

	equal(s, "removed", report[change](s, "raft", "remove", "s0"), change{Name: "s0", Removed: true})
	s.contains(first.exits(1).stderr.String(), "has been removed")
	for _, log := range []string{s.ok("raft", "log", "--from", "1", "--count", "999"), s.ok("raft", "log", "--count", "999", "--data-dir", "s0")} {
		s.contains(log, "TOKEN=(hidden)", `"echo"`, "Nonvoter s2/")
		equal(s, "a secret shows", strings.Contains(log, "secret"), false)
	}
	s.fails(1, "raft", "log", "--data-dir", "s1").says("in use")
	s.fails(1, "raft", "log", "--data-dir", "ca").says("raft.db")
	equal(s, "the app", s.app(id).ID, id)
	equal(s, "replicas", len(report[raftStatus](s, "raft", "status").Replicas), 2)
	third.signal(syscall.SIGTERM).exits(0)
	second.signal(syscall.SIGTERM).exits(0)
}
