package cluster

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// followers is how far each has come in the newest term, which Raft keeps to itself.
type followers struct {
	mu       sync.Mutex
	term     uint64
	began    time.Time
	progress map[raft.ServerID]progress
}

type progress struct {
	matched uint64
	heard   time.Time
}

// enter forgets earlier terms. The caller holds the lock.
func (f *followers) enter(term uint64) {
	if term > f.term {
		f.term, f.began, f.progress = term, time.Now(), map[raft.ServerID]progress{}
	}
}

// note takes in a follower's answer. A heartbeat confirms index 0.
func (f *followers) note(term uint64, id raft.ServerID, confirmed uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.enter(term); term == f.term && term > 0 {
		f.progress[id] = progress{max(f.progress[id].matched, confirmed), time.Now()}
	}
}

// of counts the silence of one that has never answered from the beginning of the term.
func (f *followers) of(term uint64, id raft.ServerID) (matched uint64, heard time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.enter(term)
	if known, answered := f.progress[id]; answered {
		return known.matched, known.heard
	}
	return 0, f.began
}
