// Package resource is the arithmetic of memory, cores and named resources.
package resource

import "math"

// MaxTypes is how many kinds of resource one cluster can have, memory and cores included.
const MaxTypes = 8

// Positions in a Vector that are the same in every cluster.
const (
	Memory = 0 // in MB
	VCores = 1
)

// A Vector holds an amount of each resource type, in the order of the cluster's Types.
type Vector [MaxTypes]int64

// FromList is the inverse of List. Amounts beyond MaxTypes are dropped.
func FromList(amounts []int64) (v Vector) {
	copy(v[:], amounts)
	return v
}

// List returns the amounts without trailing zeros, as the log stores them.
func (v Vector) List() []int64 {
	n := len(v)
	for n > 0 && v[n-1] == 0 {
		n--
	}
	return v[:n]
}

// Add returns v + w.
func (v Vector) Add(w Vector) Vector {
	for i := range v {
		v[i] += w[i]
	}
	return v
}

// Sub returns v - w, which may be negative.
func (v Vector) Sub(w Vector) Vector {
	for i := range v {
		v[i] -= w[i]
	}
	return v
}

// Minus returns v - w, with no amount below zero.
func (v Vector) Minus(w Vector) Vector {
	for i := range v {
		v[i] = max(v[i]-w[i], 0)
	}
	return v
}

// Accumulate adds n times w to v in place. It is spelt out since the compiler unrolls no loop.
func (v *Vector) Accumulate(w *Vector, n int64) {
	v[0], v[1] = v[0]+w[0]*n, v[1]+w[1]*n
	if w[2]|w[3]|w[4]|w[5]|w[6]|w[7] != 0 {
		v.accumulateNamed(w, n)
	}
}

func (v *Vector) accumulateNamed(w *Vector, n int64) {
	for i := VCores + 1; i < MaxTypes; i++ {
		v[i] += w[i] * n
	}
}

// Min returns the smaller amount of each resource.
func (v Vector) Min(w Vector) Vector {
	for i := range v {
		v[i] = min(v[i], w[i])
	}
	return v
}

// Max returns the larger amount of each resource.
func (v Vector) Max(w Vector) Vector {
	for i := range v {
		v[i] = max(v[i], w[i])
	}
	return v
}

// SetDifference sets v to a - b.
func (v *Vector) SetDifference(a, b *Vector) {
	v[0], v[1], v[2], v[3] = a[0]-b[0], a[1]-b[1], a[2]-b[2], a[3]-b[3]
	v[4], v[5], v[6], v[7] = a[4]-b[4], a[5]-b[5], a[6]-b[6], a[7]-b[7]
}

// Scale multiplies an amount and drops the fraction.
func Scale(amount int64, factor float64) int64 {
	if amount == 0 {
		return 0
	}
	return saturate(float64(amount) * factor)
}

// Scale scales each amount.
func (v Vector) Scale(factor float64) Vector {
	for i := range v {
		v[i] = Scale(v[i], factor)
	}
	return v
}

// FitsIn reports whether room has enough of every resource that v needs. It is
// the one test of whether something fits on a node, whatever the calculator.
func (v *Vector) FitsIn(room *Vector) bool {
	for i := range v {
		if v[i] > room[i] && v[i] > 0 {
			return false
		} else if i == VCores && v[2]|v[3]|v[4]|v[5]|v[6]|v[7] == 0 {
			break
		}
	}
	return true
}

// IsZero reports whether v holds nothing.
func (v *Vector) IsZero() bool { return v[0]|v[1]|v[2]|v[3]|v[4]|v[5]|v[6]|v[7] == 0 }

// Unlimited is more than any cluster has of any resource, yet safe to add to and round.
const Unlimited = 1 << 60

// saturate converts to an integer, which Go leaves undefined for huge values.
func saturate(amount float64) int64 {
	if amount > Unlimited {
		return Unlimited
	}
	return int64(amount)
}

// DivideUp divides an amount, and rounds up. As in Hadoop, dividing by zero gives nothing.
func DivideUp(amount int64, divisor float64) int64 {
	if divisor <= 0 {
		return 0
	}
	return saturate(math.Ceil(float64(amount) / divisor))
}

// DivideUp divides each amount.
func (v Vector) DivideUp(divisor float64) Vector {
	for i, amount := range &v {
		v[i] = DivideUp(amount, divisor)
	}
	return v
}

// Overlaps reports whether v and w both have some of one resource.
func (v *Vector) Overlaps(w *Vector) bool {
	for i := range v {
		if v[i] > 0 && w[i] > 0 {
			return true
		}
	}
	return false
}
