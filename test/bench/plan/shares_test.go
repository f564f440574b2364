package plan

import (
	"errors"
	"testing"
)

func TestSharesAreCheckedAtEachLevelAndByTheDominantResource(t *testing.T) {
	nested := Even("nested", 10, 4, 1, []float64{75, 25}, []float64{50, 50})
	mixed := Even("mixed", 10, 2, 1, []float64{50, 50})
	mixed.Apps[1].VCores = 2
	for _, c := range []struct {
		plan  *Plan
		held  []int64
		right bool
	}{
		{nested, []int64{30, 30, 10, 10}, true},
		{nested, []int64{20, 20, 20, 20}, false},
		{nested, []int64{50, 10, 10, 10}, false},
		{nested, []int64{0, 0, 0, 0}, false},
		{mixed, []int64{40, 20}, true},
		{mixed, []int64{30, 30}, false},
	} {
		if err := c.plan.Check(Result{Allocations: 1, HeldByApp: c.held}); c.right && err != nil || !c.right && !errors.Is(err, ErrShares) {
			t.Errorf("%s with %v: %v", c.plan.Name, c.held, err)
		}
	}
}
