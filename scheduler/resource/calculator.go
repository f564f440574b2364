package resource

import (
	"cmp"
	"math"
	"slices"
)

// Calculator compares and rounds resources for queue and user limits, as one
// of Hadoop's two calculators does. Whether something fits on a node is never
// its business: see Vector.FitsIn.
type Calculator struct {
	// Dominant ranks vectors by their shares of a total. Otherwise only memory counts.
	Dominant bool
	// Step is the minimum allocation, to whose multiples amounts are rounded.
	Step Vector
}

// Compare ranks a against b: by memory, or by their largest share of total and then the next.
func (c *Calculator) Compare(total, a, b *Vector) int {
	if !c.Dominant {
		return cmp.Compare(a[Memory], b[Memory])
	}
	less, more := false, false
	for i, whole := range total {
		if whole > 0 {
			less, more = less || a[i] < b[i], more || a[i] > b[i]
		}
	}
	switch {
	case less && more:
		first, second := rankedShares(total, a), rankedShares(total, b)
		return slices.Compare(first[:], second[:])
	case less:
		return -1
	case more:
		return 1
	default:
		return 0
	}
}

func rankedShares(total, v *Vector) (shares [MaxTypes]float64) {
	n := 0
	for i, whole := range total {
		if whole > 0 {
			shares[n] = float64(v[i]) / float64(whole)
			for j := n; j > 0 && shares[j] > shares[j-1]; j-- {
				shares[j], shares[j-1] = shares[j-1], shares[j]
			}
			n++
		}
	}
	return shares
}

// Share returns v's part of total: of its memory, or of the resource where that part is largest.
func (c *Calculator) Share(total, v *Vector) float64 {
	share := 0.0
	for i, whole := range total {
		if whole > 0 && (c.Dominant || i == Memory) {
			share = max(share, float64(v[i])/float64(whole))
		}
	}
	return share
}

// Smaller returns whichever whole vector ranks lower.
func (c *Calculator) Smaller(total *Vector, a, b Vector) Vector {
	if c.Compare(total, &a, &b) <= 0 {
		return a
	}
	return b
}

// Larger returns whichever whole vector ranks higher.
func (c *Calculator) Larger(total *Vector, a, b Vector) Vector {
	if c.Compare(total, &a, &b) >= 0 {
		return a
	}
	return b
}

// Fits reports whether size is within room, in every resource that counts.
func (c *Calculator) Fits(size, room *Vector) bool {
	return c.FitsBeside(size, &Vector{}, &Vector{}, room)
}

// FitsBeside reports whether size is within what is left of a limit, by some usage less what is released.
func (c *Calculator) FitsBeside(size, used, released, limit *Vector) bool {
	for i := range size {
		if size[i] > 0 && size[i] > limit[i]-used[i]+released[i] {
			return false
		} else if !c.Dominant {
			break
		}
	}
	return true
}

// Up rounds each amount up to a whole number of steps.
func (c *Calculator) Up(v Vector) Vector {
	for i, step := range &c.Step {
		if step > 1 {
			v[i] = (v[i] + step - 1) / step * step
		}
	}
	return v
}

// Down rounds each amount down to a whole number of steps.
func (c *Calculator) Down(v Vector) Vector {
	for i, step := range &c.Step {
		if step > 1 {
			v[i] -= v[i] % step
		}
	}
	return v
}

// ScaleUp multiplies, and rounds up to whole steps. The two calculators treat
// the fraction differently, and the dominant one passes through float32 as Hadoop's does.
func (c *Calculator) ScaleUp(v Vector, factor float64) Vector {
	for i, amount := range &v {
		if amount == 0 {
			continue
		}
		if product := float64(float64(amount) * factor); c.Dominant {
			v[i] = saturate(math.Ceil(float64(float32(product))))
		} else {
			v[i] = saturate(product + 0.5)
		}
	}
	return c.Up(v)
}

// Counted returns v without the resources that do not count.
func (c *Calculator) Counted(v Vector) Vector {
	if !c.Dominant {
		return Vector{Memory: v[Memory]}
	}
	return v
}
