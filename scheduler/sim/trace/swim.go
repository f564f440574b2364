package trace

import (
	"fmt"
	"io/fs"
	"time"

	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/sim"
)

// SWIM records only bytes, so its tasks are modelled.
const (
	mapBytes       = 128 << 20
	reduceBytes    = 1 << 30
	taskMB         = 2 << 10
	taskStartup    = 10 * time.Second
	bytesPerSecond = 8 << 20
	// These are the most tasks of a small job and of a medium one.
	smallTasks, mediumTasks = 10, 1000
)

var swimJobs = table{
	extension: ".tsv", separator: '\t', maxRows: MaxJobs,
	columns: []string{"id", "submit second", "gap", "input bytes", "shuffle bytes", "output bytes"},
}

// ReadSWIM reads a file of jobs, or the only one in a folder, and gives them some
// equal nodes to run on. As in config.Load, messages put a slash before each path.
func ReadSWIM(fsys fs.FS, name string, nodes int, nodeSize resource.Amounts) (*Trace, error) {
	size := resource.Amounts{resource.MemoryName: taskMB, resource.VCoresName: 1}
	t := &Trace{Model: []string{
		fmt.Sprintf("The cluster has %d nodes of %s, and each task takes %s.", nodes, nodeSize, size),
		fmt.Sprintf("A job has a map for each %d MiB of input, and then a reduce for each %d GiB of shuffle and output; reduces do not wait for the maps to end.", mapBytes>>20, reduceBytes>>30),
		fmt.Sprintf("A task runs for %v, plus its equal part of those bytes at %d MiB/s.", taskStartup, bytesPerSecond>>20),
		fmt.Sprintf("A job's class is small with up to %d tasks, medium with up to %d, and otherwise large.", smallTasks, mediumTasks),
	}}
	for i := range nodes {
		t.Nodes = append(t.Nodes, sim.Node{Origin: "the nodes", Name: fmt.Sprint("n-", i+1), Size: nodeSize})
	}
	if err := swimJobs.read(fsys, name, func(r *row) { t.Jobs = append(t.Jobs, r.swimJob(size)) }); err != nil {
		return nil, err
	}
	return t, nil
}

func (r *row) swimJob(size resource.Amounts) Job {
	if len(r.cells) == 1 {
		r.fail("it has no tabs, which must stand between the cells")
	}
	job := Job{Origin: r.origin, Class: "large", Job: sim.Job{Name: r.name("id"), At: r.seconds("submit second"), Size: size}}
	// Even a job without input has a map.
	input, reduced := max(r.number("input bytes"), 1), r.number("shuffle bytes")+r.number("output bytes")
	maps, reduces := (input+mapBytes-1)/mapBytes, (reduced+reduceBytes-1)/reduceBytes
	switch tasks := maps + reduces; {
	case tasks > scheduler.MaxTasks:
		r.fail("its bytes come to %d tasks, and a job can have %d", tasks, scheduler.MaxTasks)
	case tasks <= smallTasks:
		job.Class = "small"
	case tasks <= mediumTasks:
		job.Class = "medium"
	}
	if job.Tasks = []sim.Tasks{sharing(input, maps)}; reduces > 0 {
		job.Tasks = append(job.Tasks, sharing(reduced, reduces))
	}
	return job
}

func sharing(bytes, tasks int64) sim.Tasks {
	return sim.Tasks{Count: uint32(tasks), Duration: taskStartup + time.Duration(bytes/tasks*1000/bytesPerSecond)*time.Millisecond}
}
