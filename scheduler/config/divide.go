package config

import "capstan/scheduler/resource"

// Entitlement is what one queue is due of one partition.
type Entitlement struct {
	// Maximum is not yet rounded to the minimum allocation.
	Guarantee, Maximum resource.Vector
	// Capacity is the guarantee as a fraction of the partition. Percentages and
	// weights give one even on an empty partition.
	Capacity float32
	// Minimum is the absolute capacity as configured, or zero. It breaks ties among siblings.
	Minimum resource.Vector
}

// divider holds the state of one Divide.
type divider struct {
	total resource.Vector
	types resource.Types
	calc  resource.Calculator
	due   []Entitlement
	// reach is each queue's maximum as a fraction of the partition.
	reach []float32
	// parts are the children of the parent at hand that have keys for the partition.
	parts []portion
}

// Divide shares out a partition of that size, and returns one Entitlement for each of c.Queues.
//
// A queue without keys for the label gets nothing, not even a maximum. But a
// label that the configuration does not name at all is open to every queue.
func (c *Config) Divide(label string, total resource.Vector, types resource.Types) []Entitlement {
	due := make([]Entitlement, len(c.Queues))
	due[0] = Entitlement{Guarantee: total, Maximum: total, Capacity: 1}
	if !c.KnowsLabel(label) {
		for i := range due {
			due[i].Maximum = total
		}
		return due
	}
	d := divider{total: total, types: types, calc: resource.Calculator{Dominant: c.Dominant}, due: due, reach: make([]float32, len(due))}
	d.reach[0] = c.Root.share(label).ceiling
	for _, parent := range c.Queues {
		above := parent.share(label)
		if len(parent.Children) == 0 || above == nil {
			continue
		}
		d.gather(parent, label)
		if c.legacy {
			d.divideLegacy(parent, above)
		} else {
			d.divideMixed(parent)
		}
	}
	return due
}

func (d *divider) gather(parent *Queue, label string) {
	d.parts = d.parts[:0]
	for _, q := range parent.Children {
		if s := q.share(label); s != nil {
			d.parts = append(d.parts, portion{q, s})
			if s.least != nil && !s.withheld {
				d.due[q.index].Minimum = d.vector(s.least)
			}
		}
	}
}

func (d *divider) vector(amounts resource.Amounts) (v resource.Vector) {
	for i, name := range d.types {
		v[i] = amounts[name]
	}
	return v
}

func (d *divider) divideLegacy(parent *Queue, above *share) {
	whole := &d.due[parent.index]
	var claimed resource.Vector
	for _, part := range d.parts {
		claimed.Accumulate(&d.due[part.queue.index].Minimum, 1)
	}
	short := d.calc.Compare(&d.total, &whole.Guarantee, &claimed) < 0 && (parent.Parent != nil || !d.total.IsZero())
	limit := whole.Maximum
	if above.most != nil {
		limit = d.vector(above.most)
	}
	for _, part := range d.parts {
		e, reach := &d.due[part.queue.index], &d.reach[part.queue.index]
		if !part.capacity.isAbsolute() {
			e.Capacity, *reach = part.fraction*whole.Capacity, part.ceiling*d.reach[parent.index]
			e.Guarantee, e.Maximum = d.total.Scale(float64(e.Capacity)), d.total.Scale(float64(*reach))
			continue
		}
		e.Guarantee, e.Maximum = e.Minimum, limit
		for i, amount := range e.Minimum {
			if short && amount > 0 {
				e.Guarantee[i] = int64(float32(amount) * (float32(whole.Guarantee[i]) / float32(claimed[i])))
			}
		}
		if part.most != nil {
			e.Maximum = *d.calc.Smaller(&d.total, new(d.vector(part.most)), &limit)
		}
		e.Capacity = d.ratio(&e.Guarantee, &whole.Guarantee) * whole.Capacity
		*reach = d.ratio(&e.Maximum, &whole.Maximum) * d.reach[parent.index]
	}
}

// ratio divides as the calculator does, and gives 0 where there is nothing to divide by.
func (d *divider) ratio(part, whole *resource.Vector) float32 {
	if !d.calc.Dominant && whole[resource.Memory] > 0 {
		return float32(part[resource.Memory]) / float32(whole[resource.Memory])
	}
	if divisor := d.calc.Share(&d.total, whole); divisor > 0 {
		return float32(d.calc.Share(&d.total, part) / divisor)
	}
	return 0
}
