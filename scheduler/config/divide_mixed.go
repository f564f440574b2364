package config

import (
	"math"

	"capstan/scheduler/resource"
)

// A pot is one resource of one parent, while its children take from it.
//
// Its formulas keep Hadoop's detour through fractions of the partition, since
// rounding down shows the last bit.
type pot struct {
	total, guarantee, maximum float64
	// offered is what was left when the present unit's turn began, and left is what is left now.
	offered, left float64
	// claims holds the sum of the children's quantities in each unit.
	claims [units]float64
	// rationed pots give all of a claim or nothing.
	rationed bool
}

// divideMixed divides outside legacy queue mode: each resource apart, and memory first.
func (d *divider) divideMixed(parent *Queue) {
	whole := &d.due[parent.index]
	for i := range d.types {
		if whole.Maximum[i] > 0 {
			d.divideResource(i, pot{
				total: float64(d.total[i]), guarantee: float64(whole.Guarantee[i]), maximum: float64(whole.Maximum[i]),
				left: float64(whole.Guarantee[i]), rationed: parent.creates == rationedLeaves,
			})
		}
	}
	empty := d.total.IsZero()
	for _, part := range d.parts {
		e := &d.due[part.queue.index]
		if e.Capacity = d.ratio(&e.Guarantee, &whole.Guarantee) * whole.Capacity; empty {
			e.Capacity = part.whole
		}
	}
}

func (d *divider) divideResource(i int, from pot) {
	name := d.types[i]
	for _, part := range d.parts {
		claim := part.claim(name)
		from.claims[claim.unit] += claim.value
	}
	for turn := range units {
		from.offered = from.left
		for _, part := range d.parts {
			claim := part.claim(name)
			if claim.unit != turn || part.ceiling == 0 {
				continue
			}
			e := &d.due[part.queue.index]
			limit := from.limit(part.maximum.of(name))
			e.Maximum[i] = int64(limit)
			if i == resource.Memory || e.Guarantee[resource.Memory] > 0 {
				e.Guarantee[i] = int64(from.take(min(from.worth(claim), limit)))
			}
		}
	}
}

func (s *share) claim(name string) quantity {
	if s.withheld {
		return quantity{}
	}
	return s.capacity.of(name)
}

// worth returns what a claim comes to. Hadoop holds even absolute ones as float32.
func (p *pot) worth(claim quantity) float64 {
	if p.guarantee == 0 || claim.value == 0 {
		return 0
	}
	offer := p.guarantee / p.total * (p.offered / p.guarantee)
	switch claim.unit {
	case percentage:
		return math.Floor(p.total * (offer * claim.value / 100))
	case weight:
		return math.Round(p.total * (offer * (claim.value / p.claims[weight])))
	default:
		scale := float32(1)
		if p.guarantee < p.claims[absolute] && !p.rationed {
			scale = float32(p.guarantee) / float32(p.claims[absolute])
		}
		return math.Floor(float64(scale) * float64(float32(claim.value)))
	}
}

// limit returns a child's maximum. One that comes to 0 means the parent's.
func (p *pot) limit(maximum quantity) float64 {
	limit := float64(float32(maximum.value))
	if maximum.unit == percentage {
		limit = math.Floor(p.total * (p.maximum / p.total * maximum.value / 100))
	}
	if limit == 0 {
		return p.maximum
	}
	return min(limit, p.maximum)
}

func (p *pot) take(amount float64) float64 {
	if amount > p.left && p.rationed {
		return 0
	}
	amount = min(amount, p.left)
	p.left -= amount
	return amount
}
