package leader

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/pki"
	"capstan/scheduler"
)

// answerLimit is how long an agent may take over a log query, beyond the wait that it asks for.
const answerLimit = 3 * time.Second

type logQuery struct {
	node    string
	cursors int
	answer  chan []*apipb.LogChunk
}

// QueryLogs implements rpc.Leader. The query travels with the orders, so it cannot overtake a launch.
func (l *Leader) QueryLogs(ctx context.Context, query *apipb.LogQuery, locate func(*scheduler.Scheduler) (uint32, error)) (*apipb.ReadLogsResponse, error) {
	pending := &logQuery{cursors: len(query.GetCursors()), answer: make(chan []*apipb.LogChunk, 1)}
	query.Id = rand.Text()
	defer l.queries.Delete(query.GetId())
	var stream *agentStream
	unanswered := &apipb.ReadLogsResponse{Unreachable: true}
	err := l.Update(ctx, func(s *scheduler.Scheduler) error {
		number, err := locate(s)
		if err != nil {
			return err
		}
		node, to := s.State().Node(number), l.attached[number]
		if unanswered.Removed = node == nil || !node.Running(); !unanswered.Removed && to.stream != nil {
			stream, query.Node, pending.node = to.stream, to.handle, node.Spec.GetName()
			l.queries.Store(query.GetId(), pending)
			orders := l.parcelFor(stream, proto.Size(query))
			orders.LogQueries = append(orders.LogQueries, query)
		}
		return nil
	})
	if err != nil || stream == nil {
		return unanswered, err
	}
	select {
	case chunks := <-pending.answer:
		return &apipb.ReadLogsResponse{Chunks: chunks}, nil
	case <-stream.ctx.Done():
	case <-time.After(time.Duration(query.GetWaitMs())*time.Millisecond + answerLimit):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.ctx.Err() != nil {
		return nil, rpc.ErrNotLeading
	}
	return unanswered, nil
}

// DeliverLogs implements rpc.Leader. An answer that nobody waits for is dropped.
func (l *Leader) DeliverLogs(agent pki.Identity, answer *apipb.DeliverLogsRequest) {
	found, ok := l.queries.Load(answer.GetQueryId())
	if !ok {
		return
	}
	if pending := found.(*logQuery); agent.SpeaksFor(pending.node) && len(answer.GetChunks()) == pending.cursors {
		select {
		case pending.answer <- answer.GetChunks():
		default:
		}
	}
}
