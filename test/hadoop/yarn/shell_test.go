//go:build hadoop

package yarn

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"capstan/test/hadoop/stock"
)

// A shell is where a test types Hadoop's commands.
type shell struct {
	*testing.T
	*stock.Cluster
	runner *stock.Runner
	nodes  []stock.NodeManager
}

// step runs a subtest against the same cluster. Later steps build on it, so they are left out if it cannot go on.
func (s shell) step(name string, test func(shell)) {
	wentOn := false
	passed := s.Run(name, func(t *testing.T) {
		test(shell{T: t, Cluster: s.In(t), runner: s.runner, nodes: s.nodes})
		wentOn = true
	})
	if !passed && !wentOn {
		s.FailNow()
	}
}

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) write(path, text string) {
	s.Helper()
	s.check(os.WriteFile(path, []byte(text), 0o600))
}

func (s shell) glob(parts ...string) []string {
	s.Helper()
	paths, err := filepath.Glob(filepath.Join(parts...))
	s.check(err)
	return paths
}

func (s shell) run(succeeds bool, class string, args []string) string {
	s.Helper()
	outcome, err := s.runner.Run(class, args)
	s.check(err)
	if (outcome.Status == 0) != succeeds {
		s.Fatalf("%q exited %d:\n%s", args, outcome.Status, outcome.Printed)
	}
	return outcome.Printed
}

// yarn runs a command that must succeed, and returns what it printed. Yarn does the same in a process of its own.
func (s shell) yarn(args ...string) string {
	s.Helper()
	class, passed := stock.YarnMain(args...)
	return s.run(true, class, passed)
}

func (s shell) yarnFails(args ...string) string {
	s.Helper()
	class, passed := stock.YarnMain(args...)
	return s.run(false, class, passed)
}

const submitClass = "capstan.apps.Submit"

// hold submits an application that keeps a container on each host besides its master, and waits until all run.
func (s shell) hold(name, queue string, hosts ...string) (app string) {
	s.Helper()
	app = strings.TrimSpace(s.run(true, submitClass, append([]string{name, queue, "Holder"}, hosts...)))
	s.awaitFields(fields{"State": "RUNNING"}, "application", "-status", app)
	stock.Eventually(s, "the containers of "+name+" to start", func() bool {
		return strings.Count(s.containerLogs(app, "*", "stdout"), "holding") == len(hosts)
	})
	return app
}

// containerLogs joins a log file of the containers that match a pattern, as the NodeManagers have it on their disks.
func (s shell) containerLogs(app, containers, file string) (joined string) {
	for _, node := range s.nodes {
		for _, path := range s.glob(node.LogDir, app, containers, file) {
			text, _ := os.ReadFile(path) // Aggregation may just have taken it away.
			joined += string(text)
		}
	}
	return joined
}

// attempts returns the rows of an application's attempts, oldest first: id, state, master's container, URL.
func (s shell) attempts(app string) [][]string {
	s.Helper()
	return rows(s.yarn("applicationattempt", "-list", app), "appattempt_")
}

// containers returns the sorted ids of the live containers of an application's last attempt.
func (s shell) containers(app string) []string {
	s.Helper()
	attempts := s.attempts(app)
	return column(rows(s.yarn("container", "-list", attempts[len(attempts)-1][0]), "container_"), 0)
}

func (s shell) awaitIdleNodes() {
	s.Helper()
	for _, node := range s.nodes {
		s.awaitFields(fields{"Containers": "0", "Memory-Used": "0MB"}, "node", "-status", node.ID)
	}
}

func (s shell) nodeOn(host string) stock.NodeManager {
	s.Helper()
	i := slices.IndexFunc(s.nodes, func(node stock.NodeManager) bool { return node.Host == host })
	if i < 0 {
		s.Fatalf("there is no NodeManager on %q", host)
	}
	return s.nodes[i]
}
