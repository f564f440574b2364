package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"capstan/cluster/link"
	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler/resource"
)

const (
	nodeTable = "sn,cpu_milli,memory_mib,gpu,model\na,8500,4096,2,T4\n"
	podHeader = "name,cpu_milli,memory_mib,num_gpu,qos,creation_time,deletion_time,scheduled_time\n"
)

func readPods(t *testing.T, pods string) (*Trace, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"x_node_list.csv": nodeTable, "x_pod_list.csv": pods, "._x_pod_list.csv": "junk"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return ReadTrace(dir)
}

func TestATraceReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := podHeader + "p,1500,0,1,LS,10,100,40\nq,1000,512,0,BE,10,25,\n"
	for _, pods := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, ",", " , ") + "\n,,,,,,,\n"} {
		trace, err := readPods(t, pods)
		if err != nil {
			t.Fatal(err)
		}
		first, second := trace.tasks[0], trace.tasks[1]
		if len(trace.tasks) != 2 || vectorOf(first.size) != (resource.Vector{0, 2, 1}) || first.qos != "LS" || first.seconds != 60 || second.seconds != 15 ||
			vectorOf(trace.nodes[0].GetCapacity()) != (resource.Vector{4096, 8, 2}) {
			t.Errorf("%q gave %+v on %v", pods, trace.tasks, trace.nodes)
		}
	}
}

func TestABadTraceNamesItsLine(t *testing.T) {
	for pods, want := range map[string]string{
		podHeader:                             "has no rows",
		podHeader + "p,1.5,0,1,LS,10,100,40":  `x_pod_list.csv:2: cpu_milli is "1.5"`,
		podHeader + "p,1,500,0,1,LS,10,100,4": "x_pod_list.csv:2: it has 9 cells",
		podHeader + "p,1500,0,1,LS,10,20,40":  "not before its scheduled_time",
		"name;qos\np;LS":                      "with commas between them",
	} {
		if _, err := readPods(t, pods); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", pods, err, want)
		}
	}
}

func TestASimulatedNodeNoticesAnOverCommit(t *testing.T) {
	h := &host{fleet: &fleet{}, free: []resource.Vector{{4096, 8}}, shapes: map[uint32]*shape{}}
	launch := link.Launch{Spec: &apipb.LaunchSpec{Command: &modelpb.Command{Argv: []string{"sleep", "1"}}, Size: &apipb.Resources{MemoryMb: 1024, Vcores: 4}}}
	for _, want := range []int64{0, 0, 1} {
		if h.Launch(launch); h.fleet.overCommits.Load() != want {
			t.Fatalf("%d launches of 4 vcores on 8 gave %d over-commits", h.fleet.launched.Load(), h.fleet.overCommits.Load())
		}
	}
}
