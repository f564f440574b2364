package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/schedulertest"
)

func mustRun(t *testing.T, scenario *Scenario, options Options) *Outcome {
	t.Helper()
	outcome, err := scenario.Run(options)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// checkInvariants compares the scheduler's totals with sums taken node by node.
func checkInvariants(t *testing.T, s *scheduler.Scheduler, labels []string) {
	t.Helper()
	(&schedulertest.Cluster{Scheduler: s, T: t}).CheckBooks()
	for _, label := range append([]string{""}, labels...) {
		// A label is unknown while no node has it.
		queues, _ := s.Queues(label)
		for _, q := range queues {
			if used, _ := schedulertest.Usage(s.State(), q.Queue.Path, label); used != q.Used {
				t.Fatalf("%s reports %v used in partition %q, and its containers add up to %v", q.Queue.Path, q.Used, label, used)
			}
		}
	}
	for node := range s.State().Nodes(0) {
		if node.Free != node.Free.Max(node.Leaving) || !node.Leaving.IsZero() {
			t.Fatalf("node %s has %v free and %v still leaving", node.Spec.GetName(), node.Free, node.Leaving)
		}
	}
}

func eachScenario(t *testing.T, test func(*testing.T, *Scenario)) {
	files, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d scenarios: %v", len(files), err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			scenario, err := Load(config.Host{FS: os.DirFS(".")}, file)
			if err != nil {
				t.Fatal(err)
			}
			test(t, scenario)
		})
	}
}

var modes = []Options{{Heartbeat: true}, {Seed: 1}, {Seed: 2}, {Seed: 3}}

func TestScenarios(t *testing.T) {
	eachScenario(t, func(t *testing.T, scenario *Scenario) {
		for _, options := range modes {
			t.Run(fmt.Sprintf("heartbeat=%v,seed=%d", options.Heartbeat, options.Seed), func(t *testing.T) {
				options.AfterStep = func(s *scheduler.Scheduler) { checkInvariants(t, s, scenario.labels) }
				for _, mismatch := range mustRun(t, scenario, options).Mismatches {
					t.Error(mismatch)
				}
			})
		}
	})
}

func TestARunRepeatsWhetherOrNotItSkipsIdleTime(t *testing.T) {
	eachScenario(t, func(t *testing.T, scenario *Scenario) {
		for _, options := range modes[:2] {
			first := mustRun(t, scenario, options)
			options.everySecond = first.Final().ElapsedMS <= day.Milliseconds()
			if diff := cmp.Diff(first, mustRun(t, scenario, options)); diff != "" {
				t.Errorf("%+v differs from the first run:\n%s", options, diff)
			}
		}
	})
}
