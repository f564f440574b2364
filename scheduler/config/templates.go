package config

import (
	"iter"
	"math"
	"slices"
	"strings"
)

const (
	wildcard         = "*"
	guaranteedOrZero = resourceManager + "scheduler.capacity.queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy"
	// someName stands for any auto-created queue that has no keys of its own.
	someName = "<new>"
)

// A creation says what a parent creates on demand.
type creation uint8

const (
	nothing        creation = iota
	rationedLeaves          // auto-create-child-queue, or v1
	flexibleQueues          // auto-queue-creation-v2
)

// nursery holds a parent's rules for creating queues.
type nursery struct {
	creates creation
	// maxChildren counts static children too, and maxLevels starts at the nearest static parent.
	maxChildren, maxLevels int
	// strict refuses a rationed leaf for which the parent has no capacity left.
	strict bool
	// unweighted is set where legacy queue mode forbids new siblings, because the static ones have no weights.
	unweighted bool
}

func (q *Queue) flexible() bool { return q.Dynamic && !q.Rationed }

// key returns the key that gives a queue's setting. An auto-created queue has several places to look.
func (p *parser) key(q *Queue, setting string) string {
	if !q.Dynamic {
		return q.key(setting)
	}
	found := ""
	for _, source := range q.sources {
		key := source + setting
		if _, set := p.properties[key]; set && found == "" {
			found = key
		} else if set {
			p.read[key] = true // overridden, which is no mistake
		}
	}
	switch {
	case found != "":
		return found
	case q.Rationed:
		return q.Parent.key(rationTemplate + setting)
	}
	return q.Parent.key(anyTemplate + setting)
}

// keysUnder yields the keys that begin with start, in order, each after the rest of its name.
func (p *parser) keysUnder(start string) iter.Seq2[string, string] {
	return func(yield func(rest, key string) bool) {
		first, _ := slices.BinarySearch(p.keys, start)
		for _, key := range p.keys[first:] {
			if rest, ok := strings.CutPrefix(key, start); !ok || !yield(rest, key) {
				return
			}
		}
	}
}

func (p *parser) hasKeysUnder(start string) bool {
	for range p.keysUnder(start) {
		return true
	}
	return false
}

// settingsUnder is keysUnder for a family of one queue's settings.
func (p *parser) settingsUnder(q *Queue, start string) iter.Seq2[string, string] {
	if !q.Dynamic {
		return p.keysUnder(q.key(start))
	}
	return func(yield func(rest, key string) bool) {
		for _, source := range q.sources {
			for rest, key := range p.keysUnder(source + start) {
				if !yield(rest, key) {
					return
				}
			}
		}
	}
}

// readNursery decides whether a queue is a parent, so it comes before all else.
func (p *parser) readNursery(q *Queue) {
	if !q.Dynamic {
		v1, v2 := p.boolean(q.key(rationEnabled), false), p.boolean(q.key(flexibleEnabled), false)
		if v2 {
			q.creates = flexibleQueues
		}
		if v1 {
			q.creates = rationedLeaves
		}
		if v1 && v2 {
			p.warn(q.key(flexibleEnabled), "has no effect beside %s; remove one of them", rationEnabled)
		}
	}
	switch q.creates {
	case nothing:
	case flexibleQueues:
		q.maxChildren = p.integer(p.key(q, flexibleMaxQueues), 1000, 0, math.MaxInt32)
		q.maxLevels = p.integer(p.key(q, flexibleMaxDepth), p.defaults.maxLevels, 0, math.MaxInt32)
	case rationedLeaves:
		q.maxChildren, q.maxLevels = p.integer(q.key(rationMaxQueues), 1000, 0, math.MaxInt32), 1
		q.strict = p.boolean(q.key(rationStrict), false)
		if class, set := p.text(q.key(rationPolicy)); set && class != guaranteedOrZero {
			p.refuse(q.key(rationPolicy), "is %s, which Capstan does not have; remove it", shown(class))
		}
	}
}

// readDynamic returns an auto-created queue, which is not yet among its parent's children.
func (p *parser) readDynamic(parent *Queue, name string, leaf bool) *Queue {
	q := &Queue{Path: parent.Path + "." + name, Name: name, Parent: parent, Dynamic: true, Rationed: parent.creates == rationedLeaves}
	switch {
	case q.Rationed:
		q.sources = []string{parent.key(rationTemplate), q.key("")}
	case leaf:
		q.sources = slices.Concat([]string{q.key("")}, templatesOf(parent, leafTemplate), templatesOf(parent, anyTemplate))
	default:
		q.creates = flexibleQueues
		q.sources = slices.Concat([]string{q.key("")}, templatesOf(parent, parentTemplate), templatesOf(parent, anyTemplate))
	}
	q.sources = slices.DeleteFunc(q.sources, func(source string) bool { return !p.hasKeysUnder(source) })
	p.readNursery(q)
	p.readQueue(q)
	q.Expires = q.flexible() && p.boolean(p.key(q, autoRemoval), true)
	return q
}

// templatesOf lists where a parent's template may stand: under its path, and then with ever more of the path's end as wildcards.
func templatesOf(parent *Queue, template string) []string {
	sources := []string{parent.key(template)}
	parts := strings.Split(parent.Path, ".")
	for level := 1; level <= min(parent.maxLevels, len(parts)-1); level++ {
		parts[len(parts)-level] = wildcard
		sources = append(sources, prefix+strings.Join(parts, ".")+"."+template)
	}
	return sources
}

// checkTemplates reads every kind of queue that a static parent could create, for the problems that this finds.
func (p *parser) checkTemplates(q *Queue) {
	switch {
	case q.creates == rationedLeaves:
		p.checkRationTemplate(q)
	case p.cfg.legacy && len(q.Children) > 0 && !slices.ContainsFunc(q.Children, func(child *Queue) bool { return child.mode() == weight }):
		q.unweighted = true
		p.warn(q.key(flexibleEnabled), "cannot create queues beside children without weights; give those capacities such as 2w, or set %s to false", keyLegacyMode)
	}
	p.probe(q, min(q.maxLevels, maxDepth))
}

func (p *parser) probe(parent *Queue, levels int) {
	for _, name := range p.foreseenChildren(parent) {
		p.warnOfUselessLabels(p.readDynamic(parent, name, true))
		if levels > 1 {
			p.probe(p.readDynamic(parent, name, false), levels-1)
		}
	}
}

// foreseenChildren lists the children that are not static and yet have keys, after someName.
func (p *parser) foreseenChildren(parent *Queue) []string {
	names := []string{someName}
	for setting := range p.keysUnder(parent.key("")) {
		name, _, _ := strings.Cut(setting, ".")
		if name == names[len(names)-1] || name == wildcard || p.cfg.atPath(parent.Path+"."+name) != nil {
			continue
		}
		if _, own := lookUp(queueKeys, setting); !own {
			if child, _ := unlistedChild(setting); child != "" {
				names = append(names, child)
			}
		}
	}
	return names
}

func (p *parser) checkRationTemplate(q *Queue) {
	if len(q.Children) > 0 {
		p.warn(q.key(rationEnabled), "leaves new queues only what the listed children do not have; remove %s, or use %s", q.key(children), flexibleEnabled)
	}
	for _, s := range p.readDynamic(q, someName, true).shares {
		switch {
		case s.least != nil && !q.shares[0].capacity.isAbsolute():
			p.refuse(s.key, "is absolute, but the capacity of %s is not; use the same kind for both", q.Path)
		case q.share(s.label) == nil && (q.AllLabels || !q.Accessible(s.label)):
			p.refuse(s.key, "names a label that %s has no share of; set %s", q.Path, q.key(inPartition(s.label, capacity)))
		}
	}
}
