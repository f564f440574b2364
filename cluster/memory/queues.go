package memory

import (
	"cmp"
	"slices"
	"time"

	"capstan/proto/apipb"
)

const (
	// span is how far back a queue's history reaches.
	span = time.Hour
	// maxSamples is shared out among the queues that are in use. With many of those, their history is shorter.
	maxSamples = 250_000
)

// Queue names a queue in a partition.
type Queue struct{ Path, Label string }

// Use is what a queue holds and wants.
type Use struct{ MemoryMB, VCores, PendingContainers int64 }

type sample struct {
	at int64
	Use
}

// A series has a sample for each change, oldest first, and never none.
type series struct {
	samples []sample
	// since is set once samples within the span have been dropped.
	since int64
}

// NoteQueues records the use of every queue. Those that are left out use nothing.
func (m *Memory) NoteQueues(now int64, uses map[Queue]Use) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for q, s := range m.queues {
		if s.samples[len(s.samples)-1].Use != uses[q] {
			s.add(sample{now, uses[q]})
		}
	}
	for q, use := range uses {
		if m.queues[q] == nil && use != (Use{}) {
			m.seriesOf(q).add(sample{now, use})
		}
	}
}

func (m *Memory) seriesOf(q Queue) *series {
	if m.queues[q] == nil {
		m.queues[q] = &series{}
	}
	return m.queues[q]
}

func (m *Memory) samplesAfter(after int64) (all []*apipb.QueueSeries) {
	for q, s := range m.queues {
		if samples := s.after(after); len(samples) > 0 {
			all = append(all, &apipb.QueueSeries{Queue: q.Path, Label: q.Label, Samples: samples, Since: s.since})
		}
	}
	return all
}

func (m *Memory) trim(now int64) {
	start, share := now-span.Milliseconds(), max(maxSamples/max(len(m.queues), 1), 1)
	for q, s := range m.queues {
		// The last sample before the start still holds at the start.
		inSpan, _ := s.find(start)
		s.samples = s.samples[max(inSpan-1, 0):]
		if over := len(s.samples) - share; over > 0 {
			s.samples = slices.Clone(s.samples[over:])
			s.since = s.samples[0].at
		}
		if last := s.samples[len(s.samples)-1]; last.at < start && last.Use == (Use{}) {
			delete(m.queues, q)
		}
	}
}

func (s *series) find(at int64) (int, bool) {
	return slices.BinarySearchFunc(s.samples, at, func(held sample, at int64) int { return cmp.Compare(held.at, at) })
}

func (s *series) add(point sample) {
	if at, known := s.find(point.at); !known {
		s.samples = slices.Insert(s.samples, at, point)
	}
}

func (s *series) after(at int64) (samples []*apipb.QueueSample) {
	first, _ := s.find(at + 1)
	for _, point := range s.samples[first:] {
		samples = append(samples, &apipb.QueueSample{At: point.at, MemoryMb: point.MemoryMB, Vcores: point.VCores, PendingContainers: point.PendingContainers})
	}
	return samples
}
