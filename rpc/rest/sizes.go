package rest

import (
	"math"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/resource"
)

var nothing resource.Vector

// size is written as Hadoop's ResourceInfo.
type size struct{ *hadooppb.Resource }

func sizeOf(v view.View, amounts resource.Vector) size {
	return size{view.Resource(v.Scheduler, amounts)}
}

// each visits memory, vcores and the other declared types.
func (s size) each(visit func(name string, amount int64)) {
	visit(resource.MemoryName, s.GetMemory())
	visit(resource.VCoresName, int64(s.GetVirtualCores()))
	for _, other := range s.GetResourceValueMap() {
		visit(other.GetKey(), other.GetValue())
	}
}

func (s size) object() object {
	var types []object
	s.each(func(name string, amount int64) {
		units := ""
		if name == resource.MemoryName {
			units = "Mi"
		}
		types = append(types, object{
			{"maximumAllocation", int64(math.MaxInt64)}, {"minimumAllocation", int64(0)}, {"name", name}, {"resourceType", "COUNTABLE"}, {"units", units}, {"value", amount},
		})
	})
	return object{{"memory", s.GetMemory()}, {"vCores", int64(s.GetVirtualCores())}, {"resourceInformations", object{{"resourceInformation", types}}}}
}

// entry is how Hadoop writes one pair of a map.
func entry(key, value any) object { return object{{"key", key}, {"value", value}} }

// usage is what a queue, a user or an app has of one partition.
type usage struct {
	label                   string
	used, reserved, pending size
	// masters is nil for a parent queue.
	masters *masterUsage
}

type masterUsage struct{ used, limit, userLimit size }

func usageOf(sized func(resource.Vector) size, part view.Part) usage {
	return usage{label: part.Label, used: sized(part.Held()), reserved: sized(part.Reserved), pending: sized(part.Pending)}
}

// usages is written as Hadoop's ResourcesInfo.
type usages []usage

func (all usages) object() object {
	var partitions []object
	for _, u := range all {
		info := object{{"partitionName", u.label}, {"used", u.used}, {"reserved", u.reserved}, {"pending", u.pending}}
		if u.masters != nil {
			info = append(info, object{{"amUsed", u.masters.used}, {"amLimit", u.masters.limit}, {"userAmLimit", u.masters.userLimit}}...)
		}
		partitions = append(partitions, info)
	}
	return object{{"resourceUsagesByPartition", partitions}}
}
