package link

import (
	"context"
	"time"

	"capstan/proto/apipb"
)

const (
	// maxQueries bounds the log queries in progress, or queriesPerNode if that comes to more. Most only wait for output.
	maxQueries, queriesPerNode = 512, 4

	maxQueryWait = time.Minute
	deliveryWait = 10 * time.Second
)

// answerLater answers a query in the background. One that it drops times out at the leader.
func (l *Link) answerLater(ctx context.Context, query *apipb.LogQuery) {
	if !l.isHandle(query.GetNode()) {
		return
	}
	select {
	case l.querySlots <- struct{}{}:
	default:
		l.logger.Warn("dropped a log query, because too many are in progress", "limit", cap(l.querySlots))
		return
	}
	l.queries.Go(func() {
		defer func() { <-l.querySlots }()
		wait := min(time.Duration(query.GetWaitMs())*time.Millisecond, maxQueryWait)
		chunks := l.host.ReadLogs(ctx, query.GetNode(), query.GetCursors(), wait)
		ctx, cancel := context.WithTimeout(ctx, deliveryWait)
		defer cancel()
		if _, err := l.client.DeliverLogs(ctx, &apipb.DeliverLogsRequest{QueryId: query.GetId(), Chunks: chunks}); err != nil {
			l.logger.Debug("cannot deliver logs", "error", err)
		}
	})
}
