// Package memory holds what the console shows of the past, and who has signed out of it.
//
// None of it is in the log. Replicas copy it from each other, so it lasts for as
// long as one of them runs. Merging is harmless to repeat, in any order.
package memory

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"capstan/proto/apipb"
)

const maxElections = 100

// Memory is safe for concurrent use. Times are Unix milliseconds. The messages that it takes and gives must not be changed.
type Memory struct {
	mu        sync.Mutex
	since     int64
	elections []*apipb.Election
	queues    map[Queue]*series
	signOuts  map[string]int64
	consoles  map[string]string
}

// New returns the memory of a replica that starts now.
func New(now int64) *Memory {
	return &Memory{since: now, queues: map[Queue]*series{}, signOuts: map[string]int64{}, consoles: map[string]string{}}
}

// NoteElection keeps the earliest news of each term's leader, and the winner's own before any other.
func (m *Memory) NoteElection(e *apipb.Election) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteElection(e)
}

func (m *Memory) noteElection(e *apipb.Election) {
	at, known := slices.BinarySearchFunc(m.elections, e, func(a, b *apipb.Election) int {
		return cmp.Or(cmp.Compare(a.GetEpoch(), b.GetEpoch()), cmp.Compare(a.GetTerm(), b.GetTerm()))
	})
	if !known {
		m.elections = slices.Insert(m.elections, at, e)
		m.elections = m.elections[max(len(m.elections)-maxElections, 0):]
	} else if old := m.elections[at]; cmp.Or(cmp.Compare(min(e.GetGapMs(), 1), min(old.GetGapMs(), 1)), cmp.Compare(old.GetAt(), e.GetAt())) > 0 {
		m.elections[at] = e
	}
}

// SignedOut says when a user last signed out, or 0.
func (m *Memory) SignedOut(user string) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.signOuts[user]
}

// NoteSignOuts takes in times by user, and returns all that are known.
func (m *Memory) NoteSignOuts(times map[string]int64) map[string]int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	for user, at := range times {
		m.signOuts[user] = max(m.signOuts[user], at)
	}
	return maps.Clone(m.signOuts)
}

// Console gives the URL of a replica's console, if it is known to have one.
func (m *Memory) Console(name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.consoles[name]
}

// Recall answers another replica.
func (m *Memory) Recall(request *apipb.RecallRequest) *apipb.Recollection {
	signOuts := m.NoteSignOuts(request.GetSignOuts())
	m.mu.Lock()
	defer m.mu.Unlock()
	return &apipb.Recollection{
		Elections: slices.Clone(m.elections), Queues: m.samplesAfter(request.GetAfter()), Since: m.since, SignOuts: signOuts, Consoles: maps.Clone(m.consoles),
	}
}

// Merge takes in another replica's answer, and returns the time of its newest sample, or 0.
func (m *Memory) Merge(from string, told *apipb.Recollection) (newest int64) {
	m.NoteSignOuts(told.GetSignOuts())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.since = min(m.since, told.GetSince())
	for _, e := range told.GetElections() {
		m.noteElection(e)
	}
	for name, url := range told.GetConsoles() {
		// Hearsay serves only until a replica speaks for itself.
		if _, known := m.consoles[name]; !known || name == from {
			m.consoles[name] = url
		}
	}
	for _, q := range told.GetQueues() {
		s := m.seriesOf(Queue{Path: q.GetQueue(), Label: q.GetLabel()})
		s.since = max(s.since, q.GetSince())
		for _, point := range q.GetSamples() {
			s.add(sample{point.GetAt(), Use{point.GetMemoryMb(), point.GetVcores(), point.GetPendingContainers()}})
			newest = max(newest, point.GetAt())
		}
	}
	return newest
}

// History answers a user.
func (m *Memory) History(q Queue, now int64) *apipb.HistoryResponse {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := &apipb.HistoryResponse{Elections: slices.Clone(m.elections), Since: max(m.since, now-span.Milliseconds()), Now: now}
	if s := m.queues[q]; s != nil {
		reply.Samples, reply.Since = s.after(0), max(reply.Since, s.since)
	}
	return reply
}

// Forget drops old samples, and the sign-outs from before a time.
func (m *Memory) Forget(now, signOutsBefore int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.signOuts, func(_ string, at int64) bool { return at < signOutsBefore })
	m.trim(now)
}
