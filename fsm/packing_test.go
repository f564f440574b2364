package fsm

import (
	"errors"
	"testing"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler/schedulertest"
)

func TestAnEntryUnpacksToTheRecordsThatWentIn(t *testing.T) {
	for seed := range uint64(10) {
		w := schedulertest.NewWorkload(t, seed)
		for range 1000 {
			w.Step()
		}
		want := &logpb.Batch{Format: Format, Records: w.Drain().Records}
		packed, got := must(decode(&raft.Log{Data: must(Encode(proto.CloneOf(want)))}, Format)), &logpb.Batch{Format: Format}
		for record := range unpacked(packed) {
			got.Records = append(got.Records, proto.CloneOf(record))
		}
		if !proto.Equal(got, want) || len(packed.GetRecords()) >= len(want.GetRecords()) {
			t.Errorf("seed %d: %d records were packed into %d, and came out as %d others", seed, len(want.GetRecords()), len(packed.GetRecords()), len(got.GetRecords()))
		}
	}
}

// A field that is added to one of these must be packed too, or keep its record from being packed.
func TestPackingKnowsEveryField(t *testing.T) {
	for message, fields := range map[proto.Message]int{&logpb.ContainerAllocated{}: 4, &logpb.ContainerStarted{}: 2, &logpb.ContainerEnded{}: 7} {
		if described := message.ProtoReflect().Descriptor(); described.Fields().Len() != fields {
			t.Errorf("%s has changed; see stepOf", described.Name())
		}
	}
}

func TestStepsThatAreCutShortOrOfAnUnknownKindAreUnreadable(t *testing.T) {
	for _, words := range [][]uint64{{0, 1, 1}, {3, 1, 1, 1}} {
		record := &logpb.Record{Kind: &logpb.Record_ContainerSteps{ContainerSteps: &logpb.ContainerSteps{Words: words}}}
		if _, err := decode(&raft.Log{Data: must(proto.Marshal(&logpb.Batch{Format: Format, Records: []*logpb.Record{record}}))}, Format); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%v gave %v", words, err)
		}
	}
}
