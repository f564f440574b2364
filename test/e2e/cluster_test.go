package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// These types hold the JSON fields that the tests read.
type (
	devProcess struct {
		Name, Kind, Address, HTTP, Log string
		DataDir                        string `json:"data_dir"`
		PID                            int
		Running                        bool
	}
	devStatus struct {
		Processes []devProcess
		CA        string
	}
	raftStatus struct {
		Leader            string
		ToleratedFailures int `json:"tolerated_failures"`
		Replicas          []struct {
			Name, Role string
			Healthy    bool
		}
	}
	app struct {
		ID, Name, User, Queue, State            string
		Containers, Priority, Preempted, Warned int
		SubmittedMs                             int64 `json:"submitted_ms"`
		DeadlineMs                              int64 `json:"deadline_ms"`
		Tasks                                   []task
	}
	task struct {
		State, Node string
		Tries       int
		ExitStatus  *int `json:"exit_status"`
	}
	node struct {
		Name, State, Label, Rack string
		Schedulable, Overridden  bool
		Containers               int
	}
	queue struct {
		Path         string
		Leaf         bool
		GuaranteedMB int `json:"guaranteed_mb"`
		UsedMB       int `json:"used_mb"`
	}
	explanation struct {
		Reason, Message string
		Never           bool
	}
)

func sharedCluster(t *testing.T) shell {
	t.Parallel()
	return shell{T: t, home: sharedHome, dir: t.TempDir()}
}

// devUp starts a cluster for the rest of the test.
func (s shell) devUp(flags ...string) {
	s.Helper()
	s.Cleanup(func() {
		if s.Failed() {
			s.showLogs()
		}
		s.ok("dev", "down", "--purge")
	})
	s.ok(append([]string{"dev", "up"}, flags...)...)
}

func (s shell) showLogs() {
	for _, p := range s.processes() {
		log, _ := os.ReadFile(p.Log) // This only adds detail to a failure.
		s.Logf("%s:\n%s", p.Name, log[max(len(log)-4000, 0):])
	}
}

func (s shell) processes() []devProcess { return report[devStatus](s, "dev", "status").Processes }

func (s shell) process(name string) devProcess {
	s.Helper()
	processes := s.processes()
	i := slices.IndexFunc(processes, func(p devProcess) bool { return p.Name == name })
	if i < 0 {
		s.Fatalf("dev status lists no %s", name)
	}
	return processes[i]
}

// send signals the named processes of the dev cluster.
func (s shell) send(signal syscall.Signal, names ...string) {
	s.Helper()
	for _, name := range names {
		p := s.process(name)
		if !p.Running || p.PID <= 0 {
			s.Fatalf("%s is not running", name)
		}
		s.check(syscall.Kill(p.PID, signal))
	}
}

func (s shell) kill(names ...string) {
	s.Helper()
	s.send(syscall.SIGKILL, names...)
	for _, name := range names {
		s.eventually(name+" to be shown as dead", func() bool { return !s.process(name).Running })
	}
}

func (s shell) leader() (name string) {
	s.Helper()
	s.eventually("a leader", func() bool {
		name = report[raftStatus](s, "raft", "status").Leader
		return name != ""
	})
	return name
}

func (s shell) app(id string) app { return report[app](s, "app", "status", id) }

func (s shell) apps() []app { return report[struct{ Apps []app }](s, "app", "list", "--all").Apps }

// ownApps returns the apps that are named after the test, as those of hold are.
func (s shell) ownApps() []app {
	return slices.DeleteFunc(s.apps(), func(a app) bool { return a.Name != s.dir })
}

func (s shell) awaitContainers(id string, count int) {
	s.Helper()
	s.eventually(fmt.Sprint(id, " to have ", count, " containers"), func() bool { return s.app(id).Containers == count })
}

// sleeper submits a job that runs until it is killed, which the end of the test does.
func (s shell) sleeper(flags ...string) (id string) {
	s.Helper()
	id = s.detach(append(flags, "sleep", "600")...)
	s.Cleanup(func() { s.end(id) })
	return id
}

// end kills an app, and waits until its room is free.
func (s shell) end(id string) {
	s.Helper()
	s.ok("app", "kill", id)
	s.awaitContainers(id, 0)
}

// writeConfig takes a KEY=VALUE on each line, and a later one wins. A key that does not start with "yarn." is the scheduler's.
func (s shell) writeConfig(name, settings string) {
	s.Helper()
	xml := "<configuration>\n"
	for _, line := range strings.Split(settings, "\n") {
		key, value, found := strings.Cut(strings.TrimLeft(line, "\t"), "=")
		if !strings.HasPrefix(key, "yarn.") {
			key = "yarn.scheduler.capacity." + key
		}
		if found {
			xml += fmt.Sprintf("<property name=%q value=%q/>\n", key, value)
		}
	}
	s.write(name, xml+"</configuration>\n")
}

func (s shell) configure(settings string) {
	s.Helper()
	s.writeConfig("applied.xml", settings)
	s.ok("config", "apply", "applied.xml")
}

func (s shell) nodes() []node { return report[struct{ Nodes []node }](s, "node", "list").Nodes }

func (s shell) queues(flags ...string) []queue {
	return report[struct{ Queues []queue }](s, append([]string{"queue", "list"}, flags...)...).Queues
}

func (s shell) detach(args ...string) string {
	s.Helper()
	return strings.TrimSuffix(s.ok(append([]string{"run", "--detach"}, args...)...), "\n")
}

// heldScript records its start, and runs until release or the end of the test, which removes its directory.
const heldScript = `echo $$ >> pids; echo $CAPSTAN_TASK_INDEX >> started; echo before
while [ ! -e released ] && [ -e started ]; do sleep 0.1; done; echo after`

// hold starts `run` with tasks that wait for release, and returns once all are running.
func (s shell) hold(tasks int, flags ...string) (run *process, id string) {
	s.Helper()
	run = s.start(s.heldJob(tasks, flags...)...)
	return run, s.awaitHeld(tasks)
}

func (s shell) heldJob(tasks int, flags ...string) []string {
	return slices.Concat([]string{"run", "--name", s.dir, "-n", fmt.Sprint(tasks)}, flags, []string{"sh", "-c", heldScript})
}

func (s shell) awaitHeld(tasks int) (id string) {
	s.Helper()
	s.eventually("the tasks to start", func() bool { return len(s.lines("started")) >= tasks })
	return s.ownApps()[0].ID
}

// release lets held tasks end, and checks that each ran once, by its own record and by the cluster's.
func (s shell) release(id string) {
	s.Helper()
	s.write("released", "")
	s.ok("app", "wait", id)
	var indexes []string
	for i, task := range s.app(id).Tasks {
		indexes = append(indexes, fmt.Sprint(i))
		equal(s, "tries", task.Tries, 1)
	}
	s.equalLines("starts", s.lines("started"), slices.Sorted(slices.Values(indexes))...)
}

// heldAlive counts the held tasks whose processes exist and are not zombies.
func (s shell) heldAlive() (count int) {
	for _, pid := range s.lines("pids") {
		if alive(pid) {
			count++
		}
	}
	return count
}

func alive(pid any) bool {
	stat, err := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
