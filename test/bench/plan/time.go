package plan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// Patience bounds every wait, so that a run fails instead of hanging.
const Patience = 4 * time.Minute

func pause(ctx context.Context, seconds float64) {
	select {
	case <-time.After(time.Duration(seconds * float64(time.Second))):
	case <-ctx.Done():
	}
}

// Time warms up, and then measures how fast a count rises.
func (p *Plan) Time(ctx context.Context, count func() int64) Result {
	pause(ctx, p.WarmUpSeconds)
	fmt.Fprintf(os.Stderr, "measuring for %v s\n", p.Seconds)
	before, began := count(), time.Now()
	pause(ctx, p.Seconds)
	return Result{Allocations: count() - before, Seconds: time.Since(began).Seconds()}
}

// Await polls until something holds.
func Await(ctx context.Context, what string, holds func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, errors.New("gave up waiting for "+what))
	defer cancel()
	for ; ctx.Err() == nil; pause(ctx, 0.1) {
		if done, err := holds(); done || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
