package e2e

import (
	"os"
	"os/user"
	"slices"
	"strings"
	"testing"
)

func TestOneTaskPassesItsBytesUnchanged(t *testing.T) {
	s := sharedCluster(t)
	data := strings.Repeat("\x00\xff\r\n\x1b[0m", 400_000) + "no newline"
	s.write("data", data)
	run := s.start("run", "--", "sh", "-c", "cat data; printf oops >&2").exits(0)
	equal(s, "stdout is the file", run.stdout.String() == data, true)
	equal(s, "stderr", run.stderr.String(), "oops")
}

func TestArgumentsMeetNoShellAndEndTheFlags(t *testing.T) {
	s := sharedCluster(t)
	equal(s, "output", s.ok("run", "printf", "<%s>", "$HOME; *", "", "--detach", "-n", "--"), "<$HOME; *><><--detach><-n><-->")
}

func TestSeveralTasksWriteWholePrefixedLines(t *testing.T) {
	s := sharedCluster(t)
	script := `printf "$CAPSTAN_TASK_INDEX of "; sleep 0.2; echo $CAPSTAN_TASK_COUNT; printf unfinished >&2`
	run := s.start("run", "-n", "3", "sh", "-c", script).exits(0)
	s.equalLines("stdout", sortedLines(run.stdout.String()), "[0] 0 of 3", "[1] 1 of 3", "[2] 2 of 3")
	s.equalLines("stderr", sortedLines(run.stderr.String()), "[0] unfinished", "[1] unfinished", "[2] unfinished")
}

func TestEnvironment(t *testing.T) {
	s := sharedCluster(t).with("PASSED=mine", "PRIVATE=secret")
	me, err := user.Current()
	s.check(err)
	env := "\n" + s.ok("run", "--env", "LIST=a,b=c", "--env", "PASSED", "env")
	s.contains(env, "\nLIST=a,b=c\n", "\nPASSED=mine\n", "\nPATH="+os.Getenv("PATH")+"\n", "\nHOME="+me.HomeDir+"\n", "\nUSER="+me.Username+"\n",
		"\nCAPSTAN_TASK_INDEX=0\n", "\nCAPSTAN_NODE=agent-", "\nCAPSTAN_CONTAINER_ID=container_")
	for _, leak := range []string{"PRIVATE=", "CAPSTAN_HOME=", "GORACE="} {
		equal(s, "the task sees "+leak, strings.Contains(env, leak), false)
	}
	equal(s, "own PATH", s.ok("run", "--env", "PATH=/usr/bin:/bin", "printenv", "PATH"), "/usr/bin:/bin\n")
}

func TestWorkdirIsRelativeToTheCaller(t *testing.T) {
	s := sharedCluster(t)
	s.check(os.Mkdir(s.path("sub"), 0o700))
	s.write("sub/file", "found")
	equal(s, "output", s.ok("run", "--workdir", "sub", "cat", "file"), "found")
}

func TestOneFailureLeavesTheOthersRunning(t *testing.T) {
	s := sharedCluster(t)
	id := s.detach("-n", "2", "sh", "-c", "[ $CAPSTAN_TASK_INDEX = 1 ] && exit 7; "+heldScript)
	s.eventually("task 1 to fail", func() bool {
		tasks := s.app(id).Tasks
		return tasks[1].State == "FAILED" && tasks[0].State == "RUNNING"
	})
	s.write("released", "")
	s.fails(1, "app", "wait", id).says(id, "FAILED", "task 1", "7")
	tasks := s.app(id).Tasks
	equal(s, "exit of task 0", *tasks[0].ExitStatus, 0)
	equal(s, "exit of task 1", *tasks[1].ExitStatus, 7)
	equal(s, "tries of task 1", tasks[1].Tries, 1)
	table := s.ok("app", "status", id)
	equal(s, "the failure is listed first", strings.Index(table, "\n1 ") < strings.Index(table, "\n0 "), true)
}

func TestRetries(t *testing.T) {
	s := sharedCluster(t)
	const thirdTimeLucky = `echo try | tee -a $0; [ $(wc -l < $0) = 3 ]`
	equal(s, "output", s.ok("run", "--name", s.dir, "--retries", "5", "sh", "-c", thirdTimeLucky, "enough"), "try\ntry\ntry\n")
	equal(s, "tries", s.app(s.ownApps()[0].ID).Tasks[0].Tries, 3)
	notes := strings.Split(s.fails(1, "run", "--retries", "1", "sh", "-c", thirdTimeLucky, "too-few").stderr.String(), "\n")
	equal(s, "lines on stderr", len(notes)-1, 2)
	s.contains(notes[0], "task 0, try 2")
	s.contains(notes[len(notes)-2], "FAILED")
	equal(s, "runs with one retry", len(s.lines("too-few")), 2)
}

func TestLogsGiveTheTriesInOrder(t *testing.T) {
	s := sharedCluster(t)
	// Each try writes more than one answer holds.
	id := s.detach("--retries", "3", "sh", "-c", "echo $CAPSTAN_CONTAINER_ID >> order; yes $CAPSTAN_CONTAINER_ID | head -30000; exit 1")
	s.fails(1, "app", "wait", id)
	logs := s.start("app", "logs", id).exits(0)
	s.equalLines("containers", slices.Compact(strings.Fields(logs.stdout.String())), s.lines("order")...)
	s.contains(logs.stderr.String(), "task 0, try 2 begins", "task 0, try 3 begins", "task 0, try 4 begins")
}

func TestContainersKnowTheirApp(t *testing.T) {
	s := sharedCluster(t)
	id := s.detach("printenv", "CAPSTAN_APP_ID", "CAPSTAN_ATTEMPT_ID")
	equal(s, "ids", s.ok("app", "logs", "--follow", id), id+"\n"+strings.Replace(id, "application", "appattempt", 1)+"_000001\n")
}

func TestPriority(t *testing.T) {
	s := sharedCluster(t)
	run := s.start("run", "--name", s.dir, "--priority", "500", "true").exits(0)
	run.says("500", "lowered to 100")
	equal(s, "priority", s.ownApps()[0].Priority, 100)
	id := s.sleeper("--priority", "7")
	equal(s, "priority", s.app(id).Priority, 7)
	s.contains(s.ok("app", "list"), "PRIORITY")
	equal(s, "changed", report[app](s, "app", "priority", id, "9").Priority, 9)
	equal(s, "negative", s.ok("app", "priority", "--", id, "-1"), id+" has priority -1\n")
	s.start("app", "priority", id, "101").exits(0).says("lowered to 100")
}

func TestLifetime(t *testing.T) {
	s := sharedCluster(t)
	s.contains(s.fails(1, "run", "--name", s.dir, "--lifetime", "300ms", "sleep", "600").stderr.String(), "KILLED", "lifetime")
	ended := s.ownApps()[0]
	equal(s, "the lifetime, rounded up", ended.DeadlineMs-ended.SubmittedMs, 1000)
	s.contains(s.ok("app", "list", "--all"), "DEADLINE")
	s.fails(1, "app", "priority", ended.ID, "1").says("has ended")
}

func TestLogsThroughEveryReplicaDuringAndAfterTheJob(t *testing.T) {
	s := sharedCluster(t)
	_, id := s.hold(2, "--detach")
	s.eventually("the output so far", func() bool { return len(sortedLines(s.ok("app", "logs", id))) == 2 })
	follower := s.start("app", "logs", "--follow", "--task", "1", id)
	s.release(id)
	equal(s, "followed", follower.exits(0).stdout.String(), "before\nafter\n")
	for _, server := range s.processes()[:3] {
		s.equalLines(server.Name, sortedLines(s.ok("app", "logs", id, "--servers", server.Address)), "[0] after", "[0] before", "[1] after", "[1] before")
	}
	s.fails(1, "app", "logs", id, "--task", "2").says("no task 2")
}

func TestKillAndWait(t *testing.T) {
	s := sharedCluster(t)
	run, id := s.hold(2)
	s.fails(3, "app", "wait", "--timeout", "300ms", id).says("no answer")
	equal(s, "containers", s.app(id).Containers, 2)
	s.contains(s.ok("app", "list"), id)
	equal(s, "state", report[app](s, "app", "kill", id).State, "KILLED")
	s.contains(run.exits(1).stderr.String(), id+" KILLED")
	s.fails(1, "app", "wait", id).says("KILLED")
	s.eventually("the tasks to die", func() bool { return s.heldAlive() == 0 })
	equal(s, "an ended app is listed", strings.Contains(s.ok("app", "list"), id), false)
	s.ok("app", "kill", id)
}

func TestUsersTextCannotBreakATable(t *testing.T) {
	s := sharedCluster(t)
	const name = "a\x1b[2J\nb\tc\u202e"
	id := s.detach("--name", name, name)
	failure := s.fails(1, "app", "wait", id)
	failure.says("not found")
	equal(s, "name in JSON", s.app(id).Name, name)
	list, status := s.ok("app", "list", "--all"), s.ok("app", "status", id)
	s.contains(list, `a\x1b[2J\nb\tc\u202e`)
	equal(s, "control characters", strings.ContainsAny(list+status+failure.stderr.String(), "\x1b\t\u202e"), false)
}

func TestJSONLeavesNothingOut(t *testing.T) {
	s := sharedCluster(t)
	id := s.detach("true")
	s.ok("app", "wait", id)
	for command, fields := range map[string][]string{
		"app status " + id: {`"containers": 0`, `"state": "FINISHED"`, `"queue": "root.default"`, `"exit_status": 0`, `"active": false`, `"preempted": 0`, `"deadline_ms": 0`},
		"app why " + id:    {`"reason": "none"`, `"message": "`, `"never": false`},
		"queue list":       {`"leaf": false`, `"guaranteed_mb": 131072`, `"maximum_mb": 131072`, `"used_mb": `, `"am_limit_mb": 65536`},
		"node list":        {`"name": "agent-2"`, `"state": "RUNNING"`, `"schedulable": `, `"containers": `, `"resources": []`, `"overridden": false`},
		"raft status":      {`"leader": "`, `"term": `, `"role": "`, `"healthy": `, `"applied_index": `},
		"dev status":       {`"kind": "agent"`, `"running": true`, `"http": "http://127.0.0.1:`, `"hadoop_conf_dir": ""`},
	} {
		s.contains(s.ok(strings.Fields(command+" -o json")...), fields...)
	}
}
