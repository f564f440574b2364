package state

import (
	"maps"
	"slices"
	"strings"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
)

// Totals returns what an app adds to the counts that only ever rise.
func (a *App) Totals() *logpb.QueueTotals {
	totals := &logpb.QueueTotals{Queue: a.Queue, Submitted: 1, Containers: uint64(a.History.Len()), Preempted: uint64(a.Preempted)}
	switch {
	case a.State == modelpb.AppState_APP_STATE_FINISHED || a.Unregistered():
		totals.Completed = 1
	case a.State == modelpb.AppState_APP_STATE_FAILED:
		totals.Failed = 1
	case a.State == modelpb.AppState_APP_STATE_KILLED:
		totals.Killed = 1
	}
	return totals
}

// AddTotals adds more to sum.
func AddTotals(sum, more *logpb.QueueTotals) {
	sum.Submitted, sum.Completed, sum.Failed, sum.Killed = sum.Submitted+more.GetSubmitted(), sum.Completed+more.GetCompleted(), sum.Failed+more.GetFailed(), sum.Killed+more.GetKilled()
	sum.Containers, sum.Preempted = sum.Containers+more.GetContainers(), sum.Preempted+more.GetPreempted()
}

// Forgotten returns the totals of the apps that are no longer remembered, in order of queue.
func (s *State) Forgotten() []*logpb.QueueTotals {
	return slices.SortedFunc(maps.Values(s.forgotten), func(a, b *logpb.QueueTotals) int { return strings.Compare(a.GetQueue(), b.GetQueue()) })
}

// maxForgottenQueues bounds the totals of queues that come and go. The rest count for root.
const maxForgottenQueues = 20_000

func (s *State) remember(more *logpb.QueueTotals) {
	queue := more.GetQueue()
	if s.forgotten[queue] == nil && len(s.forgotten) >= maxForgottenQueues {
		queue, _, _ = strings.Cut(queue, ".")
	}
	// A new message, since clones share the old.
	sum := &logpb.QueueTotals{Queue: queue}
	AddTotals(sum, s.forgotten[queue])
	AddTotals(sum, more)
	s.forgotten[queue] = sum
}
