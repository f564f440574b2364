package link

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cluster/link/linktest"
	"capstan/proto/apipb"
)

func TestExitIsRepeatedUntilAcknowledged(t *testing.T) {
	f := newFixture(t, 2)
	s := f.attach()
	s.Send(&apipb.Orders{Index: 1, Specs: specOf("ana"), Launches: launches(1, 1, 2, 1)})
	f.expectCalls("launch 1 on 1 as ana", "launch 2 on 1 as ana")
	f.ReportExit(Exit{ID: container(1), Status: 3})
	f.ReportExit(Exit{ID: container(1), Status: 4})
	expectNews(t, s, "exit 1 on 1: 3, lost false")

	s.End(errNewLeader)
	s = f.leader.Accept()
	report := expectNews(t, s, "register n0 with []", "register n1 with [1 2]", "exit 1 on 1: 3, lost false")
	if report.Sequence != 1 || report.Registrations[0].Cluster != linktest.Cluster {
		t.Errorf("sequence %d, cluster %d", report.Sequence, report.Registrations[0].Cluster)
	}
	s.Send(&apipb.Orders{Index: 2, Acknowledged: 1, Specs: specOf("ana"), Launches: launches(1, 1, 2)})
	f.expectCalls("forget 1")

	s.End(errNewLeader)
	expectNews(t, f.leader.Accept(), "register n0 with []", "register n1 with [2]")
}

func TestStaleOrdersGiveOnlyTheirSpecs(t *testing.T) {
	f := newFixture(t, 1, func(o *Options) { o.Position = Position{Cluster: linktest.Cluster, Epoch: 2, Index: 10} })
	s := f.attach()
	s.Send(&apipb.Orders{Epoch: 2, Index: 9, Specs: specOf("ana"), Launches: launches(0, 1)})
	s.Send(&apipb.Orders{Epoch: 2, Index: 10, Launches: launches(0, 2)})
	s.Send(&apipb.Orders{Epoch: 1, Index: 99, Launches: launches(0, 3), Kills: kills(0, 2)})
	s.Send(&apipb.Orders{Epoch: 3, Index: 1, Launches: launches(0, 4), Kills: kills(0, 4)})
	f.expectCalls("launch 2 on 0 as ana", "launch 4 on 0 as ana", "kill 4 on 0")
}

func TestKillOfUnknownContainerIsAnsweredWithoutTheHost(t *testing.T) {
	f := newFixture(t, 1)
	s := f.attach()
	s.Send(&apipb.Orders{Index: 1, Kills: kills(0, 7)})
	report := expectNews(t, s, "exit 7 on 0: -1, lost true")
	s.Send(&apipb.Orders{Index: 2, Acknowledged: report.Sequence})
	s.Send(&apipb.Orders{Index: 3, Specs: specOf("ana"), Launches: launches(0, 8)})
	f.expectCalls("launch 8 on 0 as ana")
}

func TestLaunchWithoutSpecEndsTheStream(t *testing.T) {
	f := newFixture(t, 1)
	s := f.attach()
	master := launches(0, 1)
	master[0].Spec = specOf("bob")[0]
	s.Send(&apipb.Orders{Index: 1, Specs: specOf("ana"), Launches: master})
	s.Send(&apipb.Orders{Index: 2, ForgetSpecs: true, Launches: launches(0, 2)})
	f.expectCalls("launch 1 on 0 as bob")
	expectNews(t, f.leader.Accept(), "register n0 with [1]")
}

func TestResizeLastsAsLongAsItsStream(t *testing.T) {
	f := newFixture(t, 2, func(o *Options) { o.Nodes[1].Capacity = &apipb.Resources{MemoryMb: 10} })
	resize := func(node uint32, mb int64) *apipb.Resize {
		return &apipb.Resize{Node: node, Capacity: &apipb.Resources{MemoryMb: mb}}
	}
	s := f.attach()
	s.Send(&apipb.Orders{Index: 5, Specs: specOf("ana"), Launches: launches(1, 1), Resizes: []*apipb.Resize{resize(1, 20)}})
	s.Send(&apipb.Orders{Index: 4, Resizes: []*apipb.Resize{resize(0, 30)}})
	f.expectCalls("resize 1 to 20", "launch 1 on 1 as ana", "resize 0 to 30")

	s.Send(&apipb.Orders{Index: 6, Resizes: []*apipb.Resize{resize(2, 40)}})
	s = f.leader.Accept()
	if registered := s.News().Registrations[1].Capacity.MemoryMb; registered != 10 {
		t.Errorf("the node registered %d MB, not what it declares", registered)
	}
	s.Send(&apipb.Orders{Index: 7, Resizes: []*apipb.Resize{resize(0, 30)}})
	s.Send(&apipb.Orders{Index: 8, Kills: kills(1, 1)})
	f.expectCalls("resize 0 to 30", "resize 1 to 10", "kill 1 on 1")
}

func TestReportsKeepToTheLimits(t *testing.T) {
	const nodes, exits = 2_500, 15_000
	f := newFixture(t, nodes, func(o *Options) {
		for i := range uint64(exits) {
			o.Nodes[i%nodes].Containers = append(o.Nodes[i%nodes].Containers, container(i).Proto())
		}
	})
	// 5 MB in all, with each text cut in the middle of a character.
	long := strings.Repeat("€", 400)
	for i := range uint64(exits) {
		exit := Exit{ID: container(i)}
		if i >= maxExits {
			exit.Diagnostics = long
		}
		f.ReportExit(exit)
	}
	f.start()
	s := f.leader.Accept()
	for registered, exited := 0, 0; exited < exits; {
		r := s.News()
		if len(r.Exits) == 0 {
			s.Send(&apipb.Orders{Acknowledged: r.Sequence})
		}
		registered, exited = registered+len(r.Registrations), exited+len(r.Exits)
		if len(r.Registrations) > maxRegistrations || len(r.Exits) > maxExits || exited > 0 && registered != nodes {
			t.Fatalf("%d registrations and %d exits, with %d nodes registered", len(r.Registrations), len(r.Exits), registered)
		}
		if i := slices.IndexFunc(r.Exits, func(e *apipb.Exit) bool { return len(e.Diagnostics) > maxDiagnostics }); i >= 0 {
			t.Fatalf("diagnostics of %d bytes", len(r.Exits[i].Diagnostics))
		}
	}
}

func TestRegistrationsWaitForEarlierOnesToBeAcknowledged(t *testing.T) {
	f := newFixture(t, (registrationWindow+1)*maxRegistrations)
	f.start()
	s := f.leader.Accept()
	for range registrationWindow {
		s.News()
	}
	s.Send(&apipb.Orders{HeartbeatMs: 5})
	for range 3 {
		if r := s.Report(); len(r.Registrations) > 0 || len(r.Heartbeats) != registrationWindow*maxRegistrations {
			t.Fatalf("%d registrations and %d heartbeats came before any acknowledgement", len(r.Registrations), len(r.Heartbeats))
		}
	}
	s.Send(&apipb.Orders{Acknowledged: 1, HeartbeatMs: 3_600_000})
	if r := s.News(); len(r.Registrations) != maxRegistrations {
		t.Fatalf("%d registrations followed the acknowledgement", len(r.Registrations))
	}
}

func TestHeartbeatsNameEveryNode(t *testing.T) {
	f := newFixture(t, 3)
	s := f.attach()
	s.Send(&apipb.Orders{HeartbeatMs: 1})
	for range 100 {
		if r := s.Report(); !slices.Equal(r.Heartbeats, []uint32{0, 1, 2}) {
			t.Fatalf("heartbeats %v", r.Heartbeats)
		}
	}
}

func TestDepartureComesBeforeAndAfterTheExitsOnEveryStream(t *testing.T) {
	f := newFixture(t, 1)
	s := f.attach()
	s.Send(&apipb.Orders{Index: 1, Specs: specOf("ana"), Launches: launches(0, 1)})
	f.expectCalls("launch 1 on 0 as ana")
	f.Depart(true)
	f.ReportExit(Exit{ID: container(1), Status: 143, Lost: true})
	expectNews(t, s, "depart 0, restarting true")
	expectNews(t, s, "exit 1 on 0: 143, lost true")
	f.Depart(false)
	expectNews(t, s, "depart 0, restarting false")

	s.End(errNewLeader)
	s = f.leader.Accept()
	expectNews(t, s, "register n0 with [1]", "depart 0, restarting true")
	last := expectNews(t, s, "exit 1 on 0: 143, lost true", "depart 0, restarting false")
	s.Send(&apipb.Orders{Index: 2, Acknowledged: last.Sequence})
	f.expectCalls("forget 1")
	if err := errors.Join(linktest.Await(t, "the end of Run", f.result), f.AwaitDeparture(t.Context())); err != nil {
		t.Fatal(err)
	}
}

func TestDepartureWithoutALeaderIsGivenUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.attach()
	f.Depart(true)
	if err := f.AwaitDeparture(t.Context()); !errors.Is(err, ErrUnheard) {
		t.Fatal(err)
	}
}

func TestRefusalEndsRun(t *testing.T) {
	for _, code := range []codes.Code{codes.InvalidArgument, codes.PermissionDenied, codes.FailedPrecondition, codes.ResourceExhausted, codes.Unauthenticated} {
		f := newFixture(t, 1)
		f.attach().End(status.Error(code, "the reason"))
		if err := linktest.Await(t, "the end of Run", f.result); !errors.Is(err, ErrRefused) || !strings.HasSuffix(err.Error(), ": the reason") {
			t.Errorf("%v gave %v", code, err)
		}
	}
}

func TestTakenNameIsRetriedAndThenRefused(t *testing.T) {
	f := newFixture(t, 1)
	f.conflictPatience = 200 * time.Millisecond
	f.start()
	for tries := 0; ; tries++ {
		select {
		case s := <-f.leader.Streams():
			s.End(status.Error(codes.AlreadyExists, "taken"))
		case err := <-f.result:
			if !errors.Is(err, ErrRefused) || tries < 2 {
				t.Fatalf("after %d tries: %v", tries, err)
			}
			return
		}
	}
}

func TestOrdersOfAnotherClusterEndRun(t *testing.T) {
	f := newFixture(t, 1, func(o *Options) { o.Position.Cluster = 5 })
	f.attach().Send(&apipb.Orders{Index: 1, Specs: specOf("ana"), Launches: launches(0, 1)})
	if err := linktest.Await(t, "the end of Run", f.result); !errors.Is(err, ErrRefused) || len(f.calls) > 0 {
		t.Fatalf("%v, after %d calls of the host", err, len(f.calls))
	}
}

func TestWaitingLogQueryHoldsUpNoOther(t *testing.T) {
	f := newFixture(t, 1)
	f.attach().Send(&apipb.Orders{LogQueries: []*apipb.LogQuery{
		{Id: "slow", WaitMs: 60_000, Cursors: []*apipb.LogCursor{{ContainerId: "a"}}},
		{Id: "quick", Cursors: []*apipb.LogCursor{{ContainerId: "b"}}},
	}})
	if d := f.leader.Delivery(); d.QueryId != "quick" || d.Chunks[0].ContainerId != "b" {
		t.Fatalf("delivered %v", d)
	}
}
