package config

import (
	"math"
	"strings"
)

const (
	policyPackage = resourceManager + "scheduler.policy."
	leastUsed     = resourceManager + "scheduler.placement.ResourceUsageMultiNodeLookupPolicy"
	binPacking    = "capstan.BinPacking"
)

// readOrdering reads how a queue ranks its apps or children, and where it stands among its siblings.
func (p *parser) readOrdering(q *Queue) {
	key := p.key(q, priority)
	q.Priority = p.integer(key, 0, math.MinInt32, math.MaxInt32)
	if q.Priority != 0 && q.Parent != nil && !q.Parent.ByPriority {
		p.note("a queue's priority has no effect unless its parent's "+ordering+" is priority-utilization", priority, key)
	}
	if q.Leaf() {
		p.readLeafOrdering(q)
	} else {
		p.readParentOrdering(q)
	}
}

func (p *parser) readLeafOrdering(q *Queue) {
	key := p.key(q, ordering)
	switch policy, _ := p.text(key); policy {
	case "", "fifo", policyPackage + "FifoOrderingPolicy",
		"fifo-for-pending-apps", policyPackage + "FifoOrderingPolicyForPendingApps",
		"fifo-with-partitions", policyPackage + "FifoOrderingPolicyWithExclusivePartitions":
	case "fair", policyPackage + "FairOrderingPolicy":
		q.Fair = true
	default:
		// One key may serve both the leaves and the parents that are auto-created.
		if !q.flexible() || policy != "utilization" && policy != "priority-utilization" {
			p.refuse(key, "is %s; a leaf queue takes fifo or fair", shown(policy))
		}
	}
	q.SizeBasedWeight = p.boolean(p.key(q, sizeBasedWeight), false) && q.Fair
}

func (p *parser) readParentOrdering(q *Queue) {
	q.ByPriority = q.Parent != nil && q.Parent.ByPriority
	key := p.key(q, ordering)
	switch policy, _ := p.text(key); {
	case policy == "utilization" || policy == "priority-utilization":
		q.ByPriority = policy != "utilization"
	case policy == "" || q.Dynamic: // the same key is checked for an auto-created leaf
	case policy == "fifo" || policy == "fair":
		p.warn(key, "is %s, which has no effect on a parent queue (Hadoop 3 refuses it); set it on the leaves", policy)
	default:
		p.refuse(key, "is %s; a parent queue takes utilization or priority-utilization", shown(policy))
	}
}

// readNodeSortings checks every policy that is declared, and reads the cluster's.
func (p *parser) readNodeSortings() {
	names, _ := p.list(keySortingNames)
	for _, name := range names {
		p.packs(keySortingNames, name)
	}
	for rest, key := range p.keysUnder(prefix + nodeSorting + ".") {
		if name, ok := strings.CutSuffix(rest, ".class"); ok {
			p.packs(key, name)
		}
	}
	p.defaults.binPacking = p.nodeSorting(prefix+nodeSorting, false)
}

// nodeSorting reports whether the policy that a key names tries the fullest node first.
func (p *parser) nodeSorting(key string, fallback bool) bool {
	name, set := p.text(key)
	if !set {
		return fallback
	}
	packs := name != "" && p.packs(key, name)
	if packs && !p.cfg.Async.MultiNode {
		p.note("nodes are sorted only if "+keyMultiNode+" is true", nodeSorting, key)
	}
	return packs
}

func (p *parser) packs(key, name string) bool {
	classKey := prefix + nodeSorting + "." + name + ".class"
	class, set := p.text(classKey)
	switch {
	case !set && name != "default":
		p.refuse(key, "names the policy %s, which has no class; set %s", shown(name), shown(classKey))
	case set && class != leastUsed && class != binPacking:
		p.refuse(classKey, "is %s, which Capstan does not have; give %s or %s", shown(class), binPacking, leastUsed)
	}
	return class == binPacking
}
