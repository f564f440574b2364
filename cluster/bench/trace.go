package bench

import (
	"os"
	"path/filepath"
	"strings"

	"capstan/proto/apipb"
	"capstan/scheduler/resource"
	"capstan/scheduler/sim/trace"
)

// Trace is a cluster and its tasks, in the format of Alibaba's GPU trace of 2023.
type Trace struct{ recorded *trace.Trace }

// ReadTrace reads the node list and the pod list in a folder. Tasks' cores and GPUs are rounded up.
func ReadTrace(dir string) (*Trace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	recorded, err := trace.ReadAlibaba(os.DirFS("/"), strings.TrimPrefix(dir, "/"))
	if err != nil {
		return nil, err
	}
	return &Trace{recorded}, nil
}

func resourcesOf(size resource.Amounts) *apipb.Resources {
	return &apipb.Resources{
		MemoryMb: size[resource.MemoryName], Vcores: size[resource.VCoresName], Named: map[string]int64{resource.GPUName: size[resource.GPUName]},
	}
}
