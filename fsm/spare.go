package fsm

import "capstan/proto/logpb"

// maxSpareLag is how many batches may follow a spare. More mean that the leader is back.
const maxSpareLag = 64

// A spare is a copy that was made ahead of need, and the batches that have been admitted since.
type spare struct {
	*freeze
	since []*logpb.Batch
}

// Anticipate starts the copy that a takeover would need, so that it is made during the election. The result gives it up.
func (f *FSM) Anticipate() (drop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.frozen == nil {
		f.spare = &spare{freeze: f.freeze()}
	}
	return func() { f.takeSpare() }
}

func (f *FSM) takeSpare() (s *spare) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s, f.spare = f.spare, nil
	return s
}

// keepForSpare follows a batch's admission. The caller holds the mutex.
func (f *FSM) keepForSpare(batch *logpb.Batch) {
	if s := f.spare; s != nil && len(s.since) < maxSpareLag {
		s.since = append(s.since, batch)
	} else {
		f.spare = nil
	}
}

// Draft is Clone for a new leader, and uses the spare if there is one.
func (f *FSM) Draft() *Image {
	s := f.takeSpare()
	if s == nil {
		return f.Clone()
	}
	draft := s.image()
	for _, batch := range s.since {
		draft.batches++
		// The FSM meets the same refusals, and reports them.
		_ = draft.carryOut(batch)
	}
	// The leader reads the FSM's clock and identity too.
	f.mu.Lock()
	defer f.mu.Unlock()
	f.thaw()
	return draft
}
