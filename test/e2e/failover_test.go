package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestThreeReplicas(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.devUp("--agents", "2")
	s.step("the leader's death disturbs no task", testLeaderKill)
	s.step("a paused leader is replaced, and comes back as a follower", testLeaderPause)
	s.step("the leadership can be handed over", testTransfer)
	s.step("a new agent adopts the tasks of a killed one", testAdoption)
	s.step("a stopped agent's task runs again elsewhere", testAgentStop)
	s.step("a drain moves a task, and a dead node is removed", testDrain)
	s.step("without a quorum", testNoQuorum)
	s.step("every process is killed and restarted", testRestart)
	s.step("down stops a dead agent's containers, without a quorum", func(s shell) {
		s.hold(12, "--detach")
		s.kill("agent-1", "server-1", "server-2")
		s.downStopsAll()
	})
}

func testLeaderKill(s shell) {
	run, id := s.hold(3)
	old := s.leader()
	s.kill(old)
	s.ok("run", "true")
	equal(s, "the dead server leads", s.leader() == old, false)
	equal(s, "tasks alive", s.heldAlive(), 3)
	s.contains(s.fails(1, "raft", "verify", "--timeout", "4s").stderr.String(), old)
	s.release(id)
	s.equalLines("output", sortedLines(run.exits(0).stdout.String()), "[0] after", "[0] before", "[1] after", "[1] before", "[2] after", "[2] before")
	s.ok("dev", "start", old)
	s.ok("raft", "verify")
}

func testLeaderPause(s shell) {
	_, id := s.hold(2, "--detach")
	old := s.leader()
	load := s.start("run", "-n", "100", "sh", "-c", "echo $CAPSTAN_TASK_INDEX")
	s.send(syscall.SIGSTOP, old)
	s.eventually("another leader", func() bool {
		return !slices.Contains([]string{"", old}, report[raftStatus](s, "raft", "status", "--timeout", "2s").Leader)
	})
	s.send(syscall.SIGCONT, old)
	equal(s, "tasks that ran", len(sortedLines(load.exits(0).stdout.String())), 100)
	equal(s, "tasks alive", s.heldAlive(), 2)
	s.release(id)
	s.ok("raft", "verify")
}

func testTransfer(s shell) {
	old := s.leader()
	next := report[raftStatus](s, "raft", "transfer").Leader
	equal(s, "another server leads", next != old && next != "", true)
	equal(s, "leader", report[raftStatus](s, "raft", "transfer", old).Leader, old)
	s.ok("run", "true")
}

func testAdoption(s shell) {
	run, id := s.hold(2)
	host := s.app(id).Tasks[0].Node
	s.kill(host)
	s.eventually(host+" to be skipped", func() bool {
		return slices.ContainsFunc(s.nodes(), func(n node) bool { return n.Name == host && !n.Schedulable })
	})
	equal(s, "a new task avoids the dead agent", s.ok("run", "printenv", "CAPSTAN_NODE") != host+"\n", true)
	equal(s, "tasks alive", s.heldAlive(), 2)
	s.ok("dev", "start", host)
	s.release(id)
	s.equalLines("output", sortedLines(run.exits(0).stdout.String()), "[0] after", "[0] before", "[1] after", "[1] before")
}

func testAgentStop(s shell) {
	_, id := s.hold(1, "--detach")
	host := s.app(id).Tasks[0].Node
	s.send(syscall.SIGTERM, host)
	s.awaitHeld(2)
	s.write("released", "")
	s.ok("app", "wait", id)
	task := s.app(id).Tasks[0]
	equal(s, "tries", task.Tries, 2)
	equal(s, "it moved", task.Node != host, true)
	s.eventually(host+" to stop", func() bool { return !s.process(host).Running })
	s.ok("dev", "up")
}

func testDrain(s shell) {
	_, id := s.hold(1, "--detach")
	host := s.app(id).Tasks[0].Node
	s.contains(s.ok("node", "drain", host, "--detach"), "no: draining")
	s.ok("raft", "transfer")
	equal(s, "a new task avoids the node", s.ok("run", "printenv", "CAPSTAN_NODE") != host+"\n", true)
	equal(s, "tasks alive", s.heldAlive(), 1)
	s.contains(s.ok("node", "drain", host, "--now"), "no: drained")
	s.awaitHeld(2)
	s.write("released", "")
	s.ok("app", "wait", id)
	equal(s, "undrained", report[node](s, "node", "undrain", host).Schedulable, true)

	s.fails(1, "node", "remove", host).says("stop the agent")
	s.kill(host)
	s.eventually(host+" to be skipped", func() bool {
		return slices.ContainsFunc(s.nodes(), func(n node) bool { return n.Name == host && !n.Schedulable })
	})
	removal := report[map[string]any](s, "node", "remove", host)
	equal(s, "the node's name", removal["name"], any(host))
	equal(s, "removed", removal["removed"], any(true))
	equal(s, "nodes", len(s.nodes()), 1)
	s.ok("app", "status", id)
	s.ok("dev", "up")
}

func testNoQuorum(s shell) {
	run, id := s.hold(1, "--timeout", "2s")
	s.kill("server-1", "server-2")
	s.eventually("the last server to know of no leader", func() bool { return report[raftStatus](s, "raft", "status").Leader == "" })
	s.contains(s.ok("raft", "status"), "no quorum", "unreachable")
	s.fails(3, "run", "--timeout", "2s", "touch", "refused").says("no quorum", "app list")

	// The cluster cannot answer, so this is still submitting when the first run has given up.
	interrupted := s.start("run", "--timeout", "2m", "--name", "interrupted", "sleep", "600")
	run.exits(3).says("no quorum", "goes on", id)
	interrupted.signal(syscall.SIGINT)
	interrupted.awaitNote("interrupted")

	equal(s, "tasks alive", s.heldAlive(), 1)
	s.ok("dev", "start", "server-1")
	s.contains(interrupted.exits(1).stderr.String(), "KILLED")
	s.release(id)
	equal(s, "the refused job was submitted", slices.ContainsFunc(s.apps(), func(a app) bool { return a.Name == "touch" }), false)
	s.ok("dev", "up")
}

func testRestart(s shell) {
	_, id := s.hold(2, "--detach")
	apps, before := fmt.Sprint(s.apps()), s.processes()
	for _, p := range before {
		s.kill(p.Name)
	}
	s.fails(3, "app", "list", "--timeout", "200ms").says("no server answers")
	s.ok("dev", "start", "server-3")
	s.ok("dev", "up")
	for i, p := range s.processes() {
		equal(s, "the address of "+p.Name, p.Address, before[i].Address)
	}
	equal(s, "apps", fmt.Sprint(s.apps()), apps)
	s.release(id)
	equal(s, "output", s.ok("app", "logs", id, "--task", "0"), "before\nafter\n")
	s.ok("raft", "verify")
}

func TestFiveReplicasSurviveTwoDeaths(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.devUp("--replicas", "5", "--agents", "1")
	_, id := s.hold(2, "--detach")
	for range 2 {
		s.kill(s.leader())
		s.ok("run", "true")
	}
	s.release(id)
	s.ok("dev", "up")
	s.ok("raft", "verify")
	equal(s, "replicas", len(report[raftStatus](s, "raft", "status").Replicas), 5)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	demo := s.with("TMPDIR=" + s.dir).launch(command(s.home, "demo", filepath.Join(binaries, "capstan")))
	s.contains(demo.exits(0).stdout.String(), "Failover took", "all 120 tasks ran exactly once", "All replicas agree")
	left, err := os.ReadDir(s.dir)
	s.check(err)
	equal(s, "files left behind", len(left), 0)
}
