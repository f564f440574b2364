//go:build hadoop

package yarn

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"capstan/test/hadoop/stock"
)

// A sparkJob is apps/spark's SumOfSquares, whose rounds begin and end when the test says so.
type sparkJob struct {
	shell
	submit      *stock.Process
	app, folder string
	// tasks has the number of tasks in each round. Each needs an executor of its own.
	tasks []int
}

var submitted = regexp.MustCompile(`Submitted application (application_\d+_\d+)`)

func (s shell) submitSpark(mode string, settings stock.Settings, tasks ...int) sparkJob {
	s.Helper()
	j := sparkJob{shell: s, folder: s.TempDir(), tasks: tasks}
	// With its overhead, each JVM then takes a container of 1 GB.
	args := []string{"--deploy-mode", mode, "--driver-memory", "512m", "--executor-memory", "512m", "--class", "capstan.jobs.SumOfSquares"}
	for name, value := range settings {
		args = append(args, "--conf", name+"="+value)
	}
	args = append(args, stock.SparkJobs, j.folder)
	for _, count := range tasks {
		args = append(args, fmt.Sprint(count))
	}
	j.submit = s.SparkSubmit(args...)
	j.submit.Await("it submitted", func() bool { return submitted.MatchString(j.submit.Stderr()) })
	j.app = submitted.FindStringSubmatch(j.submit.Stderr())[1]
	s.Cleanup(func() {
		if s.Failed() {
			log := j.masterLog("stderr")
			s.Logf("the master:\n%s", log[max(len(log)-5000, 0):])
		}
	})
	return j
}

func (j sparkJob) begin(round int) { j.write(filepath.Join(j.folder, fmt.Sprint("begin-", round)), "") }

func (j sparkJob) end(round int) { j.write(filepath.Join(j.folder, fmt.Sprint("end-", round)), "") }

// awaitTasks waits until all tasks of a round run at once, and returns their containers, sorted.
func (j sparkJob) awaitTasks(round int) (containers []string) {
	j.Helper()
	prefix := filepath.Join(j.folder, fmt.Sprint(round, "-"))
	j.submit.Await(fmt.Sprint("the tasks of round ", round, " ran"), func() bool { return len(j.glob(prefix+"*")) >= j.tasks[round-1] })
	for _, path := range j.glob(prefix + "*") {
		containers = append(containers, strings.TrimPrefix(path, prefix))
	}
	return containers
}

// play runs a round, and checks that meanwhile YARN lists just the master and the executors with its tasks.
func (j sparkJob) play(round int) (executors []string) {
	j.Helper()
	j.begin(round)
	executors = j.awaitTasks(round)
	j.awaitContainers(executors)
	j.end(round)
	return executors
}

// awaitContainers has to wait, since Spark may be granted more than it needs, and gives those back.
func (j sparkJob) awaitContainers(executors []string) {
	j.Helper()
	master := j.attempts(j.app)[0][2]
	var listed []string
	j.submit.Await(fmt.Sprint("it had just the executors ", executors), func() bool {
		listed = j.containers(j.app)
		return len(listed) <= 1+len(executors)
	})
	j.equal("containers", listed, append([]string{master}, executors...))
}

func (j sparkJob) masterLog(file string) string {
	return j.containerLogs(j.app, "container_*_01_000001", file)
}

// sums is what the driver must print, by the formula for a sum of squares.
func (j sparkJob) sums() (lines string) {
	for i, tasks := range j.tasks {
		n := tasks * 100_000
		lines += fmt.Sprintf("round %d: %d\n", i+1, n*(n+1)*(2*n+1)/6)
	}
	return lines
}

// succeeds waits for the end of a job. Its driver prints through spark-submit in client mode, else in the master's container.
func (j sparkJob) succeeds() {
	j.Helper()
	j.equal("results", j.submit.OK()+j.masterLog("stdout"), j.sums())
	j.succeededAtFirstAttempt(j.app, "SPARK")
}

func (s shell) succeededAtFirstAttempt(app, kind string) {
	s.Helper()
	report := s.awaitFields(fields{"State": "FINISHED"}, "application", "-status", app)
	s.hasFields(report, fields{"Final-State": "SUCCEEDED", "Application-Type": kind})
	s.equal("attempts", len(s.attempts(app)), 1)
	s.awaitIdleNodes()
}
