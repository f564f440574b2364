package packing

import (
	"math/rand/v2"
	"testing"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

func randomRecord(random *rand.Rand, scratch *Scratch) *logpb.Record {
	id := ids.Container{App: random.Uint32(), Attempt: random.Uint32(), Sequence: random.Uint64()}
	switch random.IntN(10) {
	case 0:
		return &logpb.Record{Kind: &logpb.Record_Clock{Clock: random.Int64()}}
	case 1:
		return &logpb.Record{Kind: &logpb.Record_ContainerStarted{ContainerStarted: &logpb.ContainerStarted{Id: id.Proto(), Command: &modelpb.Command{}}}}
	case 2:
		return scratch.Started(id)
	case 5:
		return scratch.Visited(random.Uint32(), ids.App{Stamp: int64(random.Uint64()), Number: id.App}, random.IntN(2) == 0)
	case 6:
		return &logpb.Record{Kind: &logpb.Record_VisitChanged{VisitChanged: &logpb.VisitChanged{Visit: &logpb.Visit{App: id.App}, Ended: true}}}
	case 3, 4:
		return scratch.Ended(id, modelpb.RunState(random.IntN(6)), random.Int32N(4)/3, "x"[:random.IntN(4)/3], random.IntN(4) == 0)
	default:
		return scratch.Allocated(id.App, id.Attempt, random.Uint32(), logpb.Locality(random.IntN(3)))
	}
}

func TestAListUnpacksToTheRecordsThatWentIn(t *testing.T) {
	var list List
	for seed := range uint64(10) {
		random, scratch, want, got := rand.New(rand.NewPCG(seed, 0)), NewScratch(), &logpb.Batch{}, &logpb.Batch{}
		list = list.Next()
		for range 100 + random.IntN(1000) {
			record := randomRecord(random, scratch)
			want.Records = append(want.Records, proto.CloneOf(record))
			list.Add(record)
		}
		for record := range Unpacked(list.Records) {
			got.Records = append(got.Records, proto.CloneOf(record))
		}
		if !proto.Equal(got, want) || list.Length != len(want.Records) || len(list.Records) >= list.Length {
			t.Errorf("seed %d: %d records were packed into %d, and came out as %d others", seed, len(want.Records), len(list.Records), len(got.Records))
		}
	}
}

// A field that is added to one of these must be packed too, or keep its record from being packed.
func TestPackingKnowsEveryField(t *testing.T) {
	for message, fields := range map[proto.Message]int{&logpb.ContainerAllocated{}: 4, &logpb.ContainerStarted{}: 2, &logpb.ContainerEnded{}: 7, &logpb.VisitChanged{}: 4, &logpb.Visit{}: 3} {
		if described := message.ProtoReflect().Descriptor(); described.Fields().Len() != fields {
			t.Errorf("%s has changed; see stepOf", described.Name())
		}
	}
}
