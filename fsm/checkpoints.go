package fsm

import (
	"context"
	"errors"
)

// ErrNoCheckpoint means that a replica has passed an index without keeping its state, as when it caught up by snapshot.
var ErrNoCheckpoint = errors.New("no checkpoint at that index")

// keptCheckpoints allows for a few verifications at once.
const keptCheckpoints = 4

// checkpoint is a digest in the making, which is computed off the path of Apply.
type checkpoint struct {
	index  uint64
	done   chan struct{}
	digest string
	err    error
}

func (f *FSM) startCheckpoint() {
	z := f.freeze()
	c := &checkpoint{index: z.index, done: make(chan struct{})}
	f.checkpoints = append(f.checkpoints[max(len(f.checkpoints)+1-keptCheckpoints, 0):], c)
	go func() {
		defer close(c.done)
		// A replay meets old checkpoints in quick succession, and must not spend every core on them.
		f.digesting.Lock()
		defer f.digesting.Unlock()
		if kept, _ := f.checkpointAt(c.index); kept == nil {
			c.err = ErrNoCheckpoint
		} else {
			c.digest, c.err = z.image().Digest()
		}
	}()
}

// LastCheckpoint is the index of the newest checkpoint that has been applied, or 0.
func (f *FSM) LastCheckpoint() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.checkpoints) == 0 {
		return 0
	}
	return f.checkpoints[len(f.checkpoints)-1].index
}

// Digest waits until the checkpoint at an index has been applied, and returns the state's digest there.
func (f *FSM) Digest(ctx context.Context, index uint64) (string, error) {
	for {
		c, advanced := f.checkpointAt(index)
		if c == nil && advanced == nil {
			return "", ErrNoCheckpoint
		}
		var done chan struct{}
		if c != nil {
			done = c.done
		}
		select {
		case <-done:
			return c.digest, c.err
		case <-advanced:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// checkpointAt returns the checkpoint, or a channel to wait on if its index is still to come.
func (f *FSM) checkpointAt(index uint64) (*checkpoint, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.checkpoints {
		if c.index == index {
			return c, nil
		}
	}
	if f.Index() >= index {
		return nil, nil
	}
	if f.advanced == nil {
		f.advanced = make(chan struct{})
	}
	return nil, f.advanced
}
