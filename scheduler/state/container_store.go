package state

import (
	"iter"
	"slices"
)

// slot is a position in the store. Slot 0 is never used, and so ends a list.
type slot = int32

// nodeList links the containers of one node.
type nodeList struct {
	first  slot
	length int32
}

// containerStore is flat and free of pointers, so that a million containers
// cost the garbage collector nothing and are cloned in one copy.
type containerStore struct {
	// pages spare a store that grows the copying of all that it holds.
	pages []*[storePage]Container
	used  slot
	// vacant heads a chain of unused slots.
	vacant slot
}

const storePage = 1024

func (s *containerStore) at(at slot) *Container { return &s.pages[at/storePage][at%storePage] }

func (s *containerStore) clone() containerStore {
	c := containerStore{pages: make([]*[storePage]Container, len(s.pages)), used: s.used, vacant: s.vacant}
	for i, page := range s.pages {
		c.pages[i] = new(*page)
	}
	return c
}

func (s *containerStore) add(c Container, onNode *nodeList) slot {
	at := s.vacant
	if at != 0 {
		s.vacant = s.at(at).next
	} else if s.used, at = s.used+1, s.used+1; int(at/storePage) == len(s.pages) {
		s.pages = append(s.pages, new([storePage]Container))
	}
	if c.next = onNode.first; c.next != 0 {
		s.at(c.next).previous = at
	}
	*s.at(at), onNode.first, onNode.length = c, at, onNode.length+1
	return at
}

func (s *containerStore) remove(at slot, onNode *nodeList) {
	c := s.at(at)
	if c.previous != 0 {
		s.at(c.previous).next = c.next
	} else {
		onNode.first = c.next
	}
	if c.next != 0 {
		s.at(c.next).previous = c.previous
	}
	c.next, s.vacant, onNode.length = s.vacant, at, onNode.length-1
}

func (s *containerStore) walk(list *nodeList) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for at := list.first; at != 0; {
			c := s.at(at)
			if at = c.next; !yield(c) {
				return
			}
		}
	}
}

// appList finds an app's containers by their sequence numbers, which only rise. One that ends leaves
// a gap, until the gaps are half of the list. So a number is mostly found by its distance from the last.
type appList struct {
	entries []appEntry
	length  int
}

type appEntry struct {
	sequence uint64
	// slot is 0 for a gap.
	slot slot
}

// position returns that of the first entry whose number is not below the given one.
func (l *appList) position(sequence uint64) int {
	last := len(l.entries) - 1
	if last < 0 || sequence > l.entries[last].sequence {
		return last + 1
	}
	low := last - int(min(l.entries[last].sequence-sequence, uint64(last)))
	if l.entries[low].sequence >= sequence {
		return low
	}
	for high := last; high-low > 1; {
		if middle := (low + high) / 2; l.entries[middle].sequence < sequence {
			low = middle
		} else {
			high = middle
		}
	}
	return low + 1
}

func (l *appList) find(sequence uint64) slot {
	if at := l.position(sequence); at < len(l.entries) && l.entries[at].sequence == sequence {
		return l.entries[at].slot
	}
	return 0
}

func (l *appList) add(sequence uint64, at slot) {
	l.entries, l.length = append(l.entries, appEntry{sequence, at}), l.length+1
}

func (l *appList) remove(sequence uint64) (at slot) {
	entry := &l.entries[l.position(sequence)]
	at, entry.slot, l.length = entry.slot, 0, l.length-1
	for len(l.entries) > 0 && l.entries[0].slot == 0 {
		l.entries = l.entries[1:]
	}
	if l.length == 0 {
		l.entries = nil
	} else if len(l.entries) > 2*l.length+8 {
		l.entries = slices.DeleteFunc(l.entries, func(e appEntry) bool { return e.slot == 0 })
	}
	return at
}

// walk goes up the numbers, and finds its place again after each, since the loop may remove any.
func (l *appList) walk(store *containerStore) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for at := 0; at < len(l.entries); {
			entry := l.entries[at]
			if entry.slot != 0 && !yield(store.at(entry.slot)) {
				return
			}
			if at < len(l.entries) && l.entries[at].sequence == entry.sequence {
				at++
			} else {
				at = l.position(entry.sequence + 1)
			}
		}
	}
}

func (l *appList) walkBack(store *containerStore) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for _, entry := range slices.Backward(l.entries) {
			if entry.slot != 0 && !yield(store.at(entry.slot)) {
				return
			}
		}
	}
}
