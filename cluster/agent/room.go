package agent

import (
	"context"
	"sync"

	"capstan/scheduler/resource"
)

// A room counts the resources of containers that really run. The leader's
// count can be lower: it has given up the containers of a node that it lost.
type room struct {
	types    resource.Types
	capacity resource.Vector

	mu    sync.Mutex
	free  resource.Vector // negative if more was adopted than the node now offers
	freed broadcast
}

func newRoom(capacity resource.Amounts) *room {
	r := &room{types: typesOf(capacity)}
	r.capacity, _ = r.types.Vector(capacity)
	r.free = r.capacity
	return r
}

// couldHold reports whether size fits when nothing else runs.
func (r *room) couldHold(size resource.Amounts) bool {
	need, unknown := r.types.Vector(size)
	return len(unknown) == 0 && need.FitsIn(&r.capacity)
}

// reserve waits until size fits and takes it, or reports false once ctx has ended.
func (r *room) reserve(ctx context.Context, size resource.Amounts) bool {
	need, _ := r.types.Vector(size)
	for ctx.Err() == nil {
		freed := r.freed.next()
		if r.takeIfFree(need) {
			return true
		}
		select {
		case <-freed:
		case <-ctx.Done():
		}
	}
	return false
}

func (r *room) takeIfFree(need resource.Vector) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	fits := need.FitsIn(&r.free)
	if fits {
		r.free = r.free.Sub(need)
	}
	return fits
}

// occupy takes room, free or not, for a container that is already running.
func (r *room) occupy(size resource.Amounts) { r.adjust(size, -1) }

func (r *room) release(size resource.Amounts) {
	r.adjust(size, 1)
	r.freed.send()
}

func (r *room) adjust(size resource.Amounts, sign int64) {
	amounts, _ := r.types.Vector(size)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.free.Accumulate(&amounts, sign)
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
