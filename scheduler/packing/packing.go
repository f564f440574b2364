// Package packing holds each run of plain allocations, starts, ends and visits as numbers. Nearly all records
// are of those kinds, and as messages they would cost more to make, collect and decode than to apply.
package packing

import (
	"iter"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

// A List gathers the records of one log entry.
type List struct {
	Records []*logpb.Record
	// Length counts the records that were added.
	Length int
	// run is the last record's, if that is packed.
	run *logpb.ContainerSteps
	// spare is room for further words.
	spare []uint64
}

// Next returns an empty list with room for as much as this one holds.
func (l *List) Next() List { return List{spare: make([]uint64, 0, l.Length*len(step{}))} }

// Add keeps the record, unless it is one of a Scratch's.
func (l *List) Add(record *logpb.Record) {
	l.Length++
	step, plain := stepOf(record)
	if !plain {
		if record.GetContainerEnded() != nil {
			record = proto.CloneOf(record)
		}
		if l.run != nil {
			l.spare = l.run.Words[len(l.run.Words):]
		}
		l.Records, l.run = append(l.Records, record), nil
		return
	}
	if l.run == nil {
		l.run = &logpb.ContainerSteps{Words: l.spare}
		l.Records = append(l.Records, &logpb.Record{Kind: &logpb.Record_ContainerSteps{ContainerSteps: l.run}})
	}
	l.run.Words = append(l.run.Words, step[0], step[1], step[2], step[3])
}

// A step is one record of ContainerSteps, which log.proto describes.
type step [4]uint64

const (
	allocated = iota
	started
	ended
	visited
	kinds
	// The rest of a step's first word is its locality, its outcome, or whether it is counted.
	kindBits = 3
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
	case *logpb.Record_VisitChanged:
		r, first := kind.VisitChanged, uint64(visited)
		if r.GetVisit().GetCounted() {
			first += 1 << kindBits
		}
		return step{first, uint64(r.GetVisit().GetApp()), uint64(r.GetNode()), uint64(r.GetVisit().GetStamp())}, r.GetVisit() != nil && !r.GetEnded() && r.GetLogs() == 0
	default:
		return step{}, false
	}
}

// Readable reports whether this binary knows all that a record holds.
func Readable(record *logpb.Record) bool {
	words := record.GetContainerSteps().GetWords()
	for ; len(words) >= len(step{}); words = words[len(step{}):] {
		if words[0]&(1<<kindBits-1) >= kinds {
			return false
		}
	}
	return record.GetKind() != nil && len(words) == 0
}

// Unpacked lists records one by one. One that was a step is good only until the next.
func Unpacked(records []*logpb.Record) iter.Seq[*logpb.Record] {
	return func(yield func(*logpb.Record) bool) {
		var scratch *Scratch
		for _, record := range records {
			run := record.GetContainerSteps()
			if run == nil && !yield(record) {
				return
			} else if run != nil && scratch == nil {
				scratch = NewScratch()
			}
			for words := run.GetWords(); len(words) > 0; words = words[len(step{}):] {
				if !yield(scratch.record(step(words))) {
					return
				}
			}
		}
	}
}

func (s *Scratch) record(words step) *logpb.Record {
	kind, detail, app := words[0]&(1<<kindBits-1), words[0]>>kindBits, uint32(words[1])
	id := ids.Container{App: app, Attempt: uint32(words[2]), Sequence: words[3]}
	switch kind {
	case allocated:
		return s.Allocated(app, uint32(words[2]), uint32(words[3]), logpb.Locality(detail))
	case started:
		return s.Started(id)
	case visited:
		return s.Visited(uint32(words[2]), ids.App{Stamp: int64(words[3]), Number: app}, detail != 0)
	default:
		return s.Ended(id, modelpb.RunState(detail), 0, "", false)
	}
}
