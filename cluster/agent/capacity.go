package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"capstan/proto/apipb"
	"capstan/scheduler/resource"
)

// completeCapacity checks the given amounts, and adds memory and vcores from the system where they are absent.
func completeCapacity(given resource.Amounts, system fs.FS, cpus int) (resource.Amounts, error) {
	capacity := resource.Amounts{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if amount := given[name]; amount < 0 || amount > resource.MaxAmount {
			return nil, fmt.Errorf("the node's capacity of %s is %d, but must be from 0 to %d", name, amount, int64(resource.MaxAmount))
		} else if amount > 0 {
			capacity[name] = amount
		}
	}
	if types := typesOf(capacity); len(types) > resource.MaxTypes {
		return nil, fmt.Errorf("a cluster has at most %d kinds of resource, and this node would make it %d: %s",
			resource.MaxTypes, len(types), strings.Join(types, ", "))
	}
	if capacity[resource.VCoresName] == 0 {
		capacity[resource.VCoresName] = detectVCores(system, cpus)
	}
	if capacity[resource.MemoryName] == 0 {
		if capacity[resource.MemoryName] = detectMemory(system); capacity[resource.MemoryName] == 0 {
			return nil, errors.New("cannot tell from /proc/meminfo how much memory the node has; give it with --memory")
		}
	}
	return capacity, nil
}

// detectMemory returns MB, or 0 if it cannot tell.
func detectMemory(system fs.FS) int64 {
	_, total, _ := strings.Cut(readText(system, "proc/meminfo"), "MemTotal:")
	bytes := number(total, 0) << 10
	for _, dir := range cgroupDirs(system, "memory") {
		for _, file := range []string{"memory.max", "memory.limit_in_bytes"} {
			if limit := number(readText(system, path.Join(dir, file)), 0); limit > 0 {
				bytes = min(bytes, limit)
			}
		}
	}
	return bytes >> 20
}

func detectVCores(system fs.FS, cpus int) int64 {
	vcores := int64(cpus)
	for _, dir := range cgroupDirs(system, "cpu") {
		limit := readText(system, path.Join(dir, "cpu.max"))
		if limit == "" {
			limit = readText(system, path.Join(dir, "cpu.cfs_quota_us")) + " " + readText(system, path.Join(dir, "cpu.cfs_period_us"))
		}
		if quota, period := number(limit, 0), number(limit, 1); quota > 0 && period > 0 {
			vcores = min(vcores, (quota+period-1)/period)
		}
	}
	return vcores
}

// cgroupDirs returns this process's cgroup and its ancestors, in version 2 and
// for one controller of version 1. Inside a container only the top may exist.
func cgroupDirs(system fs.FS, controller string) (dirs []string) {
	for line := range strings.Lines(readText(system, "proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && !slices.Contains(strings.Split(fields[1], ","), controller) {
			continue
		}
		mount := path.Join("sys/fs/cgroup", fields[1])
		for group := path.Clean("/" + fields[2]); group != "/"; group = path.Dir(group) {
			dirs = append(dirs, mount+group)
		}
		dirs = append(dirs, mount)
	}
	return dirs
}

// readText takes a file that cannot be read for an empty one.
func readText(system fs.FS, name string) string {
	data, _ := fs.ReadFile(system, name)
	return string(data)
}

// number returns a field of text, or 0 if that is absent or a word such as "max".
func number(text string, field int) int64 {
	if fields := strings.Fields(text); field < len(fields) {
		if n, err := strconv.ParseInt(fields[field], 10, 64); err == nil {
			return n
		}
	}
	return 0
}

func typesOf(capacity resource.Amounts) resource.Types {
	types := resource.BaseTypes()
	_, further := types.Vector(capacity)
	return append(types, further...)
}

func resourcesOf(amounts resource.Amounts) *apipb.Resources {
	named := maps.Clone(amounts)
	delete(named, resource.MemoryName)
	delete(named, resource.VCoresName)
	return &apipb.Resources{MemoryMb: amounts[resource.MemoryName], Vcores: amounts[resource.VCoresName], Named: named}
}

func amountsOf(r *apipb.Resources) resource.Amounts {
	amounts := resource.Amounts{}
	maps.Copy(amounts, r.GetNamed())
	amounts[resource.MemoryName], amounts[resource.VCoresName] = r.GetMemoryMb(), r.GetVcores()
	return amounts
}
