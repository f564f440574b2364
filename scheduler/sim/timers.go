package sim

import (
	"cmp"
	"container/heap"

	"capstan/scheduler"
	"capstan/scheduler/ids"
)

// timer is a time at which something is due, and the container that ends then, if one does.
type timer struct {
	at        int64
	order     int
	node      uint32
	container ids.Container
}

// timers is a heap, in which those of one time keep the order of their adding.
type timers struct {
	list  []timer
	added int
}

func (h *timers) add(t timer) {
	h.added++
	t.order = h.added
	heap.Push(h, t)
}

func (h *timers) next() int64 {
	if len(h.list) == 0 {
		return scheduler.Never
	}
	return h.list[0].at
}

func (h *timers) Len() int      { return len(h.list) }
func (h *timers) Swap(i, j int) { h.list[i], h.list[j] = h.list[j], h.list[i] }
func (h *timers) Push(t any)    { h.list = append(h.list, t.(timer)) }

func (h *timers) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h.list[i].at, h.list[j].at), cmp.Compare(h.list[i].order, h.list[j].order)) < 0
}

func (h *timers) Pop() any {
	last := h.list[len(h.list)-1]
	h.list = h.list[:len(h.list)-1]
	return last
}
