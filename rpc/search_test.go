package rpc

import (
	"slices"
	"strings"
	"testing"

	"capstan/proto/apipb"
)

func TestNamesSortByTheirNumbers(t *testing.T) {
	want := []string{"cpu", "cpu-2", "cpu-10", "cpu-10-a", "gpu-1", "r2n30", "r10n4"}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, func(a, b string) int { return strings.Compare(naturalKey(a), naturalKey(b)) })
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestWindows(t *testing.T) {
	items := make([]int, 2*pageSize)
	for i := range items {
		items[i] = i
	}
	for window, want := range map[*apipb.Window][]int{
		nil: nil, {Offset: 2, Limit: 3}: {2, 3, 4}, {Offset: 2*pageSize - 1, Limit: 3}: {2*pageSize - 1}, {Offset: 1 << 31, Limit: 3}: nil, {Limit: 1 << 31}: items[:pageSize],
	} {
		if got := slices.Collect(within(window, slices.Values(items))); !slices.Equal(got, want) {
			t.Errorf("%v gives %d items", window, len(got))
		}
	}
}
