package leader

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/rpc"
	"capstan/scheduler"
)

const (
	// maxReceiptLife is how far ahead a request id may expire.
	maxReceiptLife = 10 * time.Minute
	// maxReceipts is how many unexpired writes one user can have.
	maxReceipts = 250_000
)

// View implements rpc.Leader.
func (l *Leader) View(ctx context.Context, work rpc.Work) error {
	var refusal error
	b := l.read(func(s *scheduler.Scheduler) { refusal = work(s) })
	return cmp.Or(l.confirm(ctx, b, 0), refusal)
}

// Update implements rpc.Leader.
func (l *Leader) Update(ctx context.Context, work rpc.Work) error {
	_, err := l.update(ctx, false, work)
	return err
}

// Beat implements rpc.Leader. Thousands of idle NodeManagers would otherwise keep every replica's disk syncing empty entries.
func (l *Leader) Beat(ctx context.Context, work rpc.Work) error {
	_, err := l.update(ctx, true, work)
	return err
}

func (l *Leader) update(ctx context.Context, patient bool, work rpc.Work) (*batch, error) {
	if err := l.awaitRoom(ctx, callerBacklog); err != nil {
		return nil, err
	}
	var refusal error
	var patience time.Duration
	b := l.change(func(s *scheduler.Scheduler) {
		if patient {
			patience = s.Config().Liveness.Heartbeat / gatherings
		}
		before := len(s.Undrained())
		refusal = work(s)
		// Only callers' records can be large.
		for _, record := range s.Undrained()[before:] {
			l.open.bytes += proto.Size(record)
		}
	})
	return b, cmp.Or(l.confirm(ctx, b, patience), refusal)
}

// Once implements rpc.Leader.
func (l *Leader) Once(ctx context.Context, user string, id *apipb.RequestId, work func(*scheduler.Scheduler) []byte) (outcome []byte, err error) {
	if n := len(id.GetId()); n < 8 || n > 64 {
		return nil, fmt.Errorf("%w: request_id.id must have 8 to 64 random bytes, and has %d", scheduler.ErrInvalid, n)
	}
	err = l.Update(ctx, func(s *scheduler.Scheduler) error {
		receipts := &l.Draft.Receipts
		receipt := receipts.Find(user, id.GetId())
		switch ahead := id.GetExpires() - s.Now(); {
		case id.GetExpires() < s.Now():
			return status.Error(codes.Unknown, "outcome unknown: the request id has expired; look at the cluster before trying again")
		case receipt != nil:
		case ahead > maxReceiptLife.Milliseconds():
			return fmt.Errorf("%w: request_id.expires is %d ms ahead of the cluster's clock, and can be %v", scheduler.ErrInvalid, ahead, maxReceiptLife)
		case receipts.Held(user) >= maxReceipts:
			return status.Errorf(codes.ResourceExhausted, "%s has made %d writes whose request ids have not expired; slow down", user, maxReceipts)
		default:
			// The time in the log is what expires receipts, also those of refusals.
			s.StampClock()
			receipt = &logpb.Receipt{User: user, Id: id.GetId(), Expires: id.GetExpires(), Outcome: work(s)}
			receipts.Add(receipt)
			l.open.entry.Receipts = append(l.open.entry.Receipts, receipt)
			l.open.bytes += len(receipt.Outcome)
		}
		outcome = receipt.GetOutcome()
		return nil
	})
	return outcome, err
}

// Checkpoint implements rpc.Leader.
func (l *Leader) Checkpoint(ctx context.Context) (uint64, error) {
	b, err := l.update(ctx, false, func(*scheduler.Scheduler) error {
		l.open.entry.Checkpoint = true
		return nil
	})
	if err != nil {
		return 0, err
	}
	return b.index, nil
}

// RaiseFormat moves the cluster on to a format that all its replicas read.
func (l *Leader) RaiseFormat(ctx context.Context, format uint32) error {
	return l.Update(ctx, func(*scheduler.Scheduler) error {
		l.Draft.Format = max(l.Draft.Format, format)
		return nil
	})
}

// Await implements rpc.Leader.
func (l *Leader) Await(ctx context.Context, app uint32, limit time.Duration, ready func(*scheduler.Scheduler) bool) error {
	timeUp := time.After(limit)
	for {
		var changed <-chan struct{}
		l.read(func(s *scheduler.Scheduler) {
			if !ready(s) {
				changed = l.watchers.watch(app)
			}
		})
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-timeUp:
			return nil
		case <-l.ctx.Done():
			return rpc.ErrNotLeading
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// watchers holds a channel for each unfinished app that someone waits for.
type watchers struct {
	mu    sync.Mutex
	byApp map[uint32]chan struct{}
}

func (w *watchers) watch(app uint32) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byApp == nil {
		w.byApp = map[uint32]chan struct{}{}
	}
	if w.byApp[app] == nil {
		w.byApp[app] = make(chan struct{})
	}
	return w.byApp[app]
}

func (w *watchers) wake(apps []uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, app := range apps {
		if changed := w.byApp[app]; changed != nil {
			close(changed)
			delete(w.byApp, app)
		}
	}
}
