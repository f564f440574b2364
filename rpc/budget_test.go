package rpc

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/rpc/pki"
	"capstan/scheduler"
)

// These run on synctest's clock, which moves only when every goroutine waits.

func budgetOf(t *testing.T, all *budgets, name string) *budget {
	b, err := all.enter(pki.Identity{Role: pki.User, Name: name})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestAFloodIsPacedAndThenRefusedAndOthersAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, began := &budgets{byName: map[string]*budget{}}, time.Now()
		flooder, other := budgetOf(t, all, "eve"), budgetOf(t, all, "ana")
		var atOnce, paced, refused atomic.Int64
		var calls sync.WaitGroup
		for range 100 {
			calls.Go(func() {
				switch err := flooder.pace(t.Context(), 100*time.Millisecond); {
				case err == nil && time.Since(began) == 0:
					atOnce.Add(1)
				case err == nil && time.Since(began) <= maxDelay:
					paced.Add(1)
				case OverBudget(err) && time.Since(began) == refusalPause:
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		if err := other.pace(t.Context(), callCost); err != nil || time.Since(began) != 0 {
			t.Errorf("another user's call gave %v after %v", err, time.Since(began))
		}
		if calls.Wait(); atOnce.Load() != 51 || paced.Load() != 20 || refused.Load() != 29 {
			t.Errorf("%d ran at once, %d were paced and %d refused", atOnce.Load(), paced.Load(), refused.Load())
		}
	})
}

// slowLeader's views run one at a time.
type slowLeader struct {
	Leader
	lock chan struct{}
}

func (l slowLeader) View(_ context.Context, work Work) error {
	l.lock <- struct{}{}
	defer func() { <-l.lock }()
	return work(nil)
}

func TestCostlyCallsGetTheirShareOfTheScheduler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each, count = 10 * time.Millisecond, 2000
		all, leader, began := &budgets{byName: map[string]*budget{}}, slowLeader{lock: make(chan struct{}, 1)}, time.Now()
		flooder := metered{leader, budgetOf(t, all, "eve")}
		var calls sync.WaitGroup
		for range count {
			calls.Go(func() {
				_ = flooder.View(t.Context(), func(*scheduler.Scheduler) error { time.Sleep(each); return nil })
			})
		}
		synctest.Wait()
		_ = metered{leader, budgetOf(t, all, "ana")}.View(t.Context(), func(*scheduler.Scheduler) error { return nil })
		if waited := time.Since(began); waited > maxAtLock*each {
			t.Errorf("another user waited for %v", waited)
		}
		if calls.Wait(); time.Since(began) < lockCost*each*(count-2*maxAtLock)-burst-maxDelay {
			t.Errorf("the flood had %v of %v", each*count, time.Since(began))
		}
	})
}

func TestCallsInProgressAreBoundedAndIdleBudgetsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &budgets{byName: map[string]*budget{}}
		for range maxInProgress {
			budgetOf(t, all, "eve")
		}
		if _, err := all.enter(pki.Identity{Role: pki.User, Name: "eve"}); status.Code(err) != codes.ResourceExhausted || !OverBudget(err) {
			t.Errorf("one more gave %v", err)
		}
		budgetOf(t, all, "ana").leave()
		time.Sleep(time.Hour)
		if budgetOf(t, all, "bob"); len(all.byName) != 2 || all.byName["ana"] != nil {
			t.Errorf("the budgets are %v", all.byName)
		}
	})
}
