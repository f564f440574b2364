package bench

import (
	"testing"

	"capstan/cluster/link"
	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
)

func TestASimulatedNodeNoticesAnOverCommit(t *testing.T) {
	h := &host{fleet: &fleet{}, free: []resource.Vector{{4096, 8}}, shapes: map[uint32]*shape{}}
	launch := link.Launch{Spec: &apipb.LaunchSpec{Command: &modelpb.Command{Argv: []string{"sleep", "1"}}, Size: &apipb.Resources{MemoryMb: 1024, Vcores: 4}}}
	for _, want := range []int64{0, 0, 1} {
		if h.Launch(launch); h.fleet.overCommits.Load() != want {
			t.Fatalf("%d launches of 4 vcores on 8 gave %d over-commits", h.fleet.launched.Load(), h.fleet.overCommits.Load())
		}
	}
}
