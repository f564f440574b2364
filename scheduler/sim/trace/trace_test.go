package trace

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/sim"
)

const (
	nodeTable = "sn,cpu_milli,memory_mib,gpu,model\na,8500,4096,2,T4\n"
	podHeader = "name,cpu_milli,memory_mib,num_gpu,qos,creation_time,deletion_time,scheduled_time\n"
)

func folder(pods string) fstest.MapFS {
	return fstest.MapFS{"t/x_node_list.csv": {Data: []byte(nodeTable)}, "t/x_pod_list.csv": {Data: []byte(pods)}, "t/._x_pod_list.csv": {Data: []byte("junk")}}
}

func readSWIM(jobs string) (*Trace, error) {
	return ReadSWIM(fstest.MapFS{"t/day.tsv": {Data: []byte(jobs)}}, "t", 1, size(2048, 1, 0))
}

func size(mb, vcores, gpus int64) resource.Amounts {
	return resource.Amounts{resource.MemoryName: mb, resource.VCoresName: vcores, resource.GPUName: gpus}
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func replay(t *testing.T, trace *Trace, setup Setup) sim.Result {
	t.Helper()
	scenario, _, err := trace.Scenario("test", setup)
	if err != nil {
		t.Fatal(err)
	}
	return must(scenario.Run(sim.Options{})).Final()
}

func TestAlibabaReadsTheSameHoweverItWasSavedOrNamed(t *testing.T) {
	clean := podHeader + "p,1500,0,1,LS,10,100,40\nq,1000,512,0,BE,10,25,\n"
	for _, pods := range []string{clean, strings.ReplaceAll(clean, ",40", ",40.0"), "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, ",", " , ") + "\n,,,,,,,\n"} {
		for _, name := range []string{"t", "t/x_pod_list.csv", "t/x_node_list.csv"} {
			expect(t, "format", Detect(folder(pods), name), Alibaba)
			trace := must(ReadAlibaba(folder(pods), name))
			expect(t, "node", trace.Nodes[0].Size, size(4096, 8, 2))
			expect(t, "jobs", trace.Jobs, []Job{
				{sim.Job{Name: "p", At: 10 * time.Second, Size: size(0, 2, 1), Tasks: []sim.Tasks{{Count: 1, Duration: time.Minute}}}, "/t/x_pod_list.csv:2", "LS"},
				{sim.Job{Name: "q", At: 10 * time.Second, Size: size(512, 1, 0), Tasks: []sim.Tasks{{Count: 1, Duration: 15 * time.Second}}}, "/t/x_pod_list.csv:3", "BE"},
			})
		}
	}
}

func TestABadTraceNamesItsLine(t *testing.T) {
	check := func(text, want string, err error) {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	for pods, want := range map[string]string{
		podHeader:                               "has no rows",
		podHeader + "p,1.5,0,1,LS,10,100,40":    `x_pod_list.csv:2: cpu_milli is "1.5"`,
		podHeader + "p,1,500,0,1,LS,10,100,4":   "x_pod_list.csv:2: it has 9 cells",
		podHeader + "p,1500,0,1,LS,10,20,40":    "not before its scheduled_time",
		podHeader + "p,1,0,1,LS,0,1700000000,0": "from the start of the trace",
		"name;qos\np;LS":                        "with commas between them",
	} {
		_, err := ReadAlibaba(folder(pods), "t")
		check(pods, want, err)
	}
	for jobs, want := range map[string]string{
		"Total\t1\t1\t1\t1\t1":              "if it holds sums",
		"j\t1\t1\t1\t1\t1\rk":               "carriage return",
		"j,1,1,1,1,1":                       "day.tsv:1: it has no tabs",
		"j\t1\t1\t1\t1\t1\nk\t2\t1\t1\t1":   "day.tsv:2: it has 5 cells",
		"j\t1\t1\t\t1\t1":                   `input bytes is ""`,
		"j\t1\t1\t1.2E+11\t1\t1":            "plain digits",
		"j\t1\t1\t9000000000000000\t0\t0\n": "a job can have 1000000",
	} {
		_, err := readSWIM(jobs)
		check(jobs, want, err)
	}
}

func TestSWIMJobsRunAsModelled(t *testing.T) {
	// On one slot: two maps of 10 + 128/8 s, and a reduce of 10 + 16/8 s. Then, long after, a job of no bytes.
	trace := must(readSWIM("late\t1000\t995\t0\t0\t0\nearly\t5\t5\t268435456\t8388608\t8388608\n"))
	result := replay(t, trace, Setup{})
	expect(t, "end", result.ElapsedMS, int64(1_010_000))
	expect(t, "waits", result.Queues[1].Waits, sim.Waits{Count: 4, MeanMS: 19_500, P50MS: 0, P95MS: 52_000, MaxMS: 52_000})
	expect(t, "first app", []string{result.Apps[0].Name, result.Apps[0].Queue, result.Apps[0].State}, []string{"early", "root.small", "FINISHED"})

	result = replay(t, trace, Setup{Together: true})
	expect(t, "end, together", result.ElapsedMS, int64(74_000))
	expect(t, "utilisation, together", result.Queues[0].Utilisation.OfCluster, 1.0)
}

func TestAPreemptedTaskRunsAgainAndWaitsAnew(t *testing.T) {
	// Of two GPUs the borrower has both. The owner comes at 10 s; the warning is at 12 s, and the kill at 27 s.
	trace := must(ReadAlibaba(folder(podHeader+"b1,4000,2048,1,BE,0,1000,0\nb2,4000,2048,1,BE,0,1000,0\nowner,4000,2048,1,LS,10,110,10\n"), "t"))
	result := replay(t, trace, Setup{})
	expect(t, "the owner's wait", result.Queues[2].Waits.MaxMS, int64(17_000))
	expect(t, "the borrower's waits", []int64{result.Queues[1].Waits.Count, result.Queues[1].Waits.MaxMS}, []int64{3, 100_000})
	expect(t, "end", result.ElapsedMS, int64(1_127_000))
}

func TestJobsGoToTheQueueThatIsNamedOrElseToEachInTurn(t *testing.T) {
	trace := must(ReadAlibaba(folder(podHeader+"1,0,0,0,a,0,1,0\n2,0,0,0,x,0,1,0\n3,0,0,0,x,0,1,0\n4,0,0,0,y,0,1,0\n"), "t"))
	setup := Setup{Properties: must(config.Starter("a=50,b=50")), Queues: map[string]string{"y": "b"}}
	var queues []string
	for _, app := range replay(t, trace, setup).Apps {
		queues = append(queues, app.Queue)
	}
	expect(t, "queues", queues, []string{"root.a", "root.a", "root.b", "root.b"})

	for _, setup.Queues = range []map[string]string{{"z": "a"}, {"x": "nowhere"}} {
		if _, _, err := trace.Scenario("test", setup); err == nil {
			t.Errorf("%v was accepted", setup.Queues)
		}
	}
}

func TestAReplayEndsWhenTheRestCanNeverStart(t *testing.T) {
	setup := Setup{Properties: must(config.Starter("LS=100"))}
	setup.Properties["yarn.scheduler.capacity.root.LS.max-parallel-apps"] = "0"
	app := replay(t, must(ReadAlibaba(folder(podHeader+"p,0,0,0,LS,0,1,0\n"), "t")), setup).Apps[0]
	expect(t, "the app", []string{app.State, app.Reason}, []string{"ACCEPTED", "max_parallel_apps"})
}
