package config

import (
	"math"
	"strings"
)

const rootPath = "root"

// key returns the full name of one of the queue's settings.
func (q *Queue) key(setting string) string { return prefix + q.Path + "." + setting }

// buildTree makes the queues that the lists of children name, and reports whether there are any.
func (p *parser) buildTree() bool {
	root := &Queue{Path: rootPath, Name: rootPath}
	p.cfg.Root = root
	p.addQueue(root, 0)
	if root.Leaf() && !p.read[root.key(children)] {
		p.refuse(root.key(children), "is missing, so there is no queue; list the top-level queues in it, or start from `capstan config init`")
	} else if root.Leaf() {
		p.refuse(root.key(children), "names no usable queue; list the top-level queues in it")
	}
	return !root.Leaf()
}

func (p *parser) addQueue(q *Queue, depth int) {
	p.cfg.enlist(q)
	p.cfg.register(q)
	p.readNursery(q)
	key := q.key(children)
	names, _ := p.list(key)
	for _, name := range names {
		path := q.Path + "." + name
		switch {
		case !validQueueName(name):
			p.refuse(key, "lists %s; put commas between names, and keep each to %d bytes without dots or spaces", shown(name), maxNameBytes)
		case p.cfg.byName[path] != nil:
			p.refuse(key, "lists %s twice; remove one", name)
		case depth == maxDepth || len(path) > maxPathBytes:
			p.refuse(key, "makes a queue %d levels below root, with a path of %d bytes; keep to %d levels and %d bytes",
				depth+1, len(path), maxDepth, maxPathBytes)
		case len(p.cfg.Queues) == maxQueues:
			p.refuse(key, "takes the tree past %d queues; remove some", maxQueues)
			return
		default:
			child := &Queue{Path: path, Name: name, Parent: q}
			q.Children = append(q.Children, child)
			p.addQueue(child, depth+1)
		}
	}
}

func validQueueName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && !strings.Contains(name, ".") && !strings.ContainsFunc(name, invisible)
}

// register makes a queue findable. An auto-created one never makes a static one's short name ambiguous.
func (c *Config) register(q *Queue) {
	c.byName[q.Path] = []*Queue{q}
	namesakes := c.byName[q.Name]
	if q.Name != rootPath && (!q.Dynamic || len(namesakes) == 0 || namesakes[0].Dynamic) { // root is always a path
		c.byName[q.Name] = append(namesakes, q)
	}
}

// enlist appends a queue and all below it to c.Queues.
func (c *Config) enlist(q *Queue) {
	q.index, c.Queues = len(c.Queues), append(c.Queues, q)
	for _, child := range q.Children {
		c.enlist(child)
	}
}

// readQueue reads a queue's settings. Its parent must have been read.
func (p *parser) readQueue(q *Queue) {
	p.readState(q)
	p.readAccess(q)
	p.readShares(q)
	p.readQueueAllocation(q)
	p.readOrdering(q)
	p.readACLs(q)
	p.readLifetimes(q)
	p.readShields(q)
	p.readUserWeights(q)
	q.MaxParallelApps = p.parallelApps(p.key(q, parallelApps), p.defaults.parallelApps)
	if !q.Leaf() {
		return
	}
	p.readUserLimits(q)
	p.readAppPriorities(q)
	q.maximumApps = p.integer(p.key(q, maximumApps), unset, unset, math.MaxInt32)
	q.BinPacking = p.nodeSorting(p.key(q, nodeSorting), p.defaults.binPacking)
}

func (p *parser) readState(q *Queue) {
	parentStopped := q.Parent != nil && q.Parent.Stopped
	q.Stopped = parentStopped
	key := p.key(q, state)
	switch value, set := p.text(key); {
	case !set:
	case strings.EqualFold(value, "STOPPED"):
		q.Stopped = true
	case !strings.EqualFold(value, "RUNNING"):
		p.refuse(key, "is %s; give RUNNING or STOPPED", shown(value))
	case parentStopped:
		p.refuse(key, "is RUNNING, but %s is STOPPED; start the parent, or remove this key", q.Parent.Path)
	}
}

func (p *parser) masters(key string, fallback float32) float32 {
	share := p.number(key, fallback, "a fraction from 0 to 1")
	if share > 1 && p.read[key] {
		p.warn(key, "is %v, which lets masters fill the queue; despite its name it is a fraction, so 10%% is 0.1", share)
	}
	return share
}
