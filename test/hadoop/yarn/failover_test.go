//go:build hadoop

package yarn

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"capstan/test/hadoop/stock"
)

// What Hadoop's and Spark's classes log.
const (
	asksForExecutor  = "Will request 1 executor container"
	launchesExecutor = "Launching container"
	addsExecutor     = "Registered executor"
	// A client that has missed two servers in a row sleeps for 15 to 45 s.
	backsOff = "Trying to failover after sleeping"
)

// Each round needs one more executor than the last, so after each fault the job can go on only if the cluster grants one.
func TestFailover(t *testing.T) {
	needCapstan(t, "Hadoop's failover is not invisible")
	s := start(t, nil, nil, hostA, hostB)
	job := s.submitSpark("cluster", stock.Settings{
		"spark.dynamicAllocation.enabled":             "true",
		"spark.dynamicAllocation.executorIdleTimeout": "1h",
	}, 1, 2, 3, 4, 5)
	executors := job.play(1)
	survive := func(round int, fault func()) {
		job.begin(round)
		fault()
		// The round cannot end before it is told to, so this shows that the fault fell within the job.
		s.equal("spark-submit runs", job.submit.Running(), true)
		s.logs("the driver", job.masterLog("stdout"), fmt.Sprint("round ", round), 0)
		before := executors
		executors = job.play(round)
		s.equal(fmt.Sprint("old executors in round ", round), executors[:len(before)], before)
	}

	for i, moment := range []string{asksForExecutor, launchesExecutor, addsExecutor} {
		round, leader := i+2, s.server(s.Leader())
		survive(round, func() {
			job.submit.Await("the master logged "+moment, func() bool { return strings.Count(job.masterLog("stderr"), moment) >= round })
			s.kill(leader)
			// The other two must manage alone.
			job.awaitTasks(round)
		})
		s.restart(leader)
	}
	for who, log := range job.clientLogs() {
		s.logs(who, log, backsOff, 0)
	}

	survive(5, func() {
		servers := s.Servers()
		s.kill(servers...)
		s.nodes[0].AwaitLog(backsOff)
		s.restart(servers...)
	})
	job.succeeds()
	job.noticedNothing()
}

func (s shell) server(name string) stock.Server {
	servers := s.Servers()
	return servers[slices.IndexFunc(servers, func(server stock.Server) bool { return server.Name == name })]
}

func (s shell) kill(servers ...stock.Server) {
	s.Helper()
	for _, server := range servers {
		if !server.Running || server.PID <= 0 {
			s.Fatalf("%s is not running", server.Name)
		}
		s.check(syscall.Kill(server.PID, syscall.SIGKILL))
	}
	for _, server := range servers {
		stock.Eventually(s, server.Name+" to be shown as dead", func() bool { return !s.server(server.Name).Running })
	}
}

// restart starts the servers together, since none is ready without a majority.
func (s shell) restart(servers ...stock.Server) {
	s.Helper()
	var starts []*stock.Process
	for _, server := range servers {
		starts = append(starts, s.Capstan("dev", "start", server.Name))
	}
	for _, start := range starts {
		start.OK()
	}
}

func (j sparkJob) clientLogs() map[string]string {
	logs := map[string]string{"spark-submit": j.submit.Stderr(), "the master": j.masterLog("stderr")}
	for _, node := range j.nodes {
		logs[node.ID] = node.Stderr()
	}
	return logs
}

func (j sparkJob) noticedNothing() {
	for who, log := range j.clientLogs() {
		j.logs(who, log, "hence resyncing", 0)
	}
	for _, node := range j.nodes {
		j.logs(node.ID, node.Stderr(), "Registered with ResourceManager", 1)
	}
	// Executors end with the job, and that is no loss.
	log, _, found := strings.Cut(j.masterLog("stderr"), "Shutting down all executors")
	j.equal("the master shut its executors down", found, true)
	j.logs("the master", log, "Registering the ApplicationMaster", 1)
	j.logs("the master", log, launchesExecutor, len(j.tasks))
	j.logs("the master", log, addsExecutor, len(j.tasks))
	j.logs("the master", log, "Completed container", 0)
	j.logs("the master", log, "Lost executor", 0)
}
