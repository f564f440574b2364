//go:build hadoop

package yarn

import (
	"fmt"
	"strings"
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

	// Clients stay with the first replica that answers, so the leader is chosen: theirs, another, and theirs again.
	ids := s.ReplicaIDs()
	for i, kill := range []struct{ moment, leader, clientsMoveTo string }{
		{asksForExecutor, ids[0], ids[1]},
		{launchesExecutor, ids[2], ids[1]},
		{addsExecutor, ids[1], ids[2]},
	} {
		round, leader := i+2, s.makeLeader(kill.leader)
		survive(round, func() {
			job.submit.Await("the master logged "+kill.moment, func() bool { return strings.Count(job.masterLog("stderr"), kill.moment) >= round })
			s.kill(leader)
			// The other two must manage alone.
			job.awaitClientsLog("Failing over to " + kill.clientsMoveTo)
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

func (j sparkJob) clientLogs() map[string]string {
	logs := map[string]string{"spark-submit": j.submit.Stderr(), "the master": j.masterLog("stderr")}
	for _, node := range j.nodes {
		logs[node.ID] = node.Stderr()
	}
	return logs
}

func (j sparkJob) awaitClientsLog(text string) {
	j.Helper()
	for who := range j.clientLogs() {
		j.submit.Await(who+" logged "+text, func() bool { return strings.Contains(j.clientLogs()[who], text) })
	}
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
