package trace

import (
	"io/fs"
	"path"
	"strings"

	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/sim"
)

var (
	nodeList = table{kind: "node_list", extension: ".csv", separator: ',', maxRows: scheduler.MaxNodes}
	podList  = table{kind: "pod_list", extension: ".csv", separator: ',', maxRows: MaxJobs}
)

// ReadAlibaba reads the node list and the pod list in a folder, or one of those
// files and the other beside it. As in config.Load, messages put a slash before each path.
func ReadAlibaba(fsys fs.FS, name string) (*Trace, error) {
	if _, err := fs.Stat(fsys, name); err != nil {
		return nil, unreadable(name, err)
	}
	nodes, pods := name, name
	switch {
	case isFolder(fsys, name):
	case strings.Contains(path.Base(name), nodeList.kind):
		pods = path.Dir(name)
	default:
		nodes = path.Dir(name)
	}
	t := &Trace{Model: []string{
		"Each task is a job of its own, whose class is its qos. Parts of a core or GPU are rounded up, and GPU models are ignored.",
		"A task runs as long as it did from scheduling to deletion, or from creation if it was never scheduled.",
	}}
	origins := map[string]string{}
	err := nodeList.read(fsys, nodes, func(r *row) {
		node := sim.Node{Origin: r.origin, Name: r.name("sn"), Size: r.size(0, "gpu")}
		if first, repeated := origins[node.Name]; repeated {
			r.fail("the node %.80q is at %s already; remove one", node.Name, first)
		}
		origins[node.Name], t.Nodes = r.origin, append(t.Nodes, node)
	})
	if err == nil {
		err = podList.read(fsys, pods, func(r *row) { t.Jobs = append(t.Jobs, r.pod()) })
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (r *row) pod() Job {
	start := "scheduled_time"
	if r.text(start) == "" {
		start = "creation_time"
	}
	task := sim.Tasks{Count: 1, Duration: r.seconds("deletion_time") - r.seconds(start)}
	job := Job{Origin: r.origin, Class: r.text("qos"), Job: sim.Job{
		Name: r.name("name"), At: r.seconds("creation_time"), Size: r.size(999, "num_gpu"), Tasks: []sim.Tasks{task},
	}}
	if job.Class == "" || task.Duration < 0 {
		r.fail("it needs a qos, and a deletion_time that is not before its %s", start)
	}
	return job
}

// size adds some thousandths of a core before it drops the fraction.
func (r *row) size(rounding int64, gpuColumn string) resource.Amounts {
	return resource.Amounts{
		resource.MemoryName: r.number("memory_mib"), resource.VCoresName: (r.number("cpu_milli") + rounding) / 1000, resource.GPUName: r.number(gpuColumn),
	}
}
