package scheduler

import (
	"math/bits"
	"slices"
)

// ranked is an item with a total order. Its rank may change in an ordered set only between find and move.
type ranked[T any] interface {
	comparable
	before(other T) bool
}

// ordered is a sorted slice. Searches mostly stop at its first item and
// sometimes scan it all, under a read lock, which suits it better than a heap.
type ordered[T ranked[T]] []T

func (o ordered[T]) position(item T) int {
	low, high := 0, len(o)
	for low < high {
		if middle := (low + high) / 2; o[middle].before(item) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (o *ordered[T]) insert(item T) { *o = slices.Insert(*o, o.position(item), item) }

const scanLength = 128

// find returns the position of a member.
func (o ordered[T]) find(item T) int {
	// Looking for the pointer touches no item. What is served is near the front.
	if at := slices.Index(o[:min(len(o), scanLength)], item); at >= 0 {
		return at
	}
	return o.position(item)
}

func (o *ordered[T]) remove(item T) {
	at := o.find(item)
	*o = slices.Delete(*o, at, at+1)
}

// move puts the item at a position where it belongs, now that its rank has risen or fallen.
func (o ordered[T]) move(at int, risen bool) {
	item, to := o[at], at
	if after := o[at+1:]; !risen {
		to = o[:at].position(item)
		copy(o[to+1:], o[to:at])
	} else if len(after) > 0 {
		// Among equals, the one that was served goes to the end.
		if to += len(after); !after[len(after)-1].before(item) {
			to = at + after[:len(after)-1].position(item)
		}
		copy(o[at:], after[:to-at])
	}
	o[to] = item
}

// set adds an item that is not a member, or removes one that is.
func (o *ordered[T]) set(item T, member bool) {
	if member {
		o.insert(item)
	} else {
		o.remove(item)
	}
}

// bitset is a set of node slots.
type bitset struct {
	words []uint64
	size  int
}

func (b *bitset) set(slot int, member bool) {
	if member == b.has(slot) {
		return
	}
	for len(b.words) <= slot/64 {
		b.words = append(b.words, 0)
	}
	b.words[slot/64] ^= 1 << (slot % 64)
	if member {
		b.size++
	} else {
		b.size--
	}
}

func (b *bitset) has(slot int) bool { return b.word(slot/64)&(1<<(slot%64)) != 0 }

func (b *bitset) word(i int) uint64 {
	if i < len(b.words) {
		return b.words[i]
	}
	return 0
}

// firstOf returns the lowest slot from first up to end that is in any of the sets, or end.
func firstOf(sets []*bitset, first, end int) int {
	for word := first / 64; word*64 < end; word++ {
		var members uint64
		for _, set := range sets {
			members |= set.word(word)
		}
		if word == first/64 {
			members &^= 1<<(first%64) - 1
		}
		if members != 0 {
			return min(word*64+bits.TrailingZeros64(members), end)
		}
	}
	return end
}
