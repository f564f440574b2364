package scheduler_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/packing"
	. "capstan/scheduler/schedulertest"
	"capstan/scheduler/state"
)

const seeds, steps = 80, 500

func eachSeed(t *testing.T, test func(*testing.T, *Workload)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, NewWorkload(t, seed)) })
	}
}

func TestFourThreadsOverCommitNothing(t *testing.T) {
	outcomes := map[scheduler.Outcome]int{}
	eachSeed(t, func(t *testing.T, w *Workload) {
		launched := map[ids.Container]uint32{}
		for range steps {
			w.Step()
			w.CheckBooks()
			for _, order := range w.TakeOrders() {
				if node, before := launched[order.ID]; order.Command != nil && before && node != order.Node {
					t.Fatalf("container %v was launched on nodes %d and %d", order.ID, node, order.Node)
				}
				launched[order.ID] = order.Node
			}
		}
		for outcome, n := range w.Outcomes {
			outcomes[outcome] += n
		}
	})
	for _, outcome := range []scheduler.Outcome{
		scheduler.Accepted, scheduler.StaleAttempt, scheduler.AskMet, scheduler.NodeUnusable,
		scheduler.NodeFull, scheduler.StaleReservation, scheduler.OverUserLimit, scheduler.OverQueueMaximum,
	} {
		if outcomes[outcome] == 0 {
			t.Errorf("no request ended as %s, so that check went untested: %v", outcome, outcomes)
		}
	}
}

func TestIndexEqualsOneBuiltAfresh(t *testing.T) {
	eachSeed(t, func(t *testing.T, w *Workload) {
		for step := range steps {
			if w.Step(); step%20 != 0 {
				continue
			}
			fresh, err := scheduler.New(w.State().Clone(), nil, w.Now())
			w.Must(err)
			if len(fresh.Undrained()) > 0 {
				// A sweep at takeover may activate a master that limits have since made room for.
				continue
			}
			for _, label := range Labels {
				kept, _ := w.Queues(label)
				rebuilt, _ := fresh.Queues(label)
				for i, report := range kept {
					rebuilt[i].Queue = report.Queue
					if used, _ := Usage(w.State(), report.Queue.Path, label); !reflect.DeepEqual(report, rebuilt[i]) || report.Used != used {
						t.Fatalf("step %d, partition %q, queue %s, whose nodes add up to %v:\nkept    %+v\nrebuilt %+v", step, label, report.Queue.Path, used, report, rebuilt[i])
					}
				}
			}
		}
	})
}

// A thread remembers where it found nothing, and the index sets blocked queues
// aside. Neither may hide a placement from a thread that looks everywhere.
func TestAnIdleThreadHasMissedNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, w *Workload) {
		for step := range steps {
			w.Step()
			w.Schedule()
			if request, found := w.Propose(scheduler.NewWalker(1)); found {
				t.Fatalf("step %d: the thread slept on %+v", step, request)
			}
			if step%25 == 0 {
				// Applying the same configuration rebuilds the index, and keeps the clocks.
				w.Drain()
				w.Amend()
				// Its sweep may activate a master that the limits have since made room for.
				activated := slices.ContainsFunc(w.Undrained(), func(r *logpb.Record) bool { return r.GetAttemptActivated() != 0 })
				if request, found := w.Propose(scheduler.NewWalker(1)); found && !activated {
					t.Fatalf("step %d: the index hid %+v", step, request)
				}
			}
		}
	})
}

func TestOneSeedGivesOneLog(t *testing.T) {
	run := func(seed uint64) *logpb.Batch {
		w := NewWorkload(t, seed)
		for range steps {
			w.Step()
		}
		return &logpb.Batch{Records: w.Drain().Records}
	}
	for seed := range uint64(10) {
		if !proto.Equal(run(seed), run(seed)) {
			t.Errorf("seed %d gave two different logs", seed)
		}
	}
}

func TestEveryWaitHasAReason(t *testing.T) {
	reasons := map[scheduler.Reason]bool{}
	eachSeed(t, func(t *testing.T, w *Workload) {
		for step := range steps {
			if w.Step(); step%10 != 0 {
				continue
			}
			w.Schedule()
			for app := range w.State().Apps(0) {
				why := w.Explain(app.Number)
				waits := !app.Ended() && (app.Phase != state.Active || len(app.Outstanding) > 0)
				if reasons[why.Reason] = true; waits == (why.Reason == scheduler.NotWaiting) || strings.Contains(why.Message, "%!") {
					t.Fatalf("step %d: app %d, in phase %d with %d asks, is explained as %+v", step, app.Number, app.Phase, len(app.Outstanding), why)
				}
			}
		}
	})
	if len(reasons) != 12 {
		t.Errorf("only these reasons came up: %v", reasons)
	}
}

// With no new demand and no task ending, preemption must come to rest, and each kill must have let something start.
func TestPreemptionKillsOnlyForAnAskThatStartsAndComesToRest(t *testing.T) {
	kills := 0
	eachSeed(t, func(t *testing.T, w *Workload) {
		for range steps / 2 {
			w.Step()
		}
		w.Amend("yarn.resourcemanager.scheduler.monitor.enable=true", "yarn.am.liveness-monitor.expiry-interval-ms=900000",
			"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms=900000", "capstan.nodes.exclude=")
		clear(w.Silent)
		for node := range w.State().Nodes(0) {
			// A drain stops containers for nobody's sake.
			w.Must(w.DrainNode(node.Spec.GetName(), nil))
		}
		w.Live(2 * time.Second)
		for second := range 200 {
			w.Drain()
			w.Live(time.Second)
			var killed, held, started int
			for record := range packing.Unpacked(w.Drain().Records) {
				if record.GetContainerStopping().GetPreempted() {
					killed++
				} else if record.GetNodeReserved().GetHold() {
					held++
				} else if record.GetContainerAllocated() != nil {
					started++
				}
			}
			if kills += killed; killed > 0 && (held == 0 || started == 0 || second > 150) {
				t.Fatalf("second %d: %d kills gave %d holds and %d starts", second, killed, held, started)
			}
		}
	})
	if kills == 0 {
		t.Error("nothing was preempted")
	}
}
