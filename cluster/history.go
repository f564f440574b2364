package cluster

import (
	"context"
	"math"
	"sync"
	"time"

	"capstan/cluster/memory"
	"capstan/proto/apipb"
	"capstan/rpc/console"
	"capstan/rpc/wire"
	"capstan/scheduler"
	"capstan/scheduler/resource"
)

// sampleInterval is how often the leader looks at the queues, and replicas copy each other's memory.
const sampleInterval = 5 * time.Second

// remembered waits out the instant in which the API serves and the console does not yet.
func (r *replica) remembered() *memory.Memory {
	<-r.console.ready
	return r.console.memory
}

// History implements rpc.Replica.
func (r *replica) History(request *apipb.HistoryRequest) *apipb.HistoryResponse {
	return r.remembered().History(memory.Queue{Path: request.GetQueue(), Label: request.GetLabel()}, r.clock.now())
}

// Recall implements rpc.Replica.
func (r *replica) Recall(request *apipb.RecallRequest) *apipb.Recollection {
	told := r.remembered().Recall(request)
	told.Consoles[r.Name] = r.consoleURL()
	return told
}

func (r *replica) watchElections() {
	for r.ctx.Err() == nil {
		route, view := r.Route(), r.View()
		election := &apipb.Election{Epoch: view.GetEpoch(), Term: view.GetTerm(), Leader: view.GetLeader(), At: view.GetNow()}
		// Only the winner can tell, since Raft counts a vote that was granted as contact.
		if contact := r.raft.LastContact(); view.GetLeader() == r.Name && !contact.IsZero() {
			election.GapMs = max(time.Since(contact).Milliseconds(), 1)
		}
		// For an instant, a view can pair a new leader with an old term.
		if view.GetLeader() != "" && view.GetTerm() == r.raft.CurrentTerm() {
			r.remembered().NoteElection(election)
		}
		select {
		case <-route.Valid.Done():
		case <-r.ctx.Done():
		}
	}
}

func (r *replica) remember() {
	var sampled uint64
	var cursors sync.Map
	// A replica that has just started asks sooner, to learn who has signed out.
	for pause := sampleInterval / 64; wire.Pause(r.ctx, pause); pause = min(2*pause, sampleInterval) {
		r.exchange(r.ctx, &cursors)
		// Queues change only through the log, so an idle cluster is not even looked at.
		if index := r.fsm.Index(); index != sampled && r.sampleQueues() {
			sampled = index
		}
		now := r.clock.now()
		r.remembered().Forget(now, now-2*console.SessionLife.Milliseconds())
		r.storeMemory()
	}
}

// exchange swaps memories with the replicas that answer. Cursors holds the time of the newest sample from each; without it, none are fetched.
func (r *replica) exchange(ctx context.Context, cursors *sync.Map) {
	limit := describeLimit
	if cursors != nil {
		limit = sampleInterval
	}
	ctx, cancel := mostOf(ctx, limit)
	defer cancel()
	var asking sync.WaitGroup
	for _, m := range r.members() {
		if m.name == r.Name {
			continue
		}
		asking.Go(func() {
			request := &apipb.RecallRequest{After: math.MaxInt64 - 1, SignOuts: r.remembered().NoteSignOuts(nil)}
			if cursors != nil {
				after, _ := cursors.LoadOrStore(m.name, int64(0))
				request.After = after.(int64)
			}
			told, err := ask(r, m.hostPort, func(peer apipb.PeersClient) (*apipb.Recollection, error) { return peer.Recall(ctx, request) })
			if err != nil {
				return
			}
			if newest := r.remembered().Merge(m.name, told); newest > request.After {
				cursors.Store(m.name, newest)
			}
		})
	}
	asking.Wait()
}

// sampleQueues reports false unless this replica leads. It only peeks, since a confirmed read would add an entry to the log.
func (r *replica) sampleQueues() bool {
	l, uses := r.leading.Load(), map[memory.Queue]memory.Use{}
	leading := l != nil && l.Peek(func(s *scheduler.Scheduler) {
		for _, label := range s.Partitions() {
			reports, _ := s.Queues(label) // It fails only for a label that is no partition's.
			for i := range reports {
				q := &reports[i]
				if use := (memory.Use{MemoryMB: q.Used[resource.Memory], VCores: q.Used[resource.VCores], PendingContainers: q.PendingContainers}); use != (memory.Use{}) {
					uses[memory.Queue{Path: q.Queue.Path, Label: label}] = use
				}
			}
		}
	})
	if leading {
		r.remembered().NoteQueues(r.clock.now(), uses)
	}
	return leading
}
