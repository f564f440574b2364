package sim

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachMismatchIsNamed(t *testing.T) {
	outcome := mustRun(t, mustLoad(t, oneQueue+`- submit: {app: etl, queue: a, asks: [{count: 2}]}
- advance: 2s
- expect:
    apps: {etl: {containers: 3, state: RUNNING}}
    queues:
      a: absent
      root: {utilisation: {of_cluster: 0.99}, partitions: {gpu: {used_mb: 0}}}
      root.b: {leaf: true}
- expect: {nodes: {n-1: {used_mb: 1G}}}
`), Options{})
	var got []string
	for _, mismatch := range outcome.Mismatches {
		text, _, _ := strings.Cut(mismatch.String(), ";")
		got = append(got, text)
	}
	expect(t, "mismatches", got, []string{
		"/in/s.yaml:7: steps[2]: apps.etl.containers: wanted 3, got 2",
		"/in/s.yaml:9: steps[2]: queues.a: wanted absent, got present",
		"/in/s.yaml:10: steps[2]: queues.root.utilisation.of_cluster: wanted 0.99, got 1",
		"/in/s.yaml:10: steps[2]: queues.root.partitions.gpu.used_mb: wanted 0, got nothing, as the cluster has no gpu",
		"/in/s.yaml:11: steps[2]: queues.root.b.leaf: wanted true, got unknown queue root.b",
	})
	expect(t, "checkpoints", len(outcome.Checkpoints), 3)
}

func TestThreadsPlaceAtOnceAndHeartbeatsAtWholeSeconds(t *testing.T) {
	// Six containers of 1.5 s go through two slots in three waves.
	scenario := mustLoad(t, oneQueue+"- submit: {app: etl, queue: a, asks: [{count: 6, duration: 1500ms}]}\n- expect: {}\n- advance: 9500ms")
	threads, heartbeats := mustRun(t, scenario, Options{}), mustRun(t, scenario, Options{Heartbeat: true})
	expect(t, "containers before time has passed", threads.Checkpoints[0].Apps[0].Containers, 0)
	expect(t, "waits with threads", threads.Final().Queues[1].Waits, Waits{Count: 6, MeanMS: 1500, P50MS: 1500, P95MS: 3000, MaxMS: 3000})
	expect(t, "waits with heartbeats", heartbeats.Final().Queues[1].Waits, Waits{Count: 6, MeanMS: 3000, P50MS: 3000, P95MS: 5000, MaxMS: 5000})
	expect(t, "clocks", []int64{threads.Final().ElapsedMS, heartbeats.Final().ElapsedMS}, []int64{9500, 9000})
}

func TestAMasterAsksInTheSecondOfItsOwnContainer(t *testing.T) {
	scenario := mustLoad(t, oneQueue+"- submit: {app: etl, queue: a, am: {}, asks: [{}]}\n- advance: 1s\n- expect: {}\n- advance: 1s")
	outcome := mustRun(t, scenario, Options{Heartbeat: true})
	expect(t, "state after a second", outcome.Checkpoints[0].Apps[0].State, "RUNNING")
	expect(t, "nodes after a second", outcome.Checkpoints[0].Nodes, []NodeResult{{"n-1", 1, 1024}, {"n-2", 0, 0}})
	expect(t, "waits", outcome.Final().Queues[1].Waits, Waits{Count: 2, MeanMS: 1000, P50MS: 1000, P95MS: 1000, MaxMS: 1000})
}

func TestAThreadWakesWhenTheWaitForLocalityEnds(t *testing.T) {
	// The delay is one visit, and two nodes are visited in a second.
	scenario := mustLoad(t, oneQueue+`- configure: {node-locality-delay: 1}
- submit: {app: first, queue: a, asks: [{hosts: [n-1], relax_locality: false}]}
- advance: 5s
- submit: {app: second, queue: a, asks: [{hosts: [n-1]}]}
- advance: 5s`)
	waits := mustRun(t, scenario, Options{}).Final().Queues[1].Waits
	expect(t, "count and longest wait", []int64{waits.Count, waits.MaxMS}, []int64{2, 500})
}

func TestTheSeedDecidesWhereAContainerGoes(t *testing.T) {
	scenario, layouts := mustLoad(t, oneQueue+"- submit: {app: etl, queue: a, asks: [{}]}\n- advance: 1s"), map[string]bool{}
	for seed := range uint64(20) {
		layouts[fmt.Sprint(mustRun(t, scenario, Options{Seed: seed}).Final().Nodes)] = true
	}
	expect(t, "layouts of one container on two nodes", len(layouts), 2)
}
