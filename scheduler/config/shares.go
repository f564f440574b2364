package config

import (
	"maps"
	"slices"
	"strings"
)

// sumTolerance is how far siblings may miss 100%: 0.05 points.
const sumTolerance float32 = 0.0005

// A portion is a queue's capacity on one partition, as a fraction of its parent's.
type portion struct {
	queue    *Queue
	capacity float32
	// unreadable is set where the value was refused, which makes any sum with it meaningless.
	unreadable bool
}

// A division is one queue's part of one partition, which its children divide.
type division struct {
	parent *Queue
	label  string
}

// partitionKey returns the full name of a setting for one partition.
func (q *Queue) partitionKey(label, setting string) string {
	if label == "" {
		return q.key(setting)
	}
	return q.key(accessibleLabels + "." + label + "." + setting)
}

// readShares visits only the pairs of queue and label that some key names, so
// that many labels and many queues do not multiply.
func (p *parser) readShares() {
	type wholeOf struct {
		label string
		portion
	}
	var wholes []wholeOf
	parts := map[division][]portion{}
	for _, q := range p.cfg.Queues {
		q.shares = map[string]Share{}
		q.unlisted = Share{Maximum: 1, Masters: p.leafDefaults.masters}
		if q.Leaf() {
			q.unlisted.Masters = p.masters(q.key(masterShare), p.leafDefaults.masters)
		}
		for _, label := range append([]string{""}, slices.Sorted(maps.Keys(p.labelKeys[q.Path]))...) {
			own := p.readShare(q, label)
			parts[division{q.Parent, label}] = append(parts[division{q.Parent, label}], own)
			if !q.Leaf() {
				wholes = append(wholes, wholeOf{label, own})
			}
		}
	}
	for _, whole := range wholes {
		p.checkSum(whole.portion, whole.label, parts[division{whole.queue, whole.label}])
	}
}

func (p *parser) readShare(q *Queue, label string) portion {
	capacityKey, maximumKey := q.partitionKey(label, capacity), q.partitionKey(label, maximumCapacity)
	own := portion{queue: q, capacity: 1}
	share := Share{Capacity: 1, Maximum: 1, Masters: q.unlisted.Masters}
	if q.Parent == nil {
		p.ignoreOnRoot(capacityKey)
	} else {
		fraction, ok := p.fraction(capacityKey, 0)
		own.capacity, own.unreadable = fraction, !ok
		above := q.Parent.Share(label)
		share.Capacity, share.Maximum = above.Capacity*fraction, above.Maximum
	}
	if q.Parent == nil && label != "" {
		p.ignoreOnRoot(maximumKey)
	} else {
		fraction, _ := p.fraction(maximumKey, 100, -1)
		share.Maximum *= fraction
	}
	if q.Leaf() && label != "" {
		share.Masters = p.masters(q.partitionKey(label, masterShare), share.Masters)
	}
	q.shares[label] = share

	if share.Capacity > share.Maximum+sumTolerance {
		p.warn(capacityKey, "guarantees %s of the partition, but the queue may never use more than %s; raise %s here or on a parent",
			percent(share.Capacity), percent(share.Maximum), maximumCapacity)
	}
	if own.capacity > 0 && !q.Accessible(label) {
		p.warn(capacityKey, "gives the queue a share of a label that it may not use; add %s to %s", label, q.key(accessibleLabels))
	}
	if own.capacity > 0 && label != "" && q.Parent != nil && p.labelKeys[q.Parent.Path][label] == "" {
		p.warn(capacityKey, "is a share of nothing; set %s", q.Parent.partitionKey(label, capacity))
	}
	return own
}

func (p *parser) ignoreOnRoot(key string) {
	if value, set := p.text(key); set {
		if n, _ := parseFloat(value); n != 100 {
			p.warn(key, "is %s, which has no effect: root always has 100", shown(value))
		}
	}
}

// fraction reads a percentage. Each of the special values stands for the fallback.
func (p *parser) fraction(key string, fallback float32, special ...float32) (fraction float32, ok bool) {
	value, set := p.text(key)
	n, isNumber := parseFloat(value)
	_, isWeight := parseFloat(strings.TrimSuffix(value, "w"))
	switch {
	case !set:
		return fallback / 100, !p.read[key]
	case isNumber && slices.Contains(special, n):
		return fallback / 100, true
	case isNumber && n >= 0 && n <= 100:
		return n / 100, true
	case strings.HasPrefix(value, "["):
		p.refuse(key, "is %s, but absolute resources and capacity vectors are not supported in this version; give a percentage", shown(value))
	case isWeight && !isNumber:
		p.refuse(key, "is %s, but weights are not supported in this version; give a percentage", shown(value))
	default:
		p.refuse(key, "is %s; give a number from 0 to 100, such as 12.5", shown(value))
	}
	return fallback / 100, false
}

// checkSum checks that children divide all of what their parent has, and nothing if it has nothing.
func (p *parser) checkSum(whole portion, label string, parts []portion) {
	q := whole.queue
	anyIsFine := p.boolean(q.key(allowZeroSum), false)
	var sum float32
	for _, part := range parts {
		if part.unreadable {
			return
		}
		sum += part.capacity
	}
	isAll, isNothing := max(1-sum, sum-1) <= sumTolerance, sum <= sumTolerance
	at, partition := p.positions[q.key(children)], ""
	if label != "" {
		at, partition = p.positions[p.labelKeys[q.Path][label]], " of label "+label
	}
	switch {
	case !isAll && !isNothing:
		p.problems.add(at, "children of %s add up to %s%s, not 100%%%s; adjust %s for one of: %s",
			q.Path, percent(sum), partition, p.legacyModeNote(), childKey(q, label), listPortions(parts))
	case anyIsFine || whole.unreadable:
	case isNothing && whole.capacity > sumTolerance && label != "":
		p.problems.add(at, "children of %s add up to 0%%%s, not 100%%; set %s, or remove the label's keys, such as %s",
			q.Path, partition, childKey(q, label), shown(p.labelKeys[q.Path][label]))
	case isNothing && whole.capacity > sumTolerance:
		p.problems.add(at, "children of %s add up to 0%%, not 100%%; set %s, or set %s to true", q.Path, childKey(q, label), q.key(allowZeroSum))
	case isAll && whole.capacity == 0:
		p.problems.add(at, "children of %s add up to 100%%%s, but it has no capacity itself; raise %s, or set %s to true",
			q.Path, partition, q.partitionKey(label, capacity), q.key(allowZeroSum))
	}
}

func (p *parser) legacyModeNote() string {
	if strings.EqualFold(strings.TrimSpace(p.properties[keyLegacyMode]), "false") {
		return " (legacy-queue-mode.enabled=false is not supported in this version)"
	}
	return ""
}

func childKey(parent *Queue, label string) string {
	return (&Queue{Path: parent.Path + ".<child>"}).partitionKey(label, capacity)
}

func listPortions(parts []portion) string {
	var items []string
	for _, part := range parts {
		items = append(items, part.queue.Name+"="+percent(part.capacity))
	}
	return some(items)
}
