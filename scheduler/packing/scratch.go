package packing

import (
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

// A Scratch makes records without allocating. Each is good only until the next of its kind.
type Scratch struct {
	allocated logpb.ContainerAllocated
	started   modelpb.ContainerId
	ended     logpb.ContainerEnded
	visited   logpb.VisitChanged
	records   [kinds]logpb.Record
}

// NewScratch returns one for a single goroutine.
func NewScratch() *Scratch {
	s := &Scratch{visited: logpb.VisitChanged{Visit: &logpb.Visit{}}}
	s.records[visited].Kind = &logpb.Record_VisitChanged{VisitChanged: &s.visited}
	s.records[allocated].Kind = &logpb.Record_ContainerAllocated{ContainerAllocated: &s.allocated}
	s.records[started].Kind = &logpb.Record_ContainerStarted{ContainerStarted: &logpb.ContainerStarted{Id: &s.started}}
	s.records[ended].Kind = &logpb.Record_ContainerEnded{ContainerEnded: &s.ended}
	return s
}

// Allocated returns a ContainerAllocated.
func (s *Scratch) Allocated(app, ask, node uint32, locality logpb.Locality) *logpb.Record {
	s.allocated.App, s.allocated.Ask, s.allocated.Node, s.allocated.Locality = app, ask, node, locality
	return &s.records[allocated]
}

// Started returns a ContainerStarted without a command.
func (s *Scratch) Started(id ids.Container) *logpb.Record {
	s.started.App, s.started.Attempt, s.started.Sequence = id.App, id.Attempt, id.Sequence
	return &s.records[started]
}

// Ended returns a ContainerEnded.
func (s *Scratch) Ended(id ids.Container, outcome modelpb.RunState, exitStatus int32, diagnostics string, askAgain bool) *logpb.Record {
	r := &s.ended
	r.App, r.Attempt, r.Sequence = id.App, id.Attempt, id.Sequence
	r.Outcome, r.ExitStatus, r.Diagnostics, r.AskAgain = outcome, exitStatus, diagnostics, askAgain
	return &s.records[ended]
}

// Visited returns the VisitChanged that begins a visit.
func (s *Scratch) Visited(node uint32, app ids.App, counted bool) *logpb.Record {
	visit := s.visited.Visit
	s.visited.Node, visit.Stamp, visit.App, visit.Counted = node, app.Stamp, app.Number, counted
	return &s.records[visited]
}
