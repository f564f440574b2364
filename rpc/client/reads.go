package client

import (
	"context"
	"slices"
	"time"

	"capstan/proto/apipb"
)

// Each ReadLogs call costs the leader a log entry, so these keep the calls few.
const (
	// cursorsPerRead is the most that the API takes in one call.
	cursorsPerRead = 1000
	// maxReads leaves most of a connection's 4,096 calls free, so that a kill never queues behind polls.
	maxReads = 1000
	// readSpacing is the time between one stream's reads, on average, once they have caught up with the output.
	readSpacing = 2 * time.Millisecond
	// crowdedWait replaces the long poll while other output awaits its turn.
	crowdedWait = maxReads * readSpacing
	// firstGrace is how long a poll may go on before a new run interrupts it.
	firstGrace = 100 * time.Millisecond
	// The pause after finding an agent away grows with its absence, between these.
	leastAwayPause, mostAwayPause = 50 * time.Millisecond, time.Second
)

// A source is a node with output to read. One call at a time reads all of its runs.
type source struct {
	node string
	// tails are those that are in no call now.
	tails []*tail
	// interrupt, if set, ends the poll in progress once it has had its grace.
	interrupt func()
	// grace doubles with each interruption in a row, so that new runs cannot keep a slow call from ever ending.
	grace time.Duration
	// awaySince is since when its agent has been unreachable, or zero.
	awaySince time.Time
}

func (s *logStream) sourceOf(node string) *source {
	from := s.sources[node]
	if from == nil {
		from = &source{node: node, grace: firstGrace}
		s.sources[node], s.turns = from, append(s.turns, from)
	}
	return from
}

func (from *source) add(t *tail) {
	from.tails = append(from.tails, t)
	if from.interrupt != nil {
		from.interrupt()
		from.interrupt = nil
	}
}

func (s *logStream) startReads(ctx context.Context) {
	for len(s.turns) > 0 && s.reads < maxReads {
		from := s.turns[0]
		s.turns = s.turns[1:]
		s.startRead(ctx, from)
	}
}

func (s *logStream) startRead(ctx context.Context, from *source) {
	count := min(len(from.tails), cursorsPerRead)
	tails := from.tails[:count]
	from.tails = from.tails[count:]
	request := &apipb.ReadLogsRequest{AppId: s.id, Node: from.node}
	for _, t := range tails {
		request.Cursors = append(request.Cursors, t.cursor)
	}
	began := time.Now()
	call, cancel := context.WithCancel(ctx)
	switch {
	case !s.options.Follow:
	case len(s.sources) > maxReads || len(from.tails) > 0:
		request.WaitMs = uint32(crowdedWait.Milliseconds())
	default:
		request.WaitMs = pollMs
		from.interrupt = func() { after(from.grace-time.Since(began), cancel) }
	}
	s.reads++
	go func() {
		defer cancel()
		reply, err := s.apps.ReadLogs(call, request)
		if err != nil && call.Err() != nil {
			s.post(ctx, nil, func() error {
				from.tails, from.grace = append(from.tails, tails...), 2*from.grace
				return s.endRead(from)
			})
			return
		}
		s.post(ctx, err, func() error {
			from.interrupt, from.grace = nil, firstGrace
			err := s.takeReply(from, tails, reply)
			// The read keeps its place meanwhile, which is what bounds the rate of all of them.
			after(s.pauseAfter(from, reply, time.Since(began)), func() { s.post(ctx, nil, func() error { return s.endRead(from) }) })
			return err
		})
	}()
}

func (s *logStream) takeReply(from *source, tails []*tail, reply *apipb.ReadLogsResponse) error {
	if !reply.GetUnreachable() {
		from.awaySince = time.Time{}
	} else if from.awaySince.IsZero() {
		from.awaySince = time.Now()
	}
	for i, t := range tails {
		var piece Output
		if reply.GetUnreachable() {
			piece = s.giveUpOn(from, reply.GetRemoved())
		} else {
			piece = s.advance(t, reply.GetChunks()[i])
		}
		if !piece.Last {
			from.tails = append(from.tails, t)
		}
		if err := s.pass(t, piece); err != nil {
			return err
		}
	}
	return nil
}

// pauseAfter returns how long a node is left alone after a read. Output that is there to be had is never held up.
func (s *logStream) pauseAfter(from *source, reply *apipb.ReadLogsResponse, took time.Duration) time.Duration {
	spacing := time.Duration(s.reads-1)*readSpacing - took
	behind := slices.ContainsFunc(reply.GetChunks(), func(chunk *apipb.LogChunk) bool { return !chunk.GetCaughtUp() })
	switch {
	case len(from.tails) == 0 || reply.GetRemoved():
		return 0
	case reply.GetUnreachable():
		return max(spacing, min(leastAwayPause+time.Since(from.awaySince)/4, mostAwayPause))
	case behind || !s.options.Follow || Ended(s.app):
		return 0
	default:
		return spacing
	}
}

// endRead is an event, and never fails.
func (s *logStream) endRead(from *source) error {
	if s.reads--; len(from.tails) > 0 {
		s.turns = append(s.turns, from)
	} else {
		delete(s.sources, from.node)
	}
	return nil
}
