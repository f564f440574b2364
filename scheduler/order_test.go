package scheduler

import "testing"

// A sort does not report an order that is not total; it only misplaces items.
func TestTheOrderOfQueuesIsTotal(t *testing.T) {
	var shares []*share
	for _, accessible := range []bool{true, false} {
		for _, capacity := range []float32{0, 0.2, 0.5} {
			for _, load := range []float32{0, 0.5, 1, 3} {
				for variant := range 4 {
					rank := shareRank{load: load, capacity: capacity, priority: variant % 2, minimum: int64(variant / 2), position: int32(len(shares)), accessible: accessible}
					shares = append(shares, &share{rank: rank})
				}
			}
		}
	}
	for _, a := range shares {
		for _, b := range shares {
			if a != b && a.before(b) == b.before(a) {
				t.Fatalf("%+v and %+v have no order", a.rank, b.rank)
			}
			for _, c := range shares {
				if a.before(b) && b.before(c) && !a.before(c) {
					t.Fatalf("%+v, %+v and %+v form a cycle", a.rank, b.rank, c.rank)
				}
			}
		}
	}
}
