package state

import (
	"iter"
	"slices"
)

const pageSize = 1024

// table holds objects by a number that is never used twice, and lists them in that order.
// Every record looks some up, and pages miss the processor's cache less often than a map.
type table[T any] struct {
	pages []*[pageSize]*T
	order []uint32
}

func (t *table[T]) get(number uint32) *T {
	if page := int(number / pageSize); page < len(t.pages) && t.pages[page] != nil {
		return t.pages[page][number%pageSize]
	}
	return nil
}

func (t *table[T]) add(number uint32, item *T) {
	page := int(number / pageSize)
	if page >= len(t.pages) {
		t.pages = append(t.pages, make([]*[pageSize]*T, page+1-len(t.pages))...)
	}
	if t.pages[page] == nil {
		t.pages[page] = new([pageSize]*T)
	}
	t.pages[page][number%pageSize] = item
	at := len(t.order)
	if at > 0 && t.order[at-1] > number {
		at, _ = slices.BinarySearch(t.order, number)
	}
	t.order = slices.Insert(t.order, at, number)
}

func (t *table[T]) replace(number uint32, item *T) { t.pages[number/pageSize][number%pageSize] = item }

func (t *table[T]) remove(number uint32) {
	i, known := slices.BinarySearch(t.order, number)
	if !known {
		return
	}
	t.order = slices.Delete(t.order, i, i+1)
	page := number / pageSize
	t.pages[page][number%pageSize] = nil
	if neighbours := t.order[max(i-1, 0):min(i+1, len(t.order))]; !slices.ContainsFunc(neighbours, func(other uint32) bool { return other/pageSize == page }) {
		t.pages[page] = nil
	}
}

func (t *table[T]) from(first uint32) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		start, _ := slices.BinarySearch(t.order, first)
		for _, number := range t.order[start:] {
			if !yield(t.get(number)) {
				return
			}
		}
	}
}

func (t *table[T]) clone(copyOf func(*T) *T) (c table[T]) {
	for _, number := range t.order {
		c.add(number, copyOf(t.get(number)))
	}
	return c
}
