package agent

import (
	"strings"
	"testing"
	"testing/fstest"

	"capstan/scheduler/resource"
)

func TestCapacity(t *testing.T) {
	for name, c := range map[string]struct {
		given resource.Amounts
		files map[string]string
		want  string
	}{
		"the host's":            {want: "16G, 8 vcores"},
		"given amounts prevail": {given: resource.Amounts{"memory-mb": 65536, "vcores": 0, "fpga": 2}, want: "64G, 8 vcores, 2 fpga"},
		"cgroup 2 limits of an ancestor count": {files: map[string]string{
			"proc/self/cgroup":             "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max": "max\n",
			"sys/fs/cgroup/a/b/cpu.max":    "max 100000\n",
			"sys/fs/cgroup/a/memory.max":   "2147483648\n",
			"sys/fs/cgroup/cpu.max":        "250000 100000\n",
		}, want: "2G, 3 vcores"},
		"cgroup 1": {files: map[string]string{
			"proc/self/cgroup":                             "4:memory:/a\n2:cpu,cpuacct:/a\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes":   "9223372036854771712\n",
			"sys/fs/cgroup/memory/a/memory.limit_in_bytes": "1073741824\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us":   "200000\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us":  "100000\n",
		}, want: "1G, 2 vcores"},
		"unknown memory":  {files: map[string]string{"proc/meminfo": ""}, want: "--memory"},
		"negative amount": {given: resource.Amounts{"fpga": -1}, want: "capacity of fpga is -1"},
		"too many kinds":  {given: resource.Amounts{"a": 1, "b": 1, "c": 1, "d": 1, "e": 1, "f": 1}, want: "at most 8 kinds"},
	} {
		system := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:       16777216 kB\nMemFree: 1 kB\n")}}
		for path, text := range c.files {
			system[path] = &fstest.MapFile{Data: []byte(text)}
		}
		capacity, err := completeCapacity(c.given, system, 8)
		if err == nil && capacity.String() != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v and %v, want %q", name, capacity, err, c.want)
		}
	}
}
