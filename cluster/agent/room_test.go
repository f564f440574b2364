package agent

import (
	"strings"
	"testing"

	"capstan/proto/apipb"
)

func TestLaunchWaitsForRoom(t *testing.T) {
	f := newFixture(t).start()
	large := func(script string) uint64 {
		spec := f.script(script)
		spec.Size.MemoryMb = 3000
		return f.launch(spec)
	}
	first := large(`echo > ready; await go; echo first >> order`)
	f.line("ready")
	killed, second := large(`echo killed >> order`), large(`echo second >> order`)
	f.expectExit(f.launch(command("true")), 0, false, "")
	f.kill(killed)
	f.expectExit(killed, 143, false, "before it started")
	f.expectOutput(killed, "", "")
	f.touch("go")
	f.expectExit(first, 0, false, "")
	f.expectExit(second, 0, false, "")
	if order := strings.Fields(f.line("order")); strings.Join(order, " ") != "first second" {
		t.Fatalf("ran %v", order)
	}
}

func TestLaunchThatCanNeverFitIsGivenBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t).start()
	spec := command("true")
	spec.Size.Named = map[string]int64{"fpga": 1}
	f.expectExit(f.launch(spec), -1, true, "1 fpga, and the node has 4G, 64 vcores")
}

func TestRoomFollowsTheCapacityThatAnAdminSets(t *testing.T) {
	t.Parallel()
	f := newFixture(t).start()
	resize := func(mb, fpgas int64) {
		f.send(&apipb.Orders{Resizes: []*apipb.Resize{{Capacity: &apipb.Resources{MemoryMb: mb, Vcores: 64, Named: map[string]int64{"fpga": fpgas}}}}})
	}
	launch := func(mb, fpgas int64, script string) uint64 {
		spec := f.script(script)
		spec.Size.MemoryMb, spec.Size.Named = mb, map[string]int64{"fpga": fpgas}
		return f.launch(spec)
	}
	holder := launch(3000, 0, `echo > ready; await go`)
	f.line("ready")
	waiter := launch(3000, 0, "true")
	resize(16384, 1)
	f.expectExit(waiter, 0, false, "")
	f.expectExit(launch(8192, 1, "true"), 0, false, "")

	stranded := launch(16384, 0, "true")
	resize(2048, 0)
	f.expectExit(stranded, -1, true, "the node has 2G")
	squeezed := launch(1, 0, "test -e go")
	f.expectExit(launch(1, 1, "true"), -1, true, "1 fpga")
	f.touch("go")
	f.expectExit(holder, 0, false, "")
	f.expectExit(squeezed, 0, false, "")
}
