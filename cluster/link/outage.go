package link

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/status"

	"capstan/rpc/wire"
)

const (
	// firstComplaint outlasts an election.
	firstComplaint = 3 * time.Second
	// Complaints come twice as far apart each time, up to this.
	longestSilence = time.Minute
)

// An outage is a time in which the nodes are not attached. It says so in the log, whether tries fail or hang.
type outage struct {
	lastFailure atomic.Pointer[string]
	// end returns once the complaints have stopped. It may be repeated.
	end func()
}

func (l *Link) beginOutage(ctx context.Context) *outage {
	ctx, cancel := context.WithCancel(ctx)
	var complaining sync.WaitGroup
	o := &outage{end: func() {
		cancel()
		complaining.Wait()
	}}
	began := time.Now()
	complaining.Go(func() {
		for pause := l.firstComplaint; wire.Pause(ctx, pause); pause = min(2*pause, longestSilence) {
			details := []any{"for", time.Since(began).Round(time.Second)}
			if l.diagnose != nil {
				details = append(details, "reason", l.diagnose())
			}
			if failure := o.lastFailure.Load(); failure != nil {
				details = append(details, "last_failure", *failure)
			}
			l.logger.Warn("cannot attach to the cluster; still trying", details...)
		}
	})
	return o
}

func (o *outage) noteFailure(err error) { o.lastFailure.Store(new(status.Convert(err).Message())) }
