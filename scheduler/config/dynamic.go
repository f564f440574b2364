package config

import (
	"fmt"
	"slices"
	"strings"
)

// Dynamic is an auto-created queue, as the cluster remembers it.
type Dynamic struct {
	Path string
	Leaf bool
	// Busy says that a Rationed leaf has apps. It then gets its template's capacity, while its parent has room.
	Busy bool
}

// WithDynamic returns a Config with the static queues of c and these. Parents
// must come before their children, and busy leaves in the order of their claims.
// Dropped names those that are now static, or whose parent cannot create them.
func (c *Config) WithDynamic(list []Dynamic) (cfg *Config, dropped []string) {
	cfg = new(*c)
	cfg.byName = make(map[string][]*Queue, 2*(len(c.Queues)+len(list)))
	cfg.Root = cfg.copyStatic(c.Root, nil)
	count := 0
	for _, q := range c.Queues {
		if !q.Dynamic {
			count++
		}
	}
	foundry := foundry{parser: newParser(cfg), molds: map[moldKey]*Queue{}}
	for _, d := range list {
		parentPath, name := splitPath(d.Path)
		parent := cfg.atPath(parentPath)
		if parent == nil || cfg.atPath(d.Path) != nil || parent.mayHold(name, d.Leaf) != nil || count == maxQueues {
			dropped = append(dropped, d.Path)
			continue
		}
		q := foundry.cast(parent, name, d)
		parent.Children = append(parent.Children, q)
		cfg.register(q)
		count++
	}
	cfg.Queues = make([]*Queue, 0, count)
	cfg.enlist(cfg.Root)
	cfg.weigh()
	return cfg, dropped
}

func splitPath(path string) (parent, name string) {
	dot := strings.LastIndex(path, ".")
	return path[:max(dot, 0)], path[dot+1:]
}

func (q *Queue) copyUnder(parent *Queue) *Queue {
	q = new(*q)
	q.Parent, q.Children, q.shares = parent, nil, slices.Clone(q.shares)
	return q
}

func (c *Config) copyStatic(original, parent *Queue) *Queue {
	q := original.copyUnder(parent)
	c.register(q)
	for _, child := range original.Children {
		if !child.Dynamic {
			q.Children = append(q.Children, c.copyStatic(child, q))
		}
	}
	return q
}

// A foundry reads the settings of like queues only once. Queues are alike if
// their parents are, and if no key lies under their own paths.
type foundry struct {
	*parser
	molds map[moldKey]*Queue
}

type moldKey struct {
	// parent stands for all the parents that were cast from one mold, since they share their terms.
	parent *terms
	leaf   bool
}

func (f foundry) cast(parent *Queue, name string, d Dynamic) *Queue {
	key := moldKey{parent.shares[0].terms, d.Leaf}
	mold := f.molds[key]
	if f.hasKeysUnder(prefix + d.Path + ".") {
		mold = f.readDynamic(parent, name, d.Leaf)
	} else if mold == nil {
		mold = f.readDynamic(parent, name, d.Leaf)
		f.molds[key] = mold
	}
	q := mold.copyUnder(parent)
	q.Path, q.Name, q.busy = d.Path, name, d.Busy
	return q
}

// mayHold checks what stays true of an auto-created child for as long as it exists.
func (q *Queue) mayHold(name string, leaf bool) error {
	path := q.Path + "." + name
	switch {
	case q.creates == nothing:
		return fmt.Errorf("%s does not create queues; set %s", q.Path, q.key(flexibleEnabled))
	case q.creates == rationedLeaves && !leaf:
		return fmt.Errorf("%s creates only leaves, directly below it", q.Path)
	case q.unweighted:
		return fmt.Errorf("the children of %s have no weights; give them some, or set %s to false", q.Path, keyLegacyMode)
	case !validQueueName(name) || name == wildcard:
		return fmt.Errorf("%s cannot be a queue's name; use up to %d bytes without spaces", shown(name), maxNameBytes)
	case len(path) > maxPathBytes || strings.Count(path, ".") > maxDepth:
		return fmt.Errorf("a path may have %d bytes and %d levels below root", maxPathBytes, maxDepth)
	}
	return nil
}

// plan lists the queues to create so that a leaf exists at a full path, or says why it cannot.
func (c *Config) plan(path string) ([]Dynamic, error) {
	parent := c.deepest(path)
	names := strings.Split(path[len(parent.Path)+1:], ".")
	static, levels := parent, len(names)
	for ; static.Dynamic; static = static.Parent {
		levels++
	}
	if len(c.Queues)+len(names) > maxQueues {
		return nil, fmt.Errorf("the tree may have %d queues", maxQueues)
	}
	p := newParser(c)
	var create []Dynamic
	for i, name := range names {
		leaf := i == len(names)-1
		if err := parent.mayHold(name, leaf); err != nil {
			return nil, err
		}
		if levels > static.maxLevels {
			return nil, fmt.Errorf("it lies %d levels below %s, and %s is %d", levels, static.Path, static.key(flexibleMaxDepth), static.maxLevels)
		}
		q := p.readDynamic(parent, name, leaf)
		if err := c.checkRoom(parent, q); err != nil {
			return nil, err
		}
		create, parent = append(create, Dynamic{Path: q.Path, Leaf: leaf}), q
	}
	return create, nil
}

// deepest returns the last queue that exists along a full path.
func (c *Config) deepest(path string) *Queue {
	for ; path != ""; path, _ = splitPath(path) {
		if q := c.atPath(path); q != nil {
			return q
		}
	}
	return c.Root
}

func (c *Config) checkRoom(parent, q *Queue) error {
	if len(parent.Children) >= parent.maxChildren {
		setting := flexibleMaxQueues
		if q.Rationed {
			setting = rationMaxQueues
		}
		return fmt.Errorf("%s has %d children already; raise %s", parent.Path, len(parent.Children), parent.key(setting))
	}
	if !parent.strict {
		return nil
	}
	above := &parent.shares[0]
	ration, supply := c.ration(q.shares[0].terms, above)
	var given float32
	for _, child := range parent.Children {
		if s := child.shares[0]; !s.withheld {
			held, _ := c.ration(s.terms, above)
			given += held
		}
	}
	if given+ration > supply+roundingSlack*supply {
		return fmt.Errorf("the capacity of %s is all given out, and %s is true", parent.Path, parent.key(rationStrict))
	}
	return nil
}

// roundingSlack lets ten leaves of 10% fit, whatever float32 makes of their sum.
const roundingSlack float32 = 1e-5
