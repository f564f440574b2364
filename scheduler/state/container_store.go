package state

import (
	"iter"
	"maps"
	"slices"

	"capstan/scheduler/ids"
)

// Every container is on two lists.
const (
	byApp = iota
	byNode
	lists
)

// slot is a position in the store. Slot 0 is never used, and so ends a list.
type slot = int32

type link struct{ previous, next slot }

type containerList struct {
	first, last slot
	length      int32
}

// containerStore is flat and free of pointers, so that a million containers
// cost the garbage collector nothing and are cloned in two copies.
type containerStore struct {
	slots []Container
	index map[ids.Container]slot
	// vacant heads a chain of unused slots, through their byApp link.
	vacant slot
}

func newContainerStore() containerStore {
	return containerStore{slots: make([]Container, 1), index: map[ids.Container]slot{}}
}

func (s *containerStore) clone() containerStore {
	return containerStore{slots: slices.Clone(s.slots), index: maps.Clone(s.index), vacant: s.vacant}
}

func (s *containerStore) find(id ids.Container) *Container {
	if at, ok := s.index[id]; ok {
		return &s.slots[at]
	}
	return nil
}

func (s *containerStore) add(c Container, ofApp, onNode *containerList) {
	at := s.vacant
	if at != 0 {
		s.vacant = s.slots[at].links[byApp].next
		s.slots[at] = c
	} else {
		at = slot(len(s.slots))
		s.slots = append(s.slots, c)
	}
	s.index[c.ID] = at
	s.link(at, ofApp, byApp)
	s.link(at, onNode, byNode)
}

func (s *containerStore) remove(c *Container, ofApp, onNode *containerList) {
	at := s.unlink(c, ofApp, byApp)
	s.unlink(c, onNode, byNode)
	delete(s.index, c.ID)
	c.links[byApp].next, s.vacant = s.vacant, at
}

func (s *containerStore) link(at slot, list *containerList, kind int) {
	s.slots[at].links[kind] = link{previous: list.last}
	if list.last == 0 {
		list.first = at
	} else {
		s.slots[list.last].links[kind].next = at
	}
	list.last = at
	list.length++
}

// unlink takes the container off a list, and returns its slot.
func (s *containerStore) unlink(c *Container, list *containerList, kind int) slot {
	own := c.links[kind]
	forward, backward := &list.first, &list.last
	if own.previous != 0 {
		forward = &s.slots[own.previous].links[kind].next
	}
	if own.next != 0 {
		backward = &s.slots[own.next].links[kind].previous
	}
	at := *forward
	*forward, *backward = own.next, own.previous
	list.length--
	return at
}

func (s *containerStore) walk(list *containerList, kind int) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for at := list.first; at != 0; {
			c := &s.slots[at]
			at = c.links[kind].next
			if !yield(c) {
				return
			}
		}
	}
}

func (s *containerStore) walkBack(list *containerList, kind int) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for at := list.last; at != 0 && yield(&s.slots[at]); {
			at = s.slots[at].links[kind].previous
		}
	}
}
