package config

import "slices"

// advise warns of settings that are valid and yet cannot do what they seem to.
// It needs a configuration without problems, since stand-ins would mislead it.
func (p *parser) advise() {
	usable := map[string]bool{}
	for _, q := range p.cfg.Queues[1:] {
		for i := range q.shares {
			s := &q.shares[i]
			p.warnOfShare(q, s)
			usable[s.label] = true
		}
		if q.Leaf() && !q.Stopped {
			p.warnOfUselessLabels(q)
			p.warnOfAppLimits(q)
			p.warnOfUserCap(q)
		}
	}
	for _, q := range p.cfg.Queues {
		if !p.cfg.legacy {
			p.warnOfOverdraft(q)
		}
	}
	for _, label := range p.cfg.Labels {
		if !usable[label] && !p.cfg.NonExclusive[label] && !p.uselessLabels[label] && p.cfg.Root.creates == nothing {
			p.warn(p.labels[label], "names the label %s, where no queue has capacity, so its nodes stay idle; set %s",
				label, p.cfg.Root.key("<child>."+inPartition(label, capacity)))
		}
	}
}

func (p *parser) warnOfShare(q *Queue, s *share) {
	key := q.key(inPartition(s.label, capacity))
	switch {
	case s.capacity.memory().value > 0 && q.Parent.share(s.label) == nil:
		p.warn(key, "is a share of nothing; set %s", q.Parent.key(inPartition(s.label, capacity)))
	case !p.cfg.legacy && !s.capacity.set && s.maximum.set:
		p.warn(q.key(inPartition(s.label, maximumCapacity)), "has no effect, and nothing can run, without a capacity; set %s, to 0 if need be", key)
	case s.whole > s.wholeCeiling+sumTolerance:
		p.warn(key, "guarantees %s of the partition, but the queue may never use more than %s; raise %s here or on a parent",
			percent(s.whole), percent(s.wholeCeiling), maximumCapacity)
	}
}

// warnOfOverdraft stands in for the sums that only legacy queue mode checks.
func (p *parser) warnOfOverdraft(q *Queue) {
	if len(q.Children) == 0 {
		return
	}
	tallies := map[string]*tally{}
	p.cfg.tallyChildren(q, tallies)
	for _, s := range q.shares {
		if t := tallies[s.label]; t != nil && t.percentages > 1+sumTolerance {
			p.note("children add up to more than 100%, so the last ones get less than they say; lower their capacities", children, q.key(children))
			return
		}
	}
}

// warnOfUselessLabels passes over the labels that a leaf merely inherits, as its siblings may be meant.
func (p *parser) warnOfUselessLabels(q *Queue) {
	check := func(key, label string) {
		if label == "" || q.share(label) != nil {
			return
		}
		p.uselessLabels[label] = true
		p.warn(key, "leads to the label %s, where %s has no capacity, so asks for it would wait for ever; set %s",
			label, q.Path, p.key(q, inPartition(label, capacity)))
	}
	owner := q
	for owner.Parent != nil && !p.read[p.key(owner, defaultLabel)] {
		owner = owner.Parent
	}
	check(p.key(owner, defaultLabel), q.DefaultLabel)
	if key := p.key(q, accessibleLabels); p.read[key] {
		for _, label := range q.Labels {
			if label != q.DefaultLabel {
				check(key, label)
			}
		}
	}
}

func (p *parser) warnOfAppLimits(q *Queue) {
	var largest float32
	apps, perUser := p.cfg.AppLimits(q, func(label string) float32 {
		largest = max(largest, q.share(label).whole)
		return q.share(label).whole
	})
	at, key := p.positions[q.key(capacity)], q.key(maximumApps)
	switch {
	case p.cfg.MaximumApps == 0 || q.maximumApps == 0:
	case apps == 0:
		p.warnings.add(at, "%s refuses every app: its app limit, %s of %d, rounds to 0; set %s", q.Path, percent(largest), p.cfg.MaximumApps, key)
	case perUser == 0:
		p.warnings.add(at, "%s refuses every app: its app limit per user, %d x %v%% x %v, rounds to 0; raise %s, %s or %s",
			q.Path, apps, q.MinimumUserLimit, q.UserLimitFactor, key, minimumUserLimit, userLimitFactor)
	}
}

// warnOfUserCap speaks only where a maximum below 100 was chosen and the factor was not, which suggests that it was overlooked.
func (p *parser) warnOfUserCap(q *Queue) {
	s := q.shares[0]
	chosen := slices.ContainsFunc([]string{q.key(userLimitFactor), prefix + userLimitFactor}, func(key string) bool { return p.read[key] })
	if s.ceiling < 1 && !chosen && s.whole > 0 && s.wholeCeiling > s.whole+sumTolerance {
		p.note("one user cannot reach this maximum, because "+userLimitFactor+" is 1 unless set; raise that, or give -1 for no cap", maximumCapacity, q.key(maximumCapacity))
	}
}
