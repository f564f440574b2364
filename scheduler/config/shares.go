package config

import (
	"maps"
	"slices"
	"strings"

	"capstan/scheduler/resource"
)

// terms are what the keys say about one queue on one partition.
type terms struct {
	capacity, maximum allotment
	// least and most are the absolute capacity and maximum, or nil. Most may be inherited.
	least, most resource.Amounts
	// ceiling is the maximum as a fraction of the parent's, and 1 where it is absolute.
	ceiling float32
	masters float32
	// key is one of the keys that configure the partition.
	key string
	// unreadable is set where the capacity was refused, which makes any sum with it meaningless.
	unreadable bool
}

// A share is a queue's terms, and what they come to beside those of its siblings.
type share struct {
	label string
	*terms
	// fraction is the capacity as a part of the parent's, as far as that is known without the partition's size.
	fraction float32
	// whole and wholeCeiling are the products of fraction and of ceiling from the root down.
	whole, wholeCeiling float32
	// withheld marks a rationed leaf that does not have its capacity now.
	withheld bool
}

// share returns nil for a label that the queue has no keys for.
func (q *Queue) share(label string) *share {
	i, found := slices.BinarySearchFunc(q.shares, label, func(s share, label string) int { return strings.Compare(s.label, label) })
	if !found {
		return nil
	}
	return &q.shares[i]
}

// MasterShare returns the fraction of the leaf's part of a partition that masters may hold.
func (q *Queue) MasterShare(label string) float32 {
	if s := q.share(label); s != nil {
		return s.masters
	}
	return q.shares[0].masters
}

// inPartition returns the name of a setting for one partition.
func inPartition(label, setting string) string {
	if label == "" {
		return setting
	}
	return accessibleLabels + "." + label + "." + setting
}

// readShares visits only the labels that the queue's keys name, so that many labels and many queues do not multiply.
func (p *parser) readShares(q *Queue) {
	masters := p.defaults.masters
	if q.Leaf() {
		if q.flexible() {
			masters = 1
		}
		masters = p.masters(p.key(q, masterShare), masters)
	}
	keys := p.labelKeys(q)
	keys[""] = p.key(q, capacity)
	for _, label := range slices.Sorted(maps.Keys(keys)) {
		t := &terms{key: keys[label], masters: masters, ceiling: 1}
		if q.Leaf() && label != "" {
			t.masters = p.masters(p.key(q, inPartition(label, masterShare)), masters)
		}
		p.readCapacity(q, label, t)
		p.readMaximum(q, label, t)
		q.shares = append(q.shares, share{label: label, terms: t})
	}
}

// labelKeys returns, for each label that the queue configures, the first key that does.
func (p *parser) labelKeys(q *Queue) map[string]string {
	keys := map[string]string{}
	for rest, key := range p.settingsUnder(q, accessibleLabels+".") {
		label, setting, _ := strings.Cut(rest, ".")
		switch {
		case setting != capacity && setting != maximumCapacity && setting != masterShare:
		case !p.nameLabel(key, label):
			p.read[key] = true
		case keys[label] == "":
			keys[label] = key
		}
	}
	return keys
}

func (p *parser) readCapacity(q *Queue, label string, t *terms) {
	key := p.key(q, inPartition(label, capacity))
	if q.Parent == nil && p.ignoredOnRoot(key) {
		return
	}
	var ok bool
	t.capacity, ok = p.allotment(key, 100)
	t.unreadable = !ok
	if q.flexible() && p.cfg.legacy && t.capacity.set && t.capacity.all.unit != weight {
		p.warn(key, "counts as 1w for an auto-created queue; give a weight, or set %s to false", keyLegacyMode)
		t.capacity = allotment{}
	}
	if q.flexible() && !t.capacity.set {
		t.capacity = uniform(weight, 1)
	}
	t.least = t.capacity.amounts()
	if t.capacity.isAbsolute() && t.least == nil && slices.ContainsFunc(t.capacity.listed, func(item namedQuantity) bool { return item.value > 0 }) {
		p.warn(key, "has no memory, and so guarantees nothing; add memory to the list")
	}
	if t.capacity.memory().value > 0 && !q.Accessible(label) {
		p.warn(key, "gives the queue a share of a label that it may not use; add %s to %s", label, p.key(q, accessibleLabels))
	}
}

// ignoredOnRoot reports whether a key holds no weight or list. Those, on root, still affect the rules for its children.
func (p *parser) ignoredOnRoot(key string) bool {
	value, set := p.text(key)
	if strings.HasPrefix(value, "[") || strings.HasSuffix(value, "w") {
		return false
	}
	if n, _ := parseFloat(value); set && n != 100 {
		p.warn(key, "is %s, which has no effect: root always has 100", shown(value))
	}
	return true
}

func (p *parser) readMaximum(q *Queue, label string, t *terms) {
	key := p.key(q, inPartition(label, maximumCapacity))
	if q.Parent == nil && (label != "" || !p.cfg.legacy) && p.ignoredOnRoot(key) {
		return
	}
	value, _ := p.text(key)
	if n, _ := parseFloat(value); n != unset {
		t.maximum, _ = p.allotment(key, maxNumber)
	}
	if t.maximum.all.unit == weight || slices.ContainsFunc(t.maximum.listed, func(item namedQuantity) bool { return item.unit == weight }) {
		p.refuse(key, "is %s, but a maximum cannot be a weight; give a percentage or amounts", shown(value))
		t.maximum = allotment{}
	}
	t.most = t.maximum.amounts()
	p.checkAbsoluteMaximum(q, label, t, key)

	limit := t.maximum.memory()
	switch {
	case !p.cfg.legacy && !t.capacity.set && q.Parent != nil && !q.Rationed:
		t.ceiling = 0
	case p.cfg.legacy && t.capacity.isAbsolute() && q.Parent != nil:
		if limit.unit == percentage && limit.value != 100 {
			p.warn(key, "has no effect beside an absolute capacity; give amounts here too, or set %s to false", keyLegacyMode)
		}
	case p.cfg.legacy && t.most != nil && q.Parent != nil:
		p.warn(key, "has no effect unless the capacity is absolute too; give a percentage, or set %s to false", keyLegacyMode)
	case limit.unit != percentage:
	case limit.value == 0 && !p.cfg.legacy:
		p.warn(key, "is 0, which outside legacy queue mode means no limit; to close the queue, set its state to STOPPED")
	default:
		if t.ceiling = float32(limit.value) / 100; t.ceiling > 1 {
			p.warn(key, "is above 100, but no queue can use more than its parent; give 100")
		}
	}
}

// checkAbsoluteMaximum also hands the parent's absolute maximum down.
func (p *parser) checkAbsoluteMaximum(q *Queue, label string, t *terms, key string) {
	if p.cfg.legacy && p.cfg.Dominant && t.most != nil && t.most[resource.VCoresName] == 0 {
		p.warn(key, "allows no vcores, so nothing can run; add vcores to the list")
	}
	if q.Parent != nil {
		if above := q.Parent.share(label); above != nil && above.most != nil {
			if p.cfg.exceeds(t.most, above.most) {
				p.refuse(key, "is %s, above the %s of %s; lower it, or raise the parent's", t.most, above.most, q.Parent.Path)
			}
			if t.most == nil && t.least != nil {
				t.most = above.most
			}
		}
	}
	if t.most != nil && p.cfg.exceeds(t.least, t.most) {
		p.refuse(p.key(q, inPartition(label, capacity)), "is %s, above the queue's maximum of %s; lower it, or raise %s", t.least, t.most, maximumCapacity)
	}
}

// exceeds ranks amounts without a cluster to measure them by: by memory, or where no resource says otherwise.
func (c *Config) exceeds(a, b resource.Amounts) bool {
	if !c.Dominant {
		return a[resource.MemoryName] > b[resource.MemoryName]
	}
	return hasMore(a, b) && !hasMore(b, a)
}

func hasMore(a, b resource.Amounts) bool {
	for name, amount := range a {
		if amount > b[name] {
			return true
		}
	}
	return false
}
