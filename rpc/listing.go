package rpc

import (
	"iter"

	"capstan/scheduler"
	"capstan/scheduler/state"
)

// A Listing is all the items of one kind, in the order of their numbers.
type Listing[Item any] struct {
	from   func(*state.State, uint32) iter.Seq[Item]
	number func(Item) uint32
}

// The listings that can be long.
var (
	AllApps  = Listing[*state.App]{(*state.State).Apps, func(a *state.App) uint32 { return a.Number }}
	AllNodes = Listing[*state.Node]{(*state.State).Nodes, func(n *state.Node) uint32 { return n.Number }}
)

// InPages visits so many items in each turn at the leader's lock, for as long as visit returns true.
func (l Listing[Item]) InPages(size int, turn func(Work) error, visit func(*scheduler.Scheduler, Item) bool) (err error) {
	for next := uint32(1); next != 0 && err == nil; {
		err = turn(func(s *scheduler.Scheduler) error {
			first, left := next, size
			next = 0
			for item := range l.from(s.State(), first) {
				if left--; left < 0 {
					next = l.number(item)
				}
				if left < 0 || !visit(s, item) {
					break
				}
			}
			return nil
		})
	}
	return err
}
