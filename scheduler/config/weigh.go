package config

import "capstan/scheduler/resource"

// rationSlack is how far, as a fraction of the partition, rationed leaves may overdraw their parent.
const rationSlack float32 = 0.001

// A tally is what the children of one parent claim of one partition.
type tally struct {
	weights, percentages float32
	// flexible counts the auto-created queues among the weights.
	flexible int
	// given is the part of the partition that children have so far.
	given float32
}

// Share is a queue's part of a partition as far as percentages and weights tell
// it, in fractions. An absolute capacity counts as 0, and an absolute maximum as
// the parent's: those take a partition's size, and Config.Divide.
type Share struct{ Capacity, Maximum float32 }

// Share returns the queue's part of a partition that it has keys for. The empty label is the default partition.
func (q *Queue) Share(label string) Share {
	if s := q.share(label); s != nil {
		return Share{s.whole, s.wholeCeiling}
	}
	return Share{}
}

// CapacityWeight returns the queue's capacity in a partition if that is given as a weight, and otherwise 0.
func (q *Queue) CapacityWeight(label string) float32 {
	if s := q.share(label); s != nil && s.capacity.all.unit == weight {
		return float32(s.capacity.all.value)
	}
	return 0
}

// weigh works out what each share comes to. It is float32 throughout, since
// truncating the product with a partition's size shows the last bit.
func (c *Config) weigh() {
	for i := range c.Root.shares {
		s := &c.Root.shares[i]
		s.fraction, s.whole, s.wholeCeiling = 1, 1, s.ceiling
	}
	tallies := map[string]*tally{}
	for _, parent := range c.Queues {
		if len(parent.Children) == 0 {
			continue
		}
		clear(tallies)
		c.tallyChildren(parent, tallies)
		for _, q := range parent.Children {
			for i := range q.shares {
				s := &q.shares[i]
				if above := parent.share(s.label); above != nil {
					c.weighShare(q, s, above, tallies[s.label])
				}
			}
		}
	}
}

func (c *Config) tallyChildren(parent *Queue, tallies map[string]*tally) {
	flexible := 0
	for _, q := range parent.Children {
		if q.flexible() {
			flexible++
		}
		for _, s := range q.shares {
			if tallies[s.label] == nil {
				tallies[s.label] = &tally{}
			}
			tallies[s.label].add(q, s.capacity.memory())
		}
	}
	if c.legacy {
		// Hadoop counts an auto-created queue as 1w even on a label that gives it nothing.
		for _, t := range tallies {
			t.weights += float32(flexible - t.flexible)
		}
	}
}

func (t *tally) add(q *Queue, claim quantity) {
	if claim.unit == weight {
		t.weights += float32(claim.value)
	}
	if claim.unit == percentage {
		t.percentages += float32(claim.value) / 100
	}
	if q.flexible() {
		t.flexible++
	}
}

func (c *Config) weighShare(q *Queue, s, above *share, t *tally) {
	claim := s.capacity.memory()
	s.fraction, s.withheld = 0, false
	if claim.unit == percentage {
		s.fraction = float32(claim.value) / 100
	} else if claim.unit == weight && t.weights > 0 {
		s.fraction = max(1-t.percentages, 0) * (float32(claim.value) / t.weights)
	}
	if claim.unit != weight {
		ration, supply := c.ration(s.terms, above)
		if q.Rationed && (!q.busy || supply-t.given+rationSlack < ration) {
			s.fraction, s.withheld = 0, true
		} else {
			t.given += ration
		}
	}
	s.whole, s.wholeCeiling = s.fraction*above.whole, s.ceiling*above.wholeCeiling
}

// ration returns what a leaf with these terms takes, and what its parent has to give, on one scale.
func (c *Config) ration(t *terms, above *share) (ration, supply float32) {
	if claim := t.capacity.memory(); claim.unit == percentage {
		ration = float32(claim.value) / 100
	}
	for name, amount := range t.least {
		if whole := above.least[name]; whole > 0 && (c.Dominant || name == resource.MemoryName) {
			ration = max(ration, float32(amount)/float32(whole))
		}
	}
	if above.whole == 0 {
		return ration, 1
	}
	return float32(ration * above.whole), above.whole
}
