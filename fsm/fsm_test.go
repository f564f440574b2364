package fsm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler/schedulertest"
	"capstan/scheduler/state"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFSM(t *testing.T) *FSM {
	return New(hclog.NewNullLogger(), func(err error) { t.Errorf("halted: %v", err) })
}

func entry(index, term uint64, batch *logpb.Batch) *raft.Log {
	return &raft.Log{Index: index, Term: term, Data: must(proto.Marshal(batch))}
}

func digest(f *FSM) string { return must(f.Clone().Digest()) }

// save takes a snapshot now, and encodes it when the result is called.
func save(f *FSM) func() []byte {
	taken := must(f.Snapshot()).(snapshot)
	return func() []byte {
		var encoded bytes.Buffer
		return must(&encoded, taken.image().write(&encoded, taken.index)).Bytes()
	}
}

func restore(f *FSM, encoded []byte) error { return f.Restore(io.NopCloser(bytes.NewReader(encoded))) }

// history plays a seeded workload, and gives each batch to visit with the draft that sealed it.
// Now and then it fails over to a clone of what next returns.
func history(t *testing.T, seed uint64, batches int, next func() *Image, visit func(*raft.Log, *Image)) {
	w := schedulertest.NewWorkload(t, seed)
	draft, term := NewImage(), uint64(1)
	draft.State = w.State()
	for index := uint64(1); index <= uint64(batches); index++ {
		batch := &logpb.Batch{}
		for range w.Random.IntN(10) {
			w.Step()
		}
		if w.Random.IntN(3) == 0 {
			receipt := &logpb.Receipt{User: fmt.Sprint("user", index%3), Id: fmt.Append(nil, index), Expires: w.Now() + w.Random.Int64N(30_000), Outcome: []byte("done")}
			draft.Receipts.Add(receipt)
			batch.Receipts = append(batch.Receipts, receipt)
		}
		batch.Records = w.Drain().Records
		draft.Seal(batch, term)
		visit(entry(index, term, batch), draft)
		if w.Random.IntN(15) == 0 {
			draft, term = next(), term+1
			w.Lead(draft.State, nil, w.Now())
			w.Restart()
		}
	}
}

func apply(t *testing.T, f *FSM, log *raft.Log) {
	t.Helper()
	if err := f.Apply(log); err != nil {
		t.Fatalf("entry %d: %v", log.Index, err)
	}
}

func TestTheDraftEqualsEveryReplica(t *testing.T) {
	for seed := range uint64(25) {
		first, second := newFSM(t), newFSM(t)
		history(t, seed, 80, first.Clone, func(log *raft.Log, draft *Image) {
			apply(t, first, log)
			apply(t, second, log)
			if want := must(draft.Digest()); digest(first) != want || digest(second) != want {
				t.Fatalf("seed %d: the replicas differ from the draft after entry %d", seed, log.Index)
			}
		})
	}
}

// derived lists what a snapshot leaves out, and must be rebuilt the same.
func derived(s *state.State) string {
	var text strings.Builder
	for node := range s.Nodes(0) {
		fmt.Fprintln(&text, node.Free, node.Leaving, node.Containers(), node.Reservations)
	}
	for app := range s.Apps(0) {
		fmt.Fprintln(&text, app.Succeeded, app.Failed, app.Unstarted, app.CommandBytes, app.Containers(), app.Latest.Len(), app.History)
		for task := range uint32(app.Latest.Len()) {
			fmt.Fprintln(&text, app.Latest.At(task))
		}
		for _, ask := range app.Outstanding {
			fmt.Fprintln(&text, ask.Number, ask.Priority, ask.RequestID, ask.Size, ask.Label, ask.Master, ask.Strict, ask.Places, ask.Wanted, ask.Count, ask.Reservations)
		}
		held := map[string]state.Usage{}
		for _, usage := range app.Usage {
			if !usage.Allocated.IsZero() || !usage.Reserved.IsZero() {
				held[usage.Label] = usage
			}
		}
		fmt.Fprintln(&text, held)
	}
	return text.String()
}

func TestASnapshotAndItsTailEqualTheWholeLog(t *testing.T) {
	for seed := range uint64(25) {
		whole, restored := newFSM(t), newFSM(t)
		var tail []*raft.Log
		encode := save(whole)
		// Leaders come from the restored replica, so that decisions rest on what it has rebuilt.
		catchUp := func() *Image {
			// Encoding comes after later entries, as Raft's Persist runs beside Apply.
			if err := restore(restored, encode()); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for _, log := range tail {
				apply(t, restored, log)
			}
			if digest(restored) != digest(whole) || restored.Index() != whole.Index() || derived(restored.image.State) != derived(whole.image.State) {
				t.Fatalf("seed %d: a snapshot and %d entries differ from the whole log at %d", seed, len(tail), whole.Index())
			}
			return restored.Clone()
		}
		history(t, seed, 100, catchUp, func(log *raft.Log, _ *Image) {
			apply(t, whole, log)
			if tail = append(tail, log); len(tail) == 7 {
				catchUp()
				encode, tail = save(whole), nil
			}
		})
	}
}

func TestTheDigestCoversReceiptsAndIsStillWithoutChanges(t *testing.T) {
	f, last := newFSM(t), ""
	history(t, 1, 100, f.Clone, func(log *raft.Log, _ *Image) {
		apply(t, f, log)
		image := f.Clone()
		image.batches = 0
		batch, now := must(decode(log, Format)), must(image.Digest())
		if len(batch.GetReceipts()) > 0 && now == last || len(batch.GetRecords())+len(batch.GetReceipts()) == 0 && now != last && last != "" {
			t.Fatalf("entry %d, %v: the digest went from %s to %s", log.Index, batch, last, now)
		}
		last = now
	})
}

func clock(now int64) []*logpb.Record {
	return []*logpb.Record{{Kind: &logpb.Record_Clock{Clock: now}}}
}

func TestABatchCountsOnlyAfterItsPredecessorAndInItsTerm(t *testing.T) {
	f := newFSM(t)
	apply(t, f, entry(1, 2, &logpb.Batch{Format: Format, Term: 2, Records: clock(5)}))
	before := digest(f)
	for name, batch := range map[string]*logpb.Batch{
		"after a dropped one": {Term: 2, Predecessor: 2},
		"repeated":            {Term: 2, Predecessor: 0},
		"from an older term":  {Term: 1, Predecessor: 1},
	} {
		batch.Format, batch.Records = Format, clock(9)
		if err, _ := f.Apply(entry(f.Index()+1, 2, batch)).(error); !errors.Is(err, ErrOutOfTurn) || digest(f) != before {
			t.Errorf("a batch %s gave %v", name, err)
		}
	}
}

func TestARecordThatWouldOverCommitIsRefused(t *testing.T) {
	c := schedulertest.New(t, schedulertest.Properties("root.queues=a", "root.a.capacity=100"))
	c.Nodes(1, 8)
	app := c.Job("ana", "a", 2, 5)
	c.Schedule()
	second := &logpb.Record{Kind: &logpb.Record_ContainerAllocated{ContainerAllocated: &logpb.ContainerAllocated{Node: 1, App: app, Ask: 1}}}
	f := newFSM(t)
	err, _ := f.Apply(entry(1, 1, &logpb.Batch{Format: Format, Term: 1, Records: append(c.Drain().Records, second)})).(error)
	if !errors.Is(err, state.ErrInvariant) || f.image.State.Node(1).Containers() != 1 {
		t.Fatalf("got %v, and %d containers", err, f.image.State.Node(1).Containers())
	}
}

func TestReceiptsExpireByTheLogsTime(t *testing.T) {
	f := newFSM(t)
	apply(t, f, entry(1, 1, &logpb.Batch{Format: Format, Term: 1, Records: clock(100), Receipts: []*logpb.Receipt{{User: "ana", Id: []byte("x"), Expires: 100}}}))
	if receipts := f.image.Receipts; receipts.Find("ana", []byte("x")) == nil || receipts.Find("ben", []byte("x")) != nil {
		t.Fatal("the receipt should be there, and for its own user only")
	}
	apply(t, f, entry(2, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: 1, Records: clock(101)}))
	if f.image.Receipts.Find("ana", []byte("x")) != nil || f.image.Receipts.Held("ana") != 0 {
		t.Fatal("the receipt outlived its expiry")
	}
}

func TestAnUnreadableEntryStopsTheReplica(t *testing.T) {
	for want, log := range map[string]*raft.Log{
		"kind of record":   entry(1, 1, &logpb.Batch{Format: Format, Term: 1, Records: []*logpb.Record{{}}}),
		"format version 2": entry(1, 1, &logpb.Batch{Format: Format + 1, Term: 1}),
		"log entry 1":      {Index: 1, Term: 1, Data: []byte{0xff}},
	} {
		var halted error
		f := New(hclog.NewNullLogger(), func(err error) { halted = err })
		f.Apply(log)
		next := f.Apply(entry(2, 1, &logpb.Batch{Format: Format, Term: 1}))
		if _, err := f.Snapshot(); !errors.Is(halted, ErrUnreadable) || !strings.Contains(halted.Error(), want) || next == nil || err == nil {
			t.Errorf("halted with %v, then applied with %v and saved with %v", halted, next, err)
		}
	}
}

func TestAnUnreadableSnapshotChangesNothing(t *testing.T) {
	var halted error
	source, f := newFSM(t), New(hclog.NewNullLogger(), func(err error) { halted = err })
	history(t, 3, 40, source.Clone, func(log *raft.Log, _ *Image) { apply(t, source, log) })
	whole, before := save(source)(), digest(f)
	var newer bytes.Buffer
	must(protodelim.MarshalTo(&newer, &logpb.Header{Format: Format + 1}))
	if err := restore(f, newer.Bytes()); !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), "run a newer capstan") {
		t.Errorf("a newer format gave %v", err)
	}
	for length := len(whole) - 1; length >= 0; length -= 13 {
		if err := restore(f, whole[:length]); !errors.Is(err, ErrUnreadable) || !errors.Is(halted, err) || digest(f) != before {
			t.Fatalf("%d of %d bytes gave %v", length, len(whole), err)
		}
	}
}

func TestDigestWaitsForItsCheckpoint(t *testing.T) {
	f, got := newFSM(t), make(chan string)
	go func() { got <- must(f.Digest(context.Background(), 2)) }()
	apply(t, f, entry(1, 1, &logpb.Batch{Format: Format, Term: 1, Records: clock(1)}))
	apply(t, f, entry(2, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: 1, Records: clock(2), Checkpoint: true}))
	want := digest(f)
	apply(t, f, entry(3, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: 2, Records: clock(3)}))
	if at := <-got; at != want || at == digest(f) {
		t.Errorf("the checkpoint has the digest %s, want %s", at, want)
	}
	if _, err := f.Digest(context.Background(), 3); !errors.Is(err, ErrNoCheckpoint) {
		t.Errorf("an index without a checkpoint gave %v", err)
	}
}

func TestStepsThatAreCutShortOrOfAnUnknownKindAreUnreadable(t *testing.T) {
	for _, words := range [][]uint64{{0, 1, 1}, {4, 1, 1, 1}} {
		record := &logpb.Record{Kind: &logpb.Record_ContainerSteps{ContainerSteps: &logpb.ContainerSteps{Words: words}}}
		if _, err := decode(&raft.Log{Data: must(proto.Marshal(&logpb.Batch{Format: Format, Records: []*logpb.Record{record}}))}, Format); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%v gave %v", words, err)
		}
	}
}
