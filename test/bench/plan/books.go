package plan

import (
	"math"
	"slices"
)

// Books are a driver's own record of what it holds. They are not safe for concurrent use.
type Books[ID any] struct {
	plan *Plan
	free []Size
	// windows has that of each node's label.
	windows []*window[ID]
	all     []*window[ID]

	Granted, Released, OverCommits int64
}

// Held is one container.
type Held[ID any] struct {
	ID        ID
	Node, App int32
}

type window[ID any] struct {
	label  string
	roomMB int64
	filled bool
	// held has the oldest first. It is in blocks, since moving a million would look like a pause of the scheduler.
	held [][]Held[ID]
}

const heldPerBlock = 4096

func (w *window[ID]) push(c Held[ID]) {
	if last := len(w.held) - 1; last >= 0 && len(w.held[last]) < cap(w.held[last]) {
		w.held[last] = append(w.held[last], c)
	} else {
		w.held = append(w.held, append(make([]Held[ID], 0, heldPerBlock), c))
	}
}

func (w *window[ID]) pop() (oldest Held[ID]) {
	if oldest, w.held[0] = w.held[0][0], w.held[0][1:]; len(w.held[0]) == 0 {
		w.held[0], w.held = nil, w.held[1:]
	}
	return oldest
}

// NewBooks starts with empty nodes.
func NewBooks[ID any](p *Plan) *Books[ID] {
	b, byLabel := &Books[ID]{plan: p}, map[string]*window[ID]{}
	for _, node := range p.Nodes {
		if byLabel[node.Label] == nil {
			byLabel[node.Label] = &window[ID]{label: node.Label, roomMB: p.WindowMB[node.Label]}
			b.all = append(b.all, byLabel[node.Label])
		}
		b.free, b.windows = append(b.free, node.Size), append(b.windows, byLabel[node.Label])
	}
	return b
}

// Grant takes in a container, and hands over those that it pushes out of the window.
func (b *Books[ID]) Grant(c Held[ID], release func(Held[ID])) {
	w := b.windows[c.Node]
	if free := b.charge(c, -1); min(free.MemoryMB, free.VCores, free.GPUs) < 0 || b.plan.Apps[c.App].Label != w.label {
		b.OverCommits++
	}
	b.Granted++
	for w.push(c); w.roomMB < 0; b.Released++ {
		oldest := w.pop()
		w.filled = true
		b.charge(oldest, 1)
		release(oldest)
	}
}

// HoldAll widens the windows, so that nothing more is released.
func (b *Books[ID]) HoldAll() {
	for _, w := range b.all {
		w.roomMB = math.MaxInt64
	}
}

func (b *Books[ID]) charge(c Held[ID], sign int64) *Size {
	free, size := &b.free[c.Node], &b.plan.Apps[c.App].Size
	free.add(*size, sign)
	b.windows[c.Node].roomMB += sign * size.MemoryMB
	return free
}

// Filled reports whether every window has overflowed.
func (b *Books[ID]) Filled() bool {
	for _, w := range b.all {
		if !w.filled {
			return false
		}
	}
	return true
}

// HeldByApp counts each app's containers.
func (b *Books[ID]) HeldByApp() []int64 {
	counts := make([]int64, len(b.plan.Apps))
	for _, w := range b.all {
		for _, c := range slices.Concat(w.held...) {
			counts[c.App]++
		}
	}
	return counts
}
