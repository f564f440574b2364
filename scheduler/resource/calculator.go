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
	// Types is how many resource types there are, so that the other positions cost nothing. Zero means MaxTypes.
	Types int
}

// Width is how many positions of a vector matter.
func (c *Calculator) Width() int { return int(uint(c.Types-1)%MaxTypes) + 1 }

// Compare ranks a against b: by memory, or by their largest share of total and then the next.
func (c *Calculator) Compare(total, a, b *Vector) int {
	if !c.Dominant {
		return cmp.Compare(a[Memory], b[Memory])
	}
	less, more := false, false
	for i := range c.Width() {
		if total[i] > 0 {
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
	for i := range c.Width() {
		if total[i] > 0 && (c.Dominant || i == Memory) {
			if part := float64(v[i]) / float64(total[i]); part > share {
				share = part
			}
		}
	}
	return share
}

// Smaller returns whichever whole vector ranks lower.
func (c *Calculator) Smaller(total, a, b *Vector) *Vector {
	if c.Compare(total, a, b) <= 0 {
		return a
	}
	return b
}

// Larger returns whichever whole vector ranks higher.
func (c *Calculator) Larger(total, a, b *Vector) *Vector {
	if c.Compare(total, a, b) >= 0 {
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
	for i := range c.Width() {
		if size[i] > 0 && size[i] > limit[i]-used[i]+released[i] {
			return false
		} else if !c.Dominant {
			break
		}
	}
	return true
}

// Floor rounds an amount of one resource towards zero, to a whole number of steps.
func (c *Calculator) Floor(resource int, amount int64) int64 {
	switch step := c.Step[resource]; {
	case step <= 1:
		return amount
	case step&(step-1) == 0 && amount >= 0:
		// The usual step spares a slow division.
		return amount &^ (step - 1)
	default:
		return amount - amount%step
	}
}

func (c *Calculator) ceiling(resource int, amount int64) int64 {
	return c.Floor(resource, amount+max(c.Step[resource], 1)-1)
}

// Up rounds each amount up to a whole number of steps.
func (c *Calculator) Up(v Vector) Vector {
	c.SetUp(&v, &v)
	return v
}

// SetUp is Up without copies.
func (c *Calculator) SetUp(result, v *Vector) {
	for i := range c.Width() {
		result[i] = c.ceiling(i, v[i])
	}
}

// Down rounds each amount down to a whole number of steps.
func (c *Calculator) Down(v Vector) Vector {
	for i := range c.Width() {
		v[i] = c.Floor(i, v[i])
	}
	return v
}

// ScaleUp multiplies, and rounds up to whole steps. The two calculators treat
// the fraction differently, and the dominant one passes through float32 as Hadoop's does.
func (c *Calculator) ScaleUp(v Vector, factor float64) Vector {
	c.SetScaledUp(&v, &v, factor)
	return v
}

// SetScaledUp is ScaleUp without copies.
func (c *Calculator) SetScaledUp(result, v *Vector, factor float64) {
	for i := range c.Width() {
		switch product := float64(float64(v[i]) * factor); {
		case v[i] == 0:
			result[i] = 0
		case c.Dominant:
			result[i] = c.ceiling(i, saturate(math.Ceil(float64(float32(product)))))
		default:
			result[i] = c.ceiling(i, saturate(product+0.5))
		}
	}
}

// Counted returns v without the resources that do not count.
func (c *Calculator) Counted(v Vector) Vector {
	if !c.Dominant {
		return Vector{Memory: v[Memory]}
	}
	return v
}
