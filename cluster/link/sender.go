package link

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

const (
	// maxRegistrations keeps a report from holding the scheduler for long.
	maxRegistrations = 50
	// registrationWindow is how many such reports may await acknowledgement, so that launches get their turn between them.
	registrationWindow = 2
	maxExits           = 10_000
	// partBytes bounds a report's registrations, and its diagnostics, so that it stays below gRPC's 4 MiB.
	partBytes = 1 << 20
	// exitGap is the pause after a report of exits. A lone exit goes at once, and a flood goes in lists.
	exitGap = time.Millisecond
)

// A sender writes a stream's reports.
type sender struct {
	*stream
	obeyed     Position
	containers [][]ids.Container // of each node, when the stream began

	sequence      uint64
	registered    int // nodes so far
	paused        int // nodes said to be restarting so far
	saidGoodbye   bool
	lastHeartbeat time.Time
}

// newSender must return before the stream's receiver starts.
func newSender(s *stream) *sender {
	return &sender{stream: s, obeyed: s.position, containers: s.ledger.rewind()}
}

func (s *sender) run(ctx context.Context) error {
	timer := time.NewTimer(defaultHeartbeat)
	defer timer.Stop()
	for ctx.Err() == nil && !s.saidGoodbye {
		report := s.nextReport()
		if report == nil {
			timer.Reset(time.Until(s.lastHeartbeat.Add(s.heartbeatInterval())))
			select {
			case <-ctx.Done():
			case <-s.news:
			case <-timer.C:
			}
			continue
		}
		if err := s.call.Send(report); err != nil {
			return err
		}
		if len(report.Exits) > 0 {
			time.Sleep(exitGap)
		}
	}
	return nil
}

// nextReport returns nil if there is nothing to say.
func (s *sender) nextReport() *apipb.Report {
	// Held throughout, so that no exit reported after Depart overtakes it.
	s.departure.mu.Lock()
	defer s.departure.mu.Unlock()
	wanted := s.departure.wanted

	report := &apipb.Report{Sequence: s.sequence + 1, Registrations: s.nextRegistrations()}
	complete := s.registered == len(s.nodes)
	reached := staying
	if wanted > staying && s.paused < s.registered {
		// Without exits, which the leader would take in before the departures.
		report.Departures = departures(s.handles[s.paused:s.registered], true)
		s.paused = s.registered
		if complete {
			reached = leftForNow
		}
	} else if complete {
		var all bool
		if report.Exits, all = s.ledger.takeUnsent(); all && wanted == leftForGood {
			report.Departures = departures(s.handles, false)
			s.saidGoodbye, reached = true, leftForGood
		}
	}
	if now := time.Now(); now.Sub(s.lastHeartbeat) >= s.heartbeatInterval() {
		s.lastHeartbeat = now
		if wanted == staying {
			report.Heartbeats = s.handles[:s.registered]
		}
	}
	if len(report.Registrations)+len(report.Exits)+len(report.Heartbeats)+len(report.Departures) == 0 {
		return nil
	}
	s.sequence++
	if len(report.Registrations)+len(report.Exits) > 0 || reached > staying {
		s.expect(receipt{sequence: s.sequence, registers: len(report.Registrations) > 0, exits: len(report.Exits), departure: reached})
	}
	return report
}

func (s *sender) nextRegistrations() (batch []*apipb.Registration) {
	if s.registered == len(s.nodes) || s.unacknowledged() >= registrationWindow {
		return nil
	}
	for size := 0; s.registered < len(s.nodes) && len(batch) < maxRegistrations && size < partBytes; s.registered++ {
		registration := proto.CloneOf(s.nodes[s.registered])
		registration.Cluster, registration.Epoch = s.obeyed.Cluster, s.obeyed.Epoch
		registration.Containers = make([]*modelpb.ContainerId, len(s.containers[s.registered]))
		for i, id := range s.containers[s.registered] {
			registration.Containers[i] = id.Proto()
		}
		size += proto.Size(registration)
		batch = append(batch, registration)
	}
	if s.registered == len(s.nodes) {
		s.containers = nil
	}
	return batch
}

func departures(handles []uint32, restarting bool) []*apipb.Departure {
	list := make([]*apipb.Departure, len(handles))
	for i, handle := range handles {
		list[i] = &apipb.Departure{Node: handle, Restarting: restarting}
	}
	return list
}
