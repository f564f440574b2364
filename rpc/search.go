package rpc

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"capstan/proto/apipb"
	"capstan/scheduler"
)

// A search copies a small row for each item under the leader's lock, sifts and
// sorts those without it, and takes the lock again to describe one page.

const (
	maxSearchBytes = 256
	// rowsAtOnce keeps the time under the lock short, however large the cluster.
	rowsAtOnce = 2000
	// searchCost stands for the copying and the sorting, which are not timed.
	searchCost = 50 * time.Millisecond
)

// copyRows returns a row for each item, in the order of their numbers. Scheduling goes on between its turns at the lock.
// It confirms nothing, which would take an entry for each turn, so a View must follow.
func copyRows[Item, Row any](ctx context.Context, list Listing[Item], rowOf func(*scheduler.Scheduler, Item) Row) (rows []*Row, err error) {
	turn := func(work Work) error {
		return callOf(ctx).leader.Await(ctx, 0, maxWait, func(s *scheduler.Scheduler) bool { return work(s) == nil })
	}
	err = list.InPages(rowsAtOnce, turn, func(s *scheduler.Scheduler, item Item) bool {
		rows = append(rows, new(rowOf(s, item)))
		return true
	})
	return rows, err
}

// words must each occur in one of an item's fields.
type words []string

func wordsOf(text string) (words, error) {
	if len(text) > maxSearchBytes {
		return nil, fmt.Errorf("%w: a search has at most %d bytes, not %d", scheduler.ErrInvalid, maxSearchBytes, len(text))
	}
	return strings.Fields(strings.ToLower(text)), nil
}

func (w words) occurIn(fields ...string) bool {
	text := strings.ToLower(strings.Join(fields, " "))
	return !slices.ContainsFunc(w, func(word string) bool { return !strings.Contains(text, word) })
}

// orders holds the ways to sort a list, by their names.
type orders[Row any] map[string]func(a, b Row) int

func (all orders[Row]) named(name string) (func(a, b Row) int, error) {
	if all[name] == nil {
		return nil, fmt.Errorf("%w: there is no order %.40q; use one of %s", scheduler.ErrInvalid, name, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	return all[name], nil
}

// within yields the items in a window.
func within[T any](window *apipb.Window, items iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		skip, left := window.GetOffset(), min(window.GetLimit(), pageSize)
		for item := range items {
			if skip > 0 && left > 0 {
				skip--
			} else if left == 0 || !yield(item) {
				return
			} else {
				left--
			}
		}
	}
}
