package scheduler

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler/state"
)

// historyBytes bounds the memory of the finished apps of one kind, however few they are.
const historyBytes = 256 << 20

// history lists the settled apps of one kind, longest finished first.
type history struct {
	apps  []*state.App
	bytes int
}

func (h *history) add(a *state.App) {
	h.apps, h.bytes = append(h.apps, a), h.bytes+footprint(a)
}

func (h *history) sort() {
	slices.SortStableFunc(h.apps, func(a, b *state.App) int { return cmp.Compare(a.Finished, b.Finished) })
}

func footprint(a *state.App) int {
	bytes := proto.Size(a.Spec) + proto.Size(a.Yarn) + len(a.Diagnostics) + a.History.Bytes()
	for _, text := range a.RunDiagnostics {
		bytes += len(text)
	}
	return bytes
}

// trimHistory forgets the oldest apps of each kind. The newest stays, so that whoever waits for it can learn how it ended.
func (s *Scheduler) trimHistory() {
	for kind := range s.history {
		h := &s.history[kind]
		for len(h.apps) > 1 && (len(h.apps) > s.config.CompletedApps || h.bytes > historyBytes) {
			oldest := h.apps[0]
			h.apps[0], h.apps, h.bytes = nil, h.apps[1:], h.bytes-footprint(oldest)
			s.emit(&logpb.Record{Kind: &logpb.Record_AppForgotten{AppForgotten: oldest.Number}})
		}
	}
}
