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
	p.cfg.Queues = append(p.cfg.Queues, q)
	p.cfg.byName[q.Path] = []*Queue{q}
	if q.Name != rootPath { // which is always a path
		p.cfg.byName[q.Name] = append(p.cfg.byName[q.Name], q)
	}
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

// readQueue reads all but the queue's shares. Its parent must have been read.
func (p *parser) readQueue(q *Queue) {
	p.readState(q)
	p.readAccess(q)
	p.readQueueAllocation(q)
	if !q.Leaf() {
		p.checkParentOrdering(q)
		return
	}
	p.readLeafOrdering(q)
	q.MinimumUserLimit = p.minimumUserLimit(q.key(minimumUserLimit), p.leafDefaults.minimumUserLimit)
	q.UserLimitFactor = p.userLimitFactor(q.key(userLimitFactor), p.leafDefaults.userLimitFactor)
}

func (p *parser) readState(q *Queue) {
	parentStopped := q.Parent != nil && q.Parent.Stopped
	q.Stopped = parentStopped
	key := q.key(state)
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

const policyPackage = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy."

func (p *parser) readLeafOrdering(q *Queue) {
	key := q.key(ordering)
	switch policy, _ := p.text(key); policy {
	case "", "fifo", policyPackage + "FifoOrderingPolicy":
	case "fair", policyPackage + "FairOrderingPolicy":
		q.Fair = true
	case "fifo-with-partitions", "fifo-for-pending-apps":
		p.warn(key, "is %s, which is plain fifo in this version", policy)
	default:
		p.refuse(key, "is %s; a leaf queue takes fifo or fair", shown(policy))
	}
	q.SizeBasedWeight = p.boolean(q.key(sizeBasedWeight), false) && q.Fair
}

func (p *parser) checkParentOrdering(q *Queue) {
	key := q.key(ordering)
	switch policy, _ := p.text(key); policy {
	case "", "utilization":
	case "priority-utilization":
		p.warn(key, "is priority-utilization, but queue priorities have no effect in this version")
	case "fifo", "fair":
		p.warn(key, "is %s, which has no effect on a parent queue (Hadoop 3 refuses it); set it on the leaves", policy)
	default:
		p.refuse(key, "is %s; a parent queue takes utilization or priority-utilization", shown(policy))
	}
}

// leafDefaults are the cluster-wide values of the settings that a leaf may override.
type leafDefaults struct {
	minimumUserLimit, userLimitFactor, masters float32
	// flatAppLimit replaces the derived app limits, if it is positive.
	flatAppLimit int
}

func (p *parser) readLeafDefaults() {
	p.leafDefaults = leafDefaults{
		minimumUserLimit: p.minimumUserLimit(prefix+minimumUserLimit, 100),
		userLimitFactor:  p.userLimitFactor(prefix+userLimitFactor, 1),
		masters:          p.masters(prefix+masterShare, 0.1),
		flatAppLimit:     p.integer(keyFlatAppLimit, -1, -1, math.MaxInt32),
	}
}

func (p *parser) minimumUserLimit(key string, fallback float32) float32 {
	limit := p.number(key, fallback, maxNumber, "a percentage from 0 to 100")
	if limit > 100 {
		p.warn(key, "is %v, and counts as 100; to let one user borrow, raise %s", limit, userLimitFactor)
	}
	return min(limit, 100)
}

func (p *parser) userLimitFactor(key string, fallback float32) float32 {
	return p.number(key, fallback, maxNumber, "a multiple of the queue's capacity, such as 1.5, or -1 for no cap", -1)
}

func (p *parser) masters(key string, fallback float32) float32 {
	share := p.number(key, fallback, maxNumber, "a fraction from 0 to 1")
	if share > 1 && p.read[key] {
		p.warn(key, "is %v, which lets masters fill the queue; despite its name it is a fraction, so 10%% is 0.1", share)
	}
	return share
}

// deriveAppLimits needs the leaf's shares. It multiplies in float32 and in
// Hadoop's order, since the truncation shows the last bit.
func (p *parser) deriveAppLimits(q *Queue) {
	key := q.key(maximumApps)
	q.MaximumApps = p.integer(key, -1, -1, math.MaxInt32)
	switch flat := p.leafDefaults.flatAppLimit; {
	case q.MaximumApps >= 0:
	case flat > 0:
		q.MaximumApps = min(flat, p.cfg.MaximumApps)
	default:
		var largest float32
		for _, share := range q.shares {
			largest = max(largest, share.Capacity)
		}
		q.MaximumApps = truncate(float32(p.cfg.MaximumApps) * largest)
		// After a problem the capacities may be stand-ins.
		if q.MaximumApps == 0 && p.cfg.MaximumApps > 0 && !q.Stopped && len(p.problems.lines) == 0 {
			p.warnings.add(p.positions[q.key(capacity)], "%s refuses every app: its app limit, %s of %d, rounds to 0; set %s",
				q.Path, percent(largest), p.cfg.MaximumApps, key)
		}
	}

	q.MaximumAppsPerUser = q.MaximumApps
	if q.UserLimitFactor != -1 {
		perUser := float32(float32(q.MaximumApps)*(q.MinimumUserLimit/100)) * q.UserLimitFactor
		q.MaximumAppsPerUser = min(q.MaximumApps, truncate(perUser))
	}
	if q.MaximumApps > 0 && q.MaximumAppsPerUser == 0 && !q.Stopped {
		p.warnings.add(p.positions[q.key(capacity)], "%s refuses every app: its app limit per user, %d x %v%% x %v, rounds to 0; raise %s, %s or %s",
			q.Path, q.MaximumApps, q.MinimumUserLimit, q.UserLimitFactor, key, minimumUserLimit, userLimitFactor)
	}
}

func truncate(n float32) int { return int(min(float64(n), math.MaxInt32)) }
