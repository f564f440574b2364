package agent

import (
	"context"
	"fmt"
	"sync"

	"capstan/scheduler/resource"
)

// A room counts the resources of containers that really run. The leader's
// count can be lower: it has given up the containers of a node that it lost.
type room struct {
	mu sync.Mutex
	// used is above capacity if more was adopted than the node now offers, or the node has shrunk.
	capacity, used resource.Amounts
	changed        broadcast
}

func newRoom(capacity resource.Amounts) *room {
	return &room{capacity: capacity, used: resource.Amounts{}}
}

// reserve waits until size fits and takes it. It fails once ctx has ended, or if size would not fit in an empty node.
func (r *room) reserve(ctx context.Context, size resource.Amounts) error {
	for ctx.Err() == nil {
		changed := r.changed.next()
		if taken, err := r.takeIfFree(size); taken || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (r *room) takeIfFree(size resource.Amounts) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	types := typesOf(r.capacity)
	need, unknown := types.Vector(size)
	capacity, _ := types.Vector(r.capacity)
	if len(unknown) > 0 || !need.FitsIn(&capacity) {
		return false, fmt.Errorf("it needs %v, and the node has %v", size, r.capacity)
	}
	used, _ := types.Vector(r.used)
	fits := need.FitsIn(new(capacity.Sub(used)))
	if fits {
		r.count(size, 1)
	}
	return fits, nil
}

// occupy takes room, free or not, for a container that is already running.
func (r *room) occupy(size resource.Amounts) { r.change(func() { r.count(size, 1) }) }

func (r *room) release(size resource.Amounts) { r.change(func() { r.count(size, -1) }) }

// resize leaves running containers as they are.
func (r *room) resize(capacity resource.Amounts) { r.change(func() { r.capacity = capacity }) }

func (r *room) change(apply func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	apply()
	r.changed.send()
}

func (r *room) count(size resource.Amounts, sign int64) {
	for name, amount := range size {
		r.used[name] += sign * amount
	}
}

// A broadcast wakes all who wait. They call next before they look at what they wait for.
type broadcast struct {
	mu   sync.Mutex
	sent chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent == nil {
		b.sent = make(chan struct{})
	}
	return b.sent
}

func (b *broadcast) send() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent != nil {
		close(b.sent)
		b.sent = nil
	}
}
