package agent

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cluster/link/linktest"
	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
)

// agentArg makes the test binary an agent that a test can kill.
const agentArg = "__agent"

var errRefusal = status.Error(codes.PermissionDenied, "not this node")

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agentArg {
		conn, err := linktest.Dial(os.Args[2])
		if err == nil {
			err = Run(context.Background(), testOptions(conn, os.Args[3]))
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func testOptions(conn *grpc.ClientConn, dataDir string) Options {
	return Options{
		Name: "n1", DataDir: dataDir, Conn: conn, SameUser: true, KillGrace: time.Minute,
		GossipBind: "127.0.0.1:0",
		Capacity:   resource.Amounts{resource.MemoryName: 4096, resource.VCoresName: 64},
	}
}

// A fixture plays the leader to one agent after another, on one data directory.
type fixture struct {
	t       testing.TB
	leader  *linktest.Leader
	options Options
	// scratch is the working directory of scripts.
	scratch string

	stream       *linktest.Stream
	registration *apipb.Registration
	cancel       context.CancelFunc
	result       chan error

	index, sequence, lastReport uint64
	exits                       map[uint64]*apipb.Exit
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, leader: linktest.NewLeader(t), scratch: t.TempDir()}
	f.options = testOptions(f.leader.Conn, filepath.Join(t.TempDir(), "data"))
	return f
}

// start runs an agent in this process. At the end of the test it is refused, which needs no farewell.
func (f *fixture) start() *fixture {
	f.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	result, ended, options := make(chan error, 1), make(chan struct{}), f.options
	f.cancel, f.result = cancel, result
	go func() {
		defer close(ended)
		result <- Run(ctx, options)
	}()
	f.t.Cleanup(func() {
		cancel()
		<-ended
		check(f.t, StopContainers(options.DataDir))
	})
	f.accept()
	stream := f.stream
	f.t.Cleanup(func() { stream.End(errRefusal) })
	return f
}

func (f *fixture) accept() {
	f.t.Helper()
	f.stream, f.exits = f.leader.Accept(), map[uint64]*apipb.Exit{}
	f.registration = f.news().Registrations[0]
}

func (f *fixture) news() *apipb.Report {
	f.t.Helper()
	report := f.stream.News()
	f.lastReport = report.Sequence
	for _, exit := range report.Exits {
		f.exits[exit.Sequence] = exit
	}
	return report
}

func (f *fixture) send(orders *apipb.Orders) {
	f.t.Helper()
	f.index++
	orders.Index = f.index
	f.stream.Send(orders)
}

func (f *fixture) acknowledge() { f.send(&apipb.Orders{Acknowledged: f.lastReport}) }

// stop ends the agent, and returns what it said meanwhile.
func (f *fixture) stop() (said []string) {
	f.t.Helper()
	f.cancel()
	for done := false; !done; f.acknowledge() {
		report := f.news()
		for _, exit := range report.Exits {
			said = append(said, fmt.Sprintf("exit, lost %v", exit.Lost))
		}
		for _, departure := range report.Departures {
			said = append(said, fmt.Sprintf("departure, restarting %v", departure.Restarting))
			done = departure.Restarting == f.options.KeepContainers
		}
	}
	check(f.t, linktest.Await(f.t, "the agent's end", f.result))
	return said
}

func command(argv ...string) *apipb.LaunchSpec {
	return &apipb.LaunchSpec{
		App: 1, User: "nobody", TaskCount: 5,
		Command: &modelpb.Command{Argv: argv},
		Size:    &apipb.Resources{MemoryMb: 1, Vcores: 1},
	}
}

// script runs in the scratch directory, where "await NAME" waits for a file. It
// gives up if the directory goes, so that a failed test leaves nothing running.
func (f *fixture) script(text string) *apipb.LaunchSpec {
	spec := command("sh", "-c", `await() { until [ -e "$1" ]; do [ -d "$PWD" ] || exit; sleep 0.02; done; }; `+text)
	spec.Command.Workdir = f.scratch
	return spec
}

func containerID(sequence uint64) ids.Container {
	return ids.Container{App: 1, Attempt: 1, Sequence: sequence}
}

func containerName(sequence uint64) string { return containerID(sequence).Name(linktest.Cluster) }

func launchOrders(sequence uint64, spec *apipb.LaunchSpec) *apipb.Orders {
	return &apipb.Orders{Specs: []*apipb.LaunchSpec{spec}, Launches: []*apipb.Launch{{App: 1, Attempt: 1, Sequence: sequence, Task: 3}}}
}

func (f *fixture) launch(spec *apipb.LaunchSpec) (sequence uint64) {
	f.t.Helper()
	f.sequence++
	f.send(launchOrders(f.sequence, spec))
	return f.sequence
}

func (f *fixture) kill(sequence uint64) {
	f.send(&apipb.Orders{Kills: []*apipb.Kill{{Id: containerID(sequence).Proto()}}})
}

// expectExit waits for a container's exit, and checks it.
func (f *fixture) expectExit(sequence uint64, status int32, lost bool, diagnostics string) {
	f.t.Helper()
	for f.exits[sequence] == nil {
		f.news()
	}
	if exit := f.exits[sequence]; exit.Status != status || exit.Lost != lost || !strings.Contains(exit.Diagnostics, diagnostics) {
		f.t.Fatalf("exit {%v}, want status %d, lost %v and %q", exit, status, lost, diagnostics)
	}
}

func (f *fixture) query(wait time.Duration, cursors ...*apipb.LogCursor) {
	f.stream.Send(&apipb.Orders{LogQueries: []*apipb.LogQuery{{Id: "q", Cursors: cursors, WaitMs: uint32(wait.Milliseconds())}}})
}

func (f *fixture) expectOutput(sequence uint64, stdout, stderr string) {
	f.t.Helper()
	f.query(0, &apipb.LogCursor{ContainerId: containerName(sequence)})
	chunk := f.leader.Delivery().Chunks[0]
	if string(chunk.Stdout) != stdout || string(chunk.Stderr) != stderr || !chunk.Complete || chunk.Missing {
		f.t.Fatalf("output {%v}, want %q and %q, complete", chunk, stdout, stderr)
	}
}

func (f *fixture) touch(name string) {
	f.t.Helper()
	check(f.t, os.WriteFile(filepath.Join(f.scratch, name), nil, 0o644))
}

// line waits until a script has written a line to a file, and returns all of the file.
func (f *fixture) line(name string) string {
	f.t.Helper()
	var data []byte
	eventually(f.t, name+" is written", func() bool {
		data, _ = os.ReadFile(filepath.Join(f.scratch, name))
		return bytes.HasSuffix(data, []byte("\n"))
	})
	return strings.TrimSpace(string(data))
}

func (f *fixture) pid(name string) int {
	f.t.Helper()
	pid, err := strconv.Atoi(f.line(name))
	check(f.t, err)
	return pid
}

func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
