package rpc

import (
	"fmt"
	"maps"
	"time"

	"capstan/proto/apipb"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
)

const (
	// pageSize bounds every list in a reply.
	pageSize = 5000
	// pageBytes ends a page early, where its items hold users' text.
	pageBytes = 2 << 20
	// maxWait bounds how long a caller can ask for a call to be held.
	maxWait = time.Minute
)

// AmountsOf reads resources off the wire.
func AmountsOf(r *apipb.Resources) resource.Amounts {
	if r == nil {
		return nil
	}
	amounts := resource.Amounts{}
	maps.Copy(amounts, r.GetNamed())
	amounts[resource.MemoryName] += r.GetMemoryMb()
	amounts[resource.VCoresName] += r.GetVcores()
	return amounts
}

// ResourcesOf puts a vector on the wire.
func ResourcesOf(s *scheduler.Scheduler, v resource.Vector) *apipb.Resources {
	return resourcesIn(s.State().Types, v)
}

func resourcesIn(types resource.Types, v resource.Vector) *apipb.Resources {
	r := &apipb.Resources{MemoryMb: v[resource.Memory], Vcores: v[resource.VCores]}
	for i, name := range types {
		if i > resource.VCores && v[i] != 0 {
			if r.Named == nil {
				r.Named = map[string]int64{}
			}
			r.Named[name] = v[i]
		}
	}
	return r
}

func waitOf(request interface{ GetWaitMs() uint32 }) time.Duration {
	return min(time.Duration(request.GetWaitMs())*time.Millisecond, maxWait)
}

// containerOf reads the name of a container, which must be one of the named app's.
func containerOf(app, name string) (ids.Container, error) {
	appCluster, number, err := ids.ParseApp(app)
	if err != nil {
		return ids.Container{}, err
	}
	cluster, id, err := ids.ParseContainer(name)
	if err == nil && (cluster != appCluster || id.App != number) {
		err = fmt.Errorf("%w: %.80s is not a container of %.80s", scheduler.ErrInvalid, name, app)
	}
	return id, err
}
