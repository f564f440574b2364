package state

import (
	"math/rand/v2"
	"slices"
	"testing"

	"capstan/scheduler/ids"
)

func TestAnAppsContainersAreFoundAndListedWhateverHasEnded(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var store containerStore
		var ofApp appList
		var onNode nodeList
		var live []uint64
		remove := func(sequence uint64) {
			store.remove(ofApp.remove(sequence), &onNode)
			live = slices.DeleteFunc(live, func(other uint64) bool { return other == sequence })
		}
		for last := uint64(0); last < 3000; {
			for range random.IntN(40) {
				last += 1 + random.Uint64N(1+seed%3)
				ofApp.add(last, store.add(Container{ID: ids.Container{Sequence: last}}, &onNode))
				live = append(live, last)
			}
			var walked []uint64
			before, odds := slices.Clone(live), 1+random.IntN(8)
			for c := range ofApp.walk(&store) {
				if walked = append(walked, c.ID.Sequence); random.IntN(odds) == 0 {
					remove(c.ID.Sequence)
				}
			}
			if !slices.Equal(walked, before) || len(slices.Collect(store.walk(&onNode))) != len(live) || len(slices.Collect(ofApp.walkBack(&store))) != len(live) {
				t.Fatalf("seed %d: walked %v of %v", seed, walked, before)
			}
			for sequence := range last + 2 {
				at := ofApp.find(sequence)
				if _, want := slices.BinarySearch(live, sequence); want != (at != 0) || want && store.at(at).ID.Sequence != sequence {
					t.Fatalf("seed %d: container %d is at %d, among %v", seed, sequence, at, live)
				}
			}
			if len(ofApp.entries) > 2*len(live)+8 {
				t.Fatalf("seed %d: %d containers take %d entries", seed, len(live), len(ofApp.entries))
			}
		}
	}
}
