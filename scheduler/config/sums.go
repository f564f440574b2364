package config

import (
	"slices"

	"capstan/scheduler/resource"
)

// sumTolerance is how far siblings may miss 100%: 0.05 points.
const sumTolerance float32 = 0.0005

// A portion is one child's share of a partition.
type portion struct {
	queue *Queue
	*share
}

// checkSiblings applies the rules of legacy queue mode to a parent's children.
func (p *parser) checkSiblings(q *Queue) {
	anyIsFine := p.boolean(q.key(allowZeroSum), false)
	portions := map[string][]portion{}
	for _, child := range q.Children {
		for i := range child.shares {
			s := &child.shares[i]
			portions[s.label] = append(portions[s.label], portion{child, s})
		}
	}
	own := q.mode()
	mode, ok := p.childrenMode(q)
	switch {
	case !ok:
		return
	case q.Parent != nil && (own == absolute) != (mode == absolute) && !q.shares[0].unreadable:
		p.problems.add(p.positions[q.key(children)], "of %s and its children, only one side has absolute capacities; give both amounts, or set %s to false",
			q.Path, keyLegacyMode)
		return
	}
	for i := range q.shares {
		whole := &q.shares[i]
		parts := portions[whole.label]
		switch {
		case slices.ContainsFunc(parts, func(part portion) bool { return part.unreadable }):
		case mode == absolute:
			p.checkAmounts(q, whole, parts)
		case mode == percentage:
			p.checkSum(q, whole, parts, anyIsFine || own != percentage || whole.unreadable)
		}
	}
}

// mode returns how the queue states its capacities, in legacy queue mode.
func (q *Queue) mode() unit {
	switch {
	case slices.ContainsFunc(q.shares, func(s share) bool { return s.capacity.all.unit == weight }):
		return weight
	case slices.ContainsFunc(q.shares, func(s share) bool { return s.capacity.isAbsolute() }):
		return absolute
	}
	return percentage
}

// childrenMode returns the one way in which a parent's children state their capacities.
func (p *parser) childrenMode(q *Queue) (mode unit, ok bool) {
	var example [units]string
	var passedOver string
	for _, child := range q.Children {
		for _, s := range child.shares {
			switch key := child.key(inPartition(s.label, capacity)); {
			case s.unreadable && s.label == "":
				return 0, false
			case q.share(s.label) == nil:
			case s.capacity.all.unit == weight:
				example[weight] = key
			case s.capacity.isAbsolute():
				// Hadoop overlooks percentages that come before an absolute capacity.
				if example[percentage] != "" {
					passedOver = example[percentage]
				}
				example[absolute], example[percentage] = key, ""
			case s.capacity.all.value > 0:
				example[percentage] = key
			}
		}
	}
	used := slices.DeleteFunc(slices.Clone(example[:]), func(key string) bool { return key == "" })
	switch {
	case len(used) > 1:
		p.refuse(used[0], "and %s mix percentages, weights or amounts among siblings; use one kind, or set %s to false", shown(used[1]), keyLegacyMode)
		return 0, false
	case example[weight] != "":
		return weight, true
	case example[absolute] == "":
		return percentage, true
	case passedOver != "":
		p.warn(passedOver, "is a percentage beside absolute capacities, so together they may promise too much; use one kind, or set %s to false", keyLegacyMode)
	}
	return absolute, true
}

// checkOwnMode refuses a queue that is absolute on only some of its partitions.
func (p *parser) checkOwnMode(q *Queue) {
	plain := q.shares[0]
	for _, s := range q.shares[1:] {
		if s.capacity.isAbsolute() != plain.capacity.isAbsolute() && !s.unreadable && !plain.unreadable {
			p.refuse(s.key, "makes %s absolute on only some of its partitions; give amounts for all or none, or set %s to false", q.Path, keyLegacyMode)
		}
	}
}

func (p *parser) checkAmounts(q *Queue, whole *share, parts []portion) {
	sum := resource.Amounts{}
	for _, part := range parts {
		for name, amount := range part.least {
			sum[name] += amount
		}
	}
	if whole.least != nil && p.cfg.exceeds(sum, whole.least) {
		p.refuse(q.key(inPartition(whole.label, capacity)), "is %s, but the children add up to %s; raise it, or lower theirs", whole.least, sum)
	}
}

// checkSum checks that children divide all of what their parent has, and nothing if it has nothing.
func (p *parser) checkSum(q *Queue, whole *share, parts []portion, anyIsFine bool) {
	var sum float32
	for _, part := range parts {
		sum += part.fraction
	}
	own := float32(whole.capacity.all.value) / 100
	if q.Parent == nil {
		own = 1
	}
	isAll, isNothing := max(1-sum, sum-1) <= sumTolerance, sum <= sumTolerance
	at, partition := p.positions[q.key(children)], ""
	if whole.label != "" {
		at, partition = p.positions[whole.key], " of label "+whole.label
	}
	childKey := q.key("<child>." + inPartition(whole.label, capacity))
	switch {
	case whole.key == "": // a label that nothing configures
	case !isAll && !isNothing:
		p.problems.add(at, "children of %s add up to %s%s, not 100%%; adjust %s for one of: %s",
			q.Path, percent(sum), partition, childKey, listPortions(parts))
	case anyIsFine:
	case isNothing && own > sumTolerance && whole.label != "":
		p.problems.add(at, "children of %s add up to 0%%%s, not 100%%; set %s, or remove the label's keys, such as %s",
			q.Path, partition, childKey, shown(whole.key))
	case isNothing && own > sumTolerance:
		p.problems.add(at, "children of %s add up to 0%%, not 100%%; set %s, or set %s to true", q.Path, childKey, q.key(allowZeroSum))
	case isAll && own == 0:
		p.problems.add(at, "children of %s add up to 100%%%s, but it has no capacity itself; raise %s, or set %s to true",
			q.Path, partition, q.key(inPartition(whole.label, capacity)), q.key(allowZeroSum))
	}
}

func listPortions(parts []portion) string {
	var items []string
	for _, part := range parts {
		items = append(items, part.queue.Name+"="+percent(part.fraction))
	}
	return some(items)
}
