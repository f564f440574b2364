package rpc

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
	"capstan/scheduler"
)

// Each person may spend a second in each second. What they spend beyond that and the burst delays their next calls.
const (
	callCost = time.Second / 5000
	// A request's bytes may go to every replica's disk, and a reply's only to the wire.
	requestKiBCost = time.Second / (8 << 10)
	replyKiBCost   = time.Second / (128 << 10)
	// lockCost is by how much time in the scheduler is multiplied.
	lockCost = 4

	burst = 5 * time.Second
	// A call that would have to wait longer than maxDelay is refused.
	maxDelay = 2 * time.Second
	// refusalPause keeps a caller who ignores refusals from spinning.
	refusalPause  = 200 * time.Millisecond
	maxInProgress = 50_000
	// maxForwarded leaves room for others on a follower's one connection to the leader.
	maxForwarded = 512
	// maxAtLock is how many of one person's calls can be ahead of another's at the scheduler.
	maxAtLock = 8
)

// Only the words tell a budget's refusal from gRPC's own for a message that is too large.
const (
	tooFast = "calling faster than the limit"
	tooMany = "calls in progress, which is the limit"
)

// OverBudget reports whether a call was refused, before it had any effect, for its caller's budget.
func OverBudget(err error) bool {
	s := status.Convert(err)
	return s.Code() == codes.ResourceExhausted && (strings.Contains(s.Message(), tooFast) || strings.Contains(s.Message(), tooMany))
}

func costOf(bytes int, perKiB time.Duration) time.Duration {
	return time.Duration(bytes) * perKiB / 1024
}

// budgets keeps one person's flood from slowing the others.
type budgets struct {
	mu       sync.Mutex
	byName   map[string]*budget
	nextTidy time.Time
}

type budget struct {
	among      *budgets
	name       string
	forwarding *semaphore.Weighted
	turns      *semaphore.Weighted
	unread     atomic.Int64
	// paidUntil is when all that has been spent will have been earned.
	paidUntil  time.Time
	inProgress int
}

// enter counts a call as in progress until leave. It returns nil for a server or an agent, which have no budget.
func (all *budgets) enter(caller pki.Identity) (*budget, error) {
	if caller.Role != pki.User && caller.Role != pki.Admin {
		return nil, nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if now := time.Now(); now.After(all.nextTidy) {
		for name, b := range all.byName {
			if b.inProgress == 0 && b.unread.Load() == 0 && b.paidUntil.Before(now) {
				delete(all.byName, name)
			}
		}
		all.nextTidy = now.Add(time.Minute)
	}
	b := all.byName[caller.Name]
	if b == nil {
		b = &budget{among: all, name: caller.Name, turns: semaphore.NewWeighted(maxAtLock), forwarding: semaphore.NewWeighted(maxForwarded)}
		all.byName[caller.Name] = b
	}
	if b.inProgress == maxInProgress {
		return nil, status.Errorf(codes.ResourceExhausted, "%s has %d "+tooMany+"; wait for some to end", b.name, maxInProgress)
	}
	b.inProgress++
	return b, nil
}

func (b *budget) leave() {
	if b != nil {
		b.among.mu.Lock()
		defer b.among.mu.Unlock()
		b.inProgress--
	}
}

// spend returns how long the spender must wait for what was spent before. It charges nothing if that is above a limit.
func (b *budget) spend(cost, limit time.Duration) time.Duration {
	b.among.mu.Lock()
	defer b.among.mu.Unlock()
	now := time.Now()
	owed := max(b.paidUntil.Sub(now), 0)
	if owed-burst <= limit {
		b.paidUntil = now.Add(owed + cost)
	}
	return owed - burst
}

func (b *budget) charge(cost time.Duration) { b.spend(cost, time.Hour) }

// pace holds a call until its turn has come, or refuses it.
func (b *budget) pace(ctx context.Context, cost time.Duration) error {
	switch delay := b.spend(cost, maxDelay); {
	case delay > maxDelay:
		wire.Pause(ctx, refusalPause)
		return status.Errorf(codes.ResourceExhausted, "%s is "+tooFast+", of %d small calls a second or fewer large ones; slow down", b.name, time.Second/callCost)
	case delay > 0 && !wire.Pause(ctx, delay):
		return ctx.Err()
	}
	return nil
}

// metered is a Leader that charges for the time in the scheduler, which is known only afterwards.
type metered struct {
	Leader
	budget *budget
}

// inTurn runs a call of the leader, which must wrap its work in timed.
func (m metered) inTurn(ctx context.Context, call func(timed func(work func())) error) error {
	if err := m.budget.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	// The turn ends with the work, since the wait for its commit holds up nobody.
	endTurn := sync.OnceFunc(func() { m.budget.turns.Release(1) })
	defer endTurn()
	// Calls that were paced before their cost was known could otherwise run up any debt.
	if over := m.budget.spend(0, 0) - maxDelay; over > 0 && !wire.Pause(ctx, over) {
		return ctx.Err()
	}
	return call(func(work func()) {
		began := time.Now()
		work()
		m.budget.charge(lockCost * time.Since(began))
		endTurn()
	})
}

func (m metered) do(ctx context.Context, method func(context.Context, Work) error, work Work) error {
	return m.inTurn(ctx, func(timed func(func())) error {
		return method(ctx, func(s *scheduler.Scheduler) (err error) {
			timed(func() { err = work(s) })
			return err
		})
	})
}

func (m metered) View(ctx context.Context, work Work) error { return m.do(ctx, m.Leader.View, work) }

func (m metered) Update(ctx context.Context, work Work) error {
	return m.do(ctx, m.Leader.Update, work)
}

func (m metered) Once(ctx context.Context, user string, id *apipb.RequestId, work func(*scheduler.Scheduler) []byte) (outcome []byte, err error) {
	err = m.inTurn(ctx, func(timed func(func())) (err error) {
		outcome, err = m.Leader.Once(ctx, user, id, func(s *scheduler.Scheduler) (first []byte) {
			timed(func() { first = work(s) })
			return first
		})
		return err
	})
	return outcome, err
}
