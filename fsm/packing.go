package fsm

import (
	"iter"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
)

// Nearly all records start or end a container. As messages of their own they would cost
// every replica more to decode than to apply, so an entry holds each run of them as plain numbers.

// Encode returns a batch as a log entry. It leaves the batch unfit for further use.
func Encode(batch *logpb.Batch) ([]byte, error) {
	packed, run := batch.Records[:0], (*logpb.ContainerSteps)(nil)
	for _, record := range batch.GetRecords() {
		step, plain := stepOf(record)
		if !plain {
			packed, run = append(packed, record), nil
			continue
		}
		if run == nil {
			run = &logpb.ContainerSteps{}
			packed = append(packed, &logpb.Record{Kind: &logpb.Record_ContainerSteps{ContainerSteps: run}})
		}
		run.Words = append(run.Words, step[:]...)
	}
	batch.Records = packed
	return proto.Marshal(batch)
}

// A step is one record of ContainerSteps, which log.proto describes.
type step [4]uint64

const (
	allocated = iota
	started
	ended
	// The rest of a step's first word is its locality or outcome.
	kindBits = 2
)

func stepOf(record *logpb.Record) (_ step, plain bool) {
	switch kind := record.GetKind().(type) {
	case *logpb.Record_ContainerAllocated:
		r := kind.ContainerAllocated
		return step{uint64(r.GetLocality())<<kindBits + allocated, uint64(r.GetApp()), uint64(r.GetAsk()), uint64(r.GetNode())}, true
	case *logpb.Record_ContainerStarted:
		id := kind.ContainerStarted.GetId()
		return step{started, uint64(id.GetApp()), uint64(id.GetAttempt()), id.GetSequence()}, kind.ContainerStarted.GetCommand() == nil
	case *logpb.Record_ContainerEnded:
		r := kind.ContainerEnded
		return step{uint64(r.GetOutcome())<<kindBits + ended, uint64(r.GetApp()), uint64(r.GetAttempt()), r.GetSequence()},
			r.GetExitStatus() == 0 && r.GetDiagnostics() == "" && !r.GetAskAgain()
	default:
		return step{}, false
	}
}

// readable reports whether this binary knows all that a record holds.
func readable(record *logpb.Record) bool {
	words := record.GetContainerSteps().GetWords()
	for ; len(words) >= len(step{}); words = words[len(step{}):] {
		if words[0]&(1<<kindBits-1) > ended {
			return false
		}
	}
	return record.GetKind() != nil && len(words) == 0
}

// unpacked lists a batch's records one by one. One that was a step is good only until the next.
func unpacked(batch *logpb.Batch) iter.Seq[*logpb.Record] {
	return func(yield func(*logpb.Record) bool) {
		var scratch *unpacker
		for _, record := range batch.GetRecords() {
			run := record.GetContainerSteps()
			if run == nil && !yield(record) {
				return
			} else if run != nil && scratch == nil {
				scratch = newUnpacker()
			}
			for words := run.GetWords(); len(words) > 0; words = words[len(step{}):] {
				if !yield(scratch.record(step(words))) {
					return
				}
			}
		}
	}
}

type unpacker struct {
	allocated logpb.ContainerAllocated
	started   modelpb.ContainerId
	ended     logpb.ContainerEnded
	records   [ended + 1]logpb.Record
}

func newUnpacker() *unpacker {
	u := &unpacker{}
	u.records[allocated].Kind = &logpb.Record_ContainerAllocated{ContainerAllocated: &u.allocated}
	u.records[started].Kind = &logpb.Record_ContainerStarted{ContainerStarted: &logpb.ContainerStarted{Id: &u.started}}
	u.records[ended].Kind = &logpb.Record_ContainerEnded{ContainerEnded: &u.ended}
	return u
}

func (u *unpacker) record(s step) *logpb.Record {
	kind, detail, app := s[0]&(1<<kindBits-1), s[0]>>kindBits, uint32(s[1])
	switch kind {
	case allocated:
		u.allocated.Locality, u.allocated.App, u.allocated.Ask, u.allocated.Node = logpb.Locality(detail), app, uint32(s[2]), uint32(s[3])
	case started:
		u.started.App, u.started.Attempt, u.started.Sequence = app, uint32(s[2]), s[3]
	default:
		u.ended.Outcome, u.ended.App, u.ended.Attempt, u.ended.Sequence = modelpb.RunState(detail), app, uint32(s[2]), s[3]
	}
	return &u.records[kind]
}
