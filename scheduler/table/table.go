// Package table holds objects by a number that is never used twice, and lists them in that order.
// Every allocation looks some up, and pages miss the processor's cache less often than a map.
package table

import (
	"iter"
	"slices"
)

const pageSize = 1024

// Of is a table, whose zero value is empty.
type Of[T any] struct {
	pages []*[pageSize]*T
	order []uint32
}

// Get returns an object, or nil.
func (t *Of[T]) Get(number uint32) *T {
	if page := int(number / pageSize); page < len(t.pages) && t.pages[page] != nil {
		return t.pages[page][number%pageSize]
	}
	return nil
}

// Add takes a number that is not in the table.
func (t *Of[T]) Add(number uint32, item *T) {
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

// Replace takes a number that is in the table.
func (t *Of[T]) Replace(number uint32, item *T) { t.pages[number/pageSize][number%pageSize] = item }

// Remove drops an object, if it is there.
func (t *Of[T]) Remove(number uint32) {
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

// From lists the objects from a number on. The loop must neither add nor remove any.
func (t *Of[T]) From(first uint32) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		start, _ := slices.BinarySearch(t.order, first)
		for _, number := range t.order[start:] {
			if !yield(t.Get(number)) {
				return
			}
		}
	}
}

// Clone returns a table of copies.
func (t *Of[T]) Clone(copyOf func(*T) *T) (c Of[T]) {
	for _, number := range t.order {
		c.Add(number, copyOf(t.Get(number)))
	}
	return c
}
