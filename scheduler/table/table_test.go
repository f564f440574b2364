package table

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestATableAgreesWithAMapAndFreesItsPages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var items Of[uint32]
	want, last := map[uint32]*uint32{}, uint32(0)
	for range 3000 {
		if last += 1 + random.Uint32N(400); len(want) == 0 || random.IntN(2) == 0 {
			want[last] = new(last)
			items.Add(last, want[last])
		} else {
			gone := items.order[random.IntN(len(items.order))]
			items.Remove(gone)
			delete(want, gone)
		}
		for _, number := range append(slices.Collect(maps.Keys(want)), last, last+5000, random.Uint32N(last)) {
			if items.Get(number) != want[number] {
				t.Fatalf("number %d has the wrong item", number)
			}
		}
	}
	for number := range want {
		items.Remove(number)
	}
	if slices.ContainsFunc(items.pages, func(page *[pageSize]*uint32) bool { return page != nil }) {
		t.Fatal("an empty table keeps a page")
	}
}
