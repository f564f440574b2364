package e2e

import (
	"strings"
	"testing"
)

const simScenario = `properties: {root.queues: "a,b", root.a.capacity: 25, root.b.capacity: 75}
nodes: [{name: n, count: 4, memory: 2G}]
steps:
  - submit: {app: etl, queue: a, asks: [{count: 5}]}
  - advance: 10s
  - move: {app: etl, queue: nowhere}
  - expect:
      apps: {etl: {containers: 3, reason: user_limit}}
`

func TestSimRunsAScenario(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("good.yaml", simScenario)
	s.contains(s.ok("sim", "good.yaml"), "user_limit", "P95", "37.5% / 150.0%")
	printed := s.ok("sim", "good.yaml", "--seed", "7", "-o", "json")
	s.contains(printed, `"mismatches": []`, `"leaf": false`, `"preempted": 0`, `"used_mb": 3072`)
	equal(s, "a second run with the seed", s.ok("sim", "good.yaml", "--seed", "7", "-o", "json"), printed)

	s.write("wrong.yaml", strings.Replace(simScenario, "containers: 3", "containers: 5", 1))
	s.contains(s.fails(1, "sim", "wrong.yaml").stderr.String(), "wrong.yaml:8", "apps.etl.containers: wanted 5, got 3", "wrong.yaml:6: steps[2] changed nothing")
	s.write("typo.yaml", strings.Replace(simScenario, "advance", "advnce", 1))
	s.fails(1, "sim", "typo.yaml").says("typo.yaml:5", "advance")
	s.fails(1, "sim", "missing.yaml").says("missing.yaml")
	s.fails(2, "sim", "good.yaml", "--together").says("for a trace")
}

func TestSimRunsATrace(t *testing.T) {
	t.Parallel()
	type result struct {
		ElapsedMS int64 `json:"elapsed_ms"`
		Apps      []struct{ Queue, State string }
		Nodes     []struct{ Name string }
	}
	swim := newShell(t)
	swim.write("day.tsv", "job0\t50\t50\t0\t0\t0\n")
	swim.ok("config", "init", "--queues", "x=50,y=50")
	swim.contains(swim.ok("sim", "."), "40 nodes", "8 MiB/s", "small to root.small", "After 1m0s")
	got := report[result](swim, "sim", "day.tsv", "--nodes", "2", "--config", "capacity-scheduler.xml", "--queue", "small=y")
	equal(swim, "nodes", len(got.Nodes), 2)
	equal(swim, "the job", got.Apps[0], struct{ Queue, State string }{"root.y", "FINISHED"})

	alibaba := newShell(t)
	alibaba.write("node_list.csv", "sn,cpu_milli,memory_mib,gpu\na,8000,4096,1\n")
	alibaba.write("pod_list.csv", "name,cpu_milli,memory_mib,num_gpu,qos,creation_time,deletion_time,scheduled_time\np,500,512,1,LS,100,130,100\n")
	equal(alibaba, "the end", report[result](alibaba, "sim", ".").ElapsedMS, 130_000)
	equal(alibaba, "the end, together", report[result](alibaba, "sim", ".", "--together").ElapsedMS, 30_000)
	alibaba.fails(2, "sim", ".", "--nodes", "3").says("its own nodes")
}
