package leader

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/scheduler"
	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

func TestFourRealThreadsRunEachTaskOnceAndLeaveTheDraftEqualToTheFSM(t *testing.T) {
	const nodes, cores, jobs, tasks = 10, 8, 12, 100
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := start(t, Properties("root.queues=a,b", "root.a.capacity=30", "root.b.capacity=70", "root.a.maximum-capacity=50", "user-limit-factor=-1",
			"schedule-asynchronously.maximum-threads=4", fmt.Sprint("multi-node-placement-enabled=", seed%2 == 0)))
		var registrations []*apipb.Registration
		for i := range nodes {
			registrations = append(registrations, node(fmt.Sprint("n", i), cores))
		}
		agent := f.attach(registrations...)
		<-agent.orders
		sizes := map[uint32]int64{}
		for app := uint32(1); app <= jobs; app++ {
			sizes[app] = 1 + random.Int64N(4)
			if err := f.submit(JobOf("ana", []string{"a", "b"}[app%2], tasks, Size(sizes[app], sizes[app]))); err != nil {
				t.Fatal(err)
			}
		}

		used, inA, ran := make([]int64, nodes), int64(0), map[[2]uint32]bool{}
		for len(ran) < jobs*tasks {
			launches := (<-agent.orders).GetLaunches()
			report := &apipb.Report{}
			for _, launch := range launches {
				size, task := sizes[launch.GetApp()], [2]uint32{launch.GetApp(), launch.GetTask()}
				used[launch.GetNode()] += size
				if inA += size * int64(1-launch.GetApp()%2); used[launch.GetNode()] > cores || inA > nodes*cores/2 || ran[task] || launch.GetTask() >= tasks {
					t.Fatalf("seed %d: %v takes its node to %d and queue a to %d, or repeats a task", seed, launch, used[launch.GetNode()], inA)
				}
				ran[task], report.Exits = true, append(report.Exits, exitOf(launch))
			}
			clear(used)
			inA = 0
			agent.report(report)
		}
		eventually(f.peek(func(s *scheduler.Scheduler) bool { return activeApps(s) == 0 }))
		f.view(func(*scheduler.Scheduler) {})
		f.mu.Lock()
		draft, _ := f.Draft.Digest()
		committed, _ := f.log.fsm.Clone().Digest()
		f.mu.Unlock()
		if draft != committed || draft == "" {
			t.Fatalf("seed %d: the draft has the digest %q, and the FSM %q", seed, draft, committed)
		}
	}
}

func activeApps(s *scheduler.Scheduler) int {
	reports, _ := s.Queues("")
	return reports[0].ActiveApps
}

func TestNothingLeavesTheLeaderUnlessItsBatchCommits(t *testing.T) {
	f := start(t, config.Default())
	agent := f.attach(node("n1", 4))
	<-agent.orders

	f.log.hold.Lock()
	f.log.mu.Lock()
	f.log.dropNext = true
	f.log.mu.Unlock()
	answers := make(chan error, 3)
	go func() { answers <- f.submit(JobOf("ana", "", 1, Size(1, 1))) }()
	eventually(f.peek(func(s *scheduler.Scheduler) bool { return s.State().Node(1).Containers() == 1 }))
	go func() { answers <- f.submit(JobOf("ana", "nope", 1, Size(1, 1))) }()
	go func() { answers <- f.View(t.Context(), func(*scheduler.Scheduler) error { return nil }) }()
	eventually(func() bool { return f.backlog.Load() == inFlight })
	f.log.hold.Unlock()

	for range cap(answers) {
		if err := <-answers; !errors.Is(err, rpc.ErrNotLeading) {
			t.Errorf("a call that saw a dropped batch was answered with %v", err)
		}
	}
	select {
	case orders := <-agent.orders:
		t.Errorf("the agent was sent %v", orders)
	case err := <-agent.ended:
		if err == nil {
			t.Error("the agent's stream ended without a cause")
		}
	}
	if err := f.Wait(); !errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		t.Errorf("the spell ended with %v", err)
	}
	<-f.log.previous.done
	if s := f.log.fsm.Clone().State; s.LastApp != 0 || s.Node(1).Containers() != 0 {
		t.Error("the batch after the dropped one took effect")
	}
}

func TestThreadsPauseWhileBatchesAwaitCommit(t *testing.T) {
	f := start(t, config.Default())
	agent := f.attach(node("n1", 1<<20))
	<-agent.orders
	f.log.hold.Lock()
	go func() { _ = f.submit(JobOf("ana", "", 50_000, Size(1, 1))) }()
	eventually(func() bool {
		f.committed.mu.Lock()
		defer f.committed.mu.Unlock()
		return f.committed.waiting != nil
	})
	limit := int(f.backlogLimit.Load()+1) * batchRecords
	if !f.peek(func(s *scheduler.Scheduler) bool { return s.State().Node(1).Containers() <= limit })() {
		t.Errorf("more than %d containers await commit", limit)
	}
	f.log.hold.Unlock()
	for launched := 0; launched < 50_000; {
		launched += len((<-agent.orders).GetLaunches())
	}
}

func TestHeartbeatsAppendNothing(t *testing.T) {
	f := start(t, config.Default())
	agent := f.attach(node("n1", 4))
	<-agent.orders
	before := f.log.count()
	for range 100 {
		agent.report(&apipb.Report{Heartbeats: []uint32{0}})
	}
	agent.report(&apipb.Report{Exits: []*apipb.Exit{{App: 9}}})
	if orders := <-agent.orders; orders.GetAcknowledged() != 102 || f.log.count() != before+1 {
		t.Fatalf("100 heartbeats and an exit took %d entries, and were answered with %v", f.log.count()-before, orders)
	}
}

func TestIdleBeatsShareTheNextEntry(t *testing.T) {
	seed := config.Default()
	seed["yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"] = "36000000"
	seed["yarn.nm.liveness-monitor.expiry-interval-ms"] = "72000000"
	f := start(t, seed)
	before, arrived, answers := f.log.count(), make(chan struct{}), make(chan error)
	for range 100 {
		go func() {
			answers <- f.Beat(t.Context(), func(*scheduler.Scheduler) error {
				arrived <- struct{}{}
				return nil
			})
		}()
		select {
		case <-arrived:
		case err := <-answers:
			t.Fatalf("a beat was answered with %v before any entry had confirmed the leader", err)
		}
	}
	f.view(func(*scheduler.Scheduler) {})
	for range 100 {
		if err := <-answers; err != nil {
			t.Fatal(err)
		}
	}
	if entries := f.log.count() - before; entries != 1 {
		t.Errorf("100 idle beats and a read took %d entries", entries)
	}
	// One that logs something does not wait, or this would take twelve minutes.
	if err := f.Beat(t.Context(), func(s *scheduler.Scheduler) error {
		_, err := s.Submit(JobOf("ana", "", 1, Size(1, 1)))
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

func TestALoneBeatIsConfirmedToo(t *testing.T) {
	f := start(t, config.Default())
	before := f.log.count()
	if err := f.Beat(t.Context(), func(*scheduler.Scheduler) error { return nil }); err != nil || f.log.count() != before+1 {
		t.Fatalf("it took %d entries, and was answered with %v", f.log.count()-before, err)
	}
}

func TestAWriteTakesEffectOnceUntilItsIdExpires(t *testing.T) {
	f, runs := start(t, config.Default()), 0
	write := func(user, id string, expires int64) string {
		outcome, err := f.Once(t.Context(), user, &apipb.RequestId{Id: []byte(id), Expires: expires}, func(*scheduler.Scheduler) []byte {
			runs++
			return fmt.Append(nil, "run ", runs)
		})
		if err != nil {
			return err.Error()
		}
		return string(outcome)
	}
	for _, step := range [][2]string{
		{write("ana", "12345678", now), "run 1"},
		{write("ana", "12345678", now), "run 1"},
		{write("ben", "12345678", now), "run 2"},
		{write("ana", "abcdefgh", now-1), "outcome unknown"},
		{write("ana", "abcdefgh", now+600_001), "ahead of the cluster's clock"},
		{write("ana", "short", now), "8 to 64"},
		{fmt.Sprint(runs, " runs"), "2 runs"},
	} {
		if !strings.Contains(step[0], step[1]) {
			t.Errorf("got %q, want %q", step[0], step[1])
		}
	}
}

func TestASpecTravelsOncePerStreamWithinABound(t *testing.T) {
	f := start(t, config.Default())
	agent := f.attach(node("n1", 1000))
	<-agent.orders
	const jobs = 3 * specsPerNode
	go func() {
		for range jobs {
			_ = f.submit(JobOf("ana", "", 2, Size(1, 1)))
		}
	}()
	known, sent := map[uint32]bool{}, 0
	for launched := 0; launched < 2*jobs; {
		orders := <-agent.orders
		if orders.GetForgetSpecs() {
			clear(known)
		}
		for _, spec := range orders.GetSpecs() {
			known[spec.GetApp()], sent = true, sent+1
		}
		for _, launch := range orders.GetLaunches() {
			if launched++; !known[launch.GetApp()] || len(known) > specsPerNode {
				t.Fatalf("%v came while the agent had %d specs", launch, len(known))
			}
		}
	}
	if sent != jobs {
		t.Fatalf("%d jobs took %d specs", jobs, sent)
	}
}

func TestWhoMayRegisterANode(t *testing.T) {
	f := start(t, config.Default())
	first := f.attach(node("n1", 4))
	<-first.orders
	twin, stranger := node("n1", 4), node("n2", 4)
	twin.Incarnation, stranger.Cluster = "second", 42
	for want, registration := range map[string]*apipb.Registration{
		"does not speak for node":     node("other", 4),
		"another agent is running as": twin,
		"belongs to cluster 42":       stranger,
	} {
		if err := <-f.attach(registration).ended; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	<-f.attach(node("n1", 4)).orders
	if err := <-first.ended; status.Code(err) != codes.Unavailable {
		t.Errorf("the stream that the node has left ended with %v", err)
	}
}

func TestAPanicEndsTheSpellAndNotTheProcess(t *testing.T) {
	f := start(t, config.Default())
	err := f.Update(t.Context(), func(s *scheduler.Scheduler) error {
		_, _ = s.Submit(JobOf("ana", "", 1, Size(1, 1)))
		panic("a bug")
	})
	if !errors.Is(err, rpc.ErrNotLeading) || !errors.Is(f.Wait(), ErrPanicked) || f.log.fsm.Clone().State.LastApp != 0 {
		t.Fatalf("the call got %v, and the spell ended with %v", err, f.Wait())
	}
}

func TestRefreshesReadsAndNewQueuesGoOnSideBySide(t *testing.T) {
	const rounds = 100
	weighted := func(weight int) config.Properties {
		return Properties("root.queues=a,users", fmt.Sprint("root.a.capacity=", weight, "w"), "root.users.capacity=1w",
			"root.users.auto-queue-creation-v2.enabled=true", "queue-mappings=u:%user:users.%user", "yarn.resourcemanager.scheduler.monitor.enable=true")
	}
	f := start(t, weighted(1))
	agent := f.attach(node("n", rounds))
	<-agent.orders
	var calls errgroup.Group
	for i := range rounds {
		calls.Go(func() error { return f.submit(JobOf(fmt.Sprint("user", i), "", 1, Size(1, 1))) })
		calls.Go(func() error {
			cfg, _, err := config.Parse(weighted(i + 1))
			return errors.Join(err, f.Update(t.Context(), func(s *scheduler.Scheduler) error { return s.Configure(weighted(i+1), cfg, "") }))
		})
		calls.Go(func() error {
			return f.View(t.Context(), func(s *scheduler.Scheduler) error {
				queues, err := s.Queues("")
				if want := 3 + len(s.State().Queues); len(queues) != want {
					return fmt.Errorf("a read saw %d queues, want %d", len(queues), want)
				}
				return err
			})
		})
	}
	for launched := 0; launched < rounds; {
		launched += len((<-agent.orders).GetLaunches())
	}
	if err := calls.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestASubmissionAndItsFirstLaunchShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, config.Default())
		agent := f.attach(node("n1", 64))
		<-agent.orders
		for range 20 {
			synctest.Wait()
			before := f.log.count()
			if err := f.submit(JobOf("ana", "default", 1, Size(1, 1))); err != nil {
				t.Fatal(err)
			}
			if orders := <-agent.orders; len(orders.GetLaunches()) != 1 || orders.GetIndex() != before+1 {
				t.Fatalf("after entry %d came %v", before, orders)
			}
		}
	})
}
