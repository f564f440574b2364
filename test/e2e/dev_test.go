package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestDevUpWithABrokenFileStartsNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("broken.xml", "<configuration><property>")
	s.fails(1, "dev", "up", "--config", "broken.xml").says("broken.xml")
	left, err := os.ReadDir(s.home)
	s.check(err)
	equal(s, "files in the home", len(left), 0)
}

func TestDevUpRefusesFlagsThatContradictTheCluster(t *testing.T) {
	s := sharedCluster(t)
	s.fails(1, "dev", "up", "--agents", "4").says("--agents 2", "dev down --purge")
	s.ok("config", "init")
	s.fails(1, "dev", "up", "--config", ".").says("config apply")
	before := s.process("server-1")
	s.ok("dev", "up", "--agents", "2")
	equal(s, "server-1", s.process("server-1"), before)
}

func TestServersAnswerHealthChecks(t *testing.T) {
	s := sharedCluster(t)
	for _, server := range s.processes()[:3] {
		for _, path := range []string{"/livez", "/readyz"} {
			s.eventually(server.Name+path, func() bool {
				reply, err := http.Get(server.HTTP + path)
				s.check(err)
				s.check(reply.Body.Close())
				return reply.StatusCode == http.StatusOK
			})
		}
	}
}

func TestOneReplica(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.ok("config", "init", "--queues", "a=75,b=25")
	s.devUp("--replicas", "1", "--agents", "1", "--agent-memory", "4G", "--config", "capacity-scheduler.xml")

	s.step("the file seeds the queues", func(s shell) {
		equal(s, "root.a", s.queues()[1], queue{Path: "root.a", Leaf: true, GuaranteedMB: 3072})
		equal(s, "output", s.ok("run", "--queue", "b", "echo", "alone"), "alone\n")
		s.ok("raft", "verify")
		s.fails(1, "raft", "transfer").says("no healthy follower")
	})
	s.step("a job borrows, and the next one waits and says so", testWaiting)
	s.step("config apply", testConfigApply)
	s.step("a server whose port is taken says so", func(s shell) {
		s.kill("server-1")
		address := s.process("server-1").Address
		squatter, err := net.Listen("tcp", address)
		s.check(err)
		s.fails(1, "dev", "start", "server-1").says("server-1", address, "in use")
		s.check(squatter.Close())
		s.ok("dev", "start", "server-1")
		equal(s, "the applied configuration outlives the seed", s.queues()[1].Path, "root.default")
	})
	s.step("down stops suspended processes, and purge spares other files", func(s shell) {
		s.hold(1, "--detach")
		s.send(syscall.SIGSTOP, "server-1", "agent-1")
		s.downStopsAll()
		notes := filepath.Join(s.home, "dev", "notes")
		s.check(os.WriteFile(notes, nil, 0o600))
		s.ok("dev", "down", "--purge")
		left, err := filepath.Glob(filepath.Join(s.home, "dev", "*"))
		s.check(err)
		s.equalLines("files left", left, notes)
	})
}

func (s shell) downStopsAll() {
	s.Helper()
	before := s.processes()
	s.ok("dev", "down")
	equal(s, "tasks alive", s.heldAlive(), 0)
	for i, p := range s.processes() {
		equal(s, p.Name+" is running", p.Running, false)
		s.eventually(p.Name+" to be gone", func() bool { return !alive(before[i].PID) })
	}
}

func testWaiting(s shell) {
	_, id := s.hold(4, "--detach", "--queue", "b")
	equal(s, "used by b", s.queues()[2].UsedMB, 4096)
	waiting := s.start("run", "--queue", "a", "echo", "at last")
	waiting.awaitNote("is waiting")
	large := s.detach("--queue", "b", "-n", "500", "true")
	tasks := s.app(large).Tasks
	equal(s, "tasks in JSON", len(tasks), 500)
	equal(s, "the last task", tasks[499], task{State: "PENDING"})
	s.contains(s.ok("app", "status", large), "460 more")
	s.ok("app", "kill", large)
	s.release(id)
	waiting.exits(0).says("root.a", "root.b", "[cluster_full]")
	equal(s, "output", waiting.stdout.String(), "at last\n")
}

func testConfigApply(s shell) {
	before := s.ok("config", "show")
	s.write("broken.xml", strings.Replace(before, ">75<", ">lots<", 1))
	s.contains(s.fails(1, "config", "apply", "broken.xml").stderr.String(), "broken.xml:", "root.a.capacity")

	next := s.ok("config", "init", "--queues", "default=50,a=50", "-")
	const misspelt = `<property name="yarn.scheduler.capacity.root.a.maximum-capacty" value="60"/></configuration>`
	s.write("next.xml", strings.Replace(next, "</configuration>", misspelt, 1))
	_, id := s.hold(1, "--detach", "--queue", "b")
	s.fails(1, "config", "apply", "next.xml").says("root.b")
	equal(s, "the configuration after two refusals", s.ok("config", "show"), before)
	s.release(id)

	s.start("config", "apply", "next.xml").exits(0).says("warning", "next.xml:", "maximum-capacity")
	s.ok("run", "true")
	s.fails(1, "run", "--queue", "b", "true").says("unknown queue")

	live := s.ok("config", "show")
	s.write("live.xml", live)
	s.ok("config", "apply", "live.xml")
	equal(s, "the configuration after a round trip", s.ok("config", "show"), live)
}
