package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
)

// unset stands for an amount that no key gives. Hadoop's files may spell it out.
const unset = -1

var resourceNamePattern = ids.NewPattern(`^[A-Za-z0-9][\w./-]*$`, 128)

// nameResource records a resource type that a key names, and reports whether it is usable.
func (p *parser) nameResource(key, name string) bool {
	switch {
	case slices.Contains(p.resourceNames, name):
		return true
	case name == "memory":
		p.refuse(key, "names the resource memory; call it %s here", resource.MemoryName)
	case !resourceNamePattern.MatchString(name):
		p.refuse(key, "names the resource %s; write a name like yarn.io/fpga", shown(name))
	case len(p.resourceNames) == resource.MaxTypes:
		p.refuse(key, "names the resource %s, but a cluster has at most %d types and these come first: %s",
			name, resource.MaxTypes, strings.Join(p.resourceNames, ", "))
	default:
		p.resourceNames = append(p.resourceNames, name)
		return true
	}
	return false
}

// smallest is the least that a minimum or maximum may be. Every container has memory and a core.
func smallest(name string) int64 {
	if name == resource.MemoryName || name == resource.VCoresName {
		return 1
	}
	return 0
}

// readAmount stores the key's amount, if it has one, and reports whether it had.
func (p *parser) readAmount(into resource.Amounts, name, key string) bool {
	if value, _ := p.text(key); value == strconv.Itoa(unset) {
		return false
	}
	amount := p.integer64(key, unset, smallest(name), resource.MaxAmount)
	if amount != unset {
		into[name] = amount
	}
	return amount != unset
}

func (p *parser) readClusterAllocation() {
	minimum := resource.Amounts{resource.MemoryName: 1024, resource.VCoresName: 1}
	maximum := resource.Amounts{}
	maximumKeys := map[string]string{resource.MemoryName: keyMaximumMB, resource.VCoresName: keyMaximumVCores}
	p.readAmount(minimum, resource.MemoryName, keyMinimumMB)
	p.readAmount(minimum, resource.VCoresName, keyMinimumVCores)
	p.readAmount(maximum, resource.MemoryName, keyMaximumMB)
	p.readAmount(maximum, resource.VCoresName, keyMaximumVCores)

	// The keys of resource-types.xml win over those four.
	for _, key := range p.keys {
		rest, ours := strings.CutPrefix(key, keyResourceTypes+".")
		if name, ok := strings.CutSuffix(rest, ".minimum-allocation"); ours && ok && p.nameResource(key, name) {
			p.readAmount(minimum, name, key)
		}
		if name, ok := strings.CutSuffix(rest, ".maximum-allocation"); ours && ok && p.nameResource(key, name) && p.readAmount(maximum, name, key) {
			maximumKeys[name] = key
		}
	}
	maps.DeleteFunc(minimum, func(_ string, amount int64) bool { return amount == 0 })
	for _, name := range p.resourceNames {
		if most, set := maximum[name]; set && most < minimum[name] {
			p.refuse(maximumKeys[name], "is %d, below the minimum allocation of %d; raise it, or lower the minimum", most, minimum[name])
			maximum[name] = minimum[name]
		}
	}
	p.cfg.MinimumAllocation, p.clusterMaximum = minimum, maximum
}

func (p *parser) readQueueAllocation(q *Queue) {
	inherited := p.clusterMaximum
	if q.Parent != nil {
		inherited = q.Parent.MaximumAllocation
	}
	own := resource.Amounts{}
	keys := map[string]string{resource.MemoryName: p.key(q, maximumMB), resource.VCoresName: p.key(q, maximumVCores)}
	p.readAmount(own, resource.MemoryName, keys[resource.MemoryName])
	p.readAmount(own, resource.VCoresName, keys[resource.VCoresName])
	if listed := p.amounts(p.key(q, maximumAllocation)); len(listed) > 0 {
		own = listed
		for name := range listed {
			keys[name] = p.key(q, maximumAllocation)
		}
	}

	q.MaximumAllocation = maps.Clone(inherited)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if most, set := p.clusterMaximum[name]; set && own[name] > most {
			p.refuse(keys[name], "allows %d %s, above the cluster's maximum allocation of %d; lower it, or raise the cluster's", own[name], name, most)
		} else {
			q.MaximumAllocation[name] = own[name]
		}
	}
}

// amounts reads a list such as "memory=4G,vcores=2,yarn.io/gpu=1".
func (p *parser) amounts(key string) resource.Amounts {
	amounts := resource.Amounts{}
	value, _ := p.text(key)
	for item := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(value, "["), "]"), ",") {
		name, text, _ := strings.Cut(item, "=")
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		if name == "" && text == "" {
			continue
		}
		amount, err := strconv.ParseInt(text, 10, 64)
		if name == "memory" || name == resource.MemoryName {
			name = resource.MemoryName
			amount, err = resource.ParseMemory(text)
		}
		if err != nil || amount < smallest(name) || amount > resource.MaxAmount {
			p.refuse(key, "holds %s; write it like memory=4G,vcores=2,yarn.io/gpu=1", shown(item))
		} else if p.nameResource(key, name) {
			amounts[name] = amount
		}
	}
	return amounts
}
