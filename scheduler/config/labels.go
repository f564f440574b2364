package config

import (
	"maps"
	"slices"
	"strings"
)

const anyLabel = "*"

// Accessible reports whether the queue may use a partition. Every queue may use the default one, "".
func (q *Queue) Accessible(label string) bool {
	_, listed := slices.BinarySearch(q.Labels, label)
	return label == "" || q.AllLabels || listed
}

// KnowsLabel reports whether the configuration names a label. It always knows the default partition, "".
func (c *Config) KnowsLabel(label string) bool {
	_, named := slices.BinarySearch(c.Labels, label)
	return label == "" || named
}

// nameLabel records a label that a key names, and reports whether it is usable.
func (p *parser) nameLabel(key, label string) bool {
	switch {
	case p.labels[label] != "":
	case label == "" || len(label) > maxLabelBytes || strings.ContainsAny(label, ",*&|") || strings.ContainsFunc(label, invisible):
		p.refuse(key, "names the label %s; a label is one word of up to %d bytes", shown(label), maxLabelBytes)
	case len(p.labels) == maxLabels:
		p.refuse(key, "takes the configuration past %d labels; remove some", maxLabels)
	default:
		p.labels[label] = key
	}
	return p.labels[label] != ""
}

// readAccess reads which labels a queue may use, and its default label.
func (p *parser) readAccess(q *Queue) {
	key := p.key(q, accessibleLabels)
	listed, set := p.list(key)
	all := slices.Contains(listed, anyLabel)
	listed = slices.DeleteFunc(listed, func(label string) bool { return label == anyLabel || !p.nameLabel(key, label) })
	slices.Sort(listed)
	listed = slices.Compact(listed)

	parent := q.Parent
	switch {
	case parent == nil:
		q.AllLabels = true // whatever its list says, as in Hadoop
	case !set:
		q.AllLabels, q.Labels = parent.AllLabels, parent.Labels
	case all && !parent.AllLabels:
		p.refuse(key, "is *, but %s may not use every label; list labels here, or give the parent * too", parent.Path)
		q.Labels = parent.Labels
	case all:
		q.AllLabels = true
	default:
		for _, label := range listed {
			if parent.Accessible(label) {
				q.Labels = append(q.Labels, label)
			} else {
				p.refuse(key, "lists %s, which %s may not use; add it to %s", label, parent.Path, p.key(parent, accessibleLabels))
			}
		}
	}
	p.readDefaultLabel(q)
}

func (p *parser) readDefaultLabel(q *Queue) {
	key := p.key(q, defaultLabel)
	label, set := p.text(key)
	// Hadoop hands the default down only to a child that keeps all of its parent's labels.
	if parent := q.Parent; !set && parent != nil && q.AllLabels == parent.AllLabels && len(q.Labels) == len(parent.Labels) {
		label = parent.DefaultLabel
	}
	switch {
	case label == "" || !p.nameLabel(key, label):
	case q.Leaf() && !q.Accessible(label):
		p.refuse(key, "comes to %s, which the queue may not use; add it to %s", label, p.key(q, accessibleLabels))
	default:
		q.DefaultLabel = label
	}
}

// finishLabels lists the labels, and gives root all of each.
func (p *parser) finishLabels() {
	p.cfg.NonExclusive = map[string]bool{}
	shared, _ := p.list(keyNonExclusive)
	for _, label := range shared {
		if p.nameLabel(keyNonExclusive, label) {
			p.cfg.NonExclusive[label] = true
		}
	}
	p.readHostLabels()
	for label, isExclusive := range p.cfg.addedLabels {
		if !isExclusive {
			p.cfg.NonExclusive[label] = true
		}
	}
	p.cfg.Labels, p.cfg.labelKeys = slices.Sorted(maps.Keys(p.labels)), p.labels

	configured := map[string]string{}
	for _, q := range slices.Backward(p.cfg.Queues) {
		for _, s := range q.shares {
			configured[s.label] = s.key
		}
	}
	root := p.cfg.Root
	shares := []share{root.shares[0]}
	for _, label := range p.cfg.Labels {
		if own := root.share(label); own != nil {
			shares = append(shares, *own)
		} else {
			shares = append(shares, share{label: label, terms: &terms{key: configured[label], ceiling: 1, masters: p.defaults.masters}})
		}
	}
	root.shares = shares
}
