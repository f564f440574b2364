package memory

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"capstan/proto/apipb"
)

var etl = Queue{Path: "root.etl"}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyChangesAreKept(t *testing.T) {
	m := New(0)
	for at, mb := range []int64{0, 5, 5, 5, 7} {
		m.NoteQueues(int64(at), map[Queue]Use{etl: {MemoryMB: mb}, {Path: "root.idle"}: {}})
	}
	m.NoteQueues(9, nil)
	same(t, m.Recall(nil).GetQueues(), []*apipb.QueueSeries{{Queue: etl.Path, Samples: []*apipb.QueueSample{{At: 1, MemoryMb: 5}, {At: 4, MemoryMb: 7}, {At: 9}}}})

	m.Forget(5+span.Milliseconds(), 0)
	same(t, m.History(etl, 0).GetSamples(), []*apipb.QueueSample{{At: 4, MemoryMb: 7}, {At: 9}})
	m.Forget(10+span.Milliseconds(), 0)
	same(t, len(m.queues), 0)
}

func TestBusyQueuesShareABound(t *testing.T) {
	const queues, rounds = 2000, 150
	m := New(0)
	for at := int64(1); at <= rounds; at++ {
		uses := map[Queue]Use{}
		for i := range queues {
			uses[Queue{Path: fmt.Sprint(i)}] = Use{VCores: at}
		}
		m.NoteQueues(at, uses)
	}
	m.Forget(rounds, 0)
	history := m.History(Queue{Path: "7"}, rounds)
	same(t, len(history.GetSamples()), maxSamples/queues)
	same(t, history.GetSince(), int64(rounds-maxSamples/queues+1))
}

func TestARestartedReplicaLearnsThePast(t *testing.T) {
	old, restarted := New(100), New(900)
	won := &apipb.Election{Term: 2, Leader: "s1", At: 205, GapMs: 300}
	old.NoteElection(&apipb.Election{Term: 2, Leader: "s1", At: 200})
	old.NoteElection(won)
	old.NoteElection(&apipb.Election{Term: 2, Leader: "s1", At: 500, GapMs: 595})
	old.NoteQueues(300, map[Queue]Use{etl: {VCores: 1}})
	old.NoteSignOuts(map[string]int64{"ana": 400})
	restarted.NoteElection(&apipb.Election{Term: 2, Leader: "s1", At: 900})
	restarted.NoteQueues(950, map[Queue]Use{etl: {VCores: 2}})
	for range 2 {
		same(t, restarted.Merge("s1", old.Recall(nil)), int64(300))
	}
	same(t, restarted.History(etl, 1000), &apipb.HistoryResponse{
		Elections: []*apipb.Election{won}, Samples: []*apipb.QueueSample{{At: 300, Vcores: 1}, {At: 950, Vcores: 2}}, Since: 100, Now: 1000,
	})
	same(t, restarted.SignedOut("ana"), int64(400))
	same(t, len(old.Recall(&apipb.RecallRequest{After: 300}).GetQueues()), 0)

	for term := range uint64(2 * maxElections) {
		old.NoteElection(&apipb.Election{Term: term})
	}
	same(t, old.History(etl, 0).GetElections()[0].GetTerm(), uint64(maxElections))
}
