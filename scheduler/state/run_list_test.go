package state

import (
	"math/rand/v2"
	"slices"
	"testing"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/ids"
)

func TestClonesOfRunsChangeIndependently(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	type pair struct {
		list    RunList
		plain   []Run
		running []int32
	}
	pairs := []*pair{{}}
	for step := range 60_000 {
		p := pairs[random.IntN(len(pairs))]
		switch choice := random.IntN(5000); {
		case choice == 0:
			pairs = append(pairs, &pair{p.list.clone(), slices.Clone(p.plain), slices.Clone(p.running)})
		case choice%2 == 0 || len(p.running) == 0:
			p.running, p.plain = append(p.running, int32(len(p.plain))), append(p.plain, Run{Sequence: uint64(step)})
			p.list.add(Run{Sequence: uint64(step)})
		default:
			i := random.IntN(len(p.running))
			at := p.running[i]
			p.running = slices.Delete(p.running, i, i+1)
			p.list.end(at, modelpb.RunState_RUN_STATE_KILLED, int32(step))
			p.plain[at].State, p.plain[at].ExitStatus = modelpb.RunState_RUN_STATE_KILLED, int32(step)
		}
	}
	for i, p := range pairs {
		for at, want := range p.plain {
			if p.list.Len() != len(p.plain) || p.list.At(int32(at)) != want {
				t.Fatalf("run %d of clone %d is %v, not %v", at, i, p.list.At(int32(at)), want)
			}
		}
	}
	if last := pairs[len(pairs)-1]; len(pairs) < 3 || last.list.At(0) != pairs[0].list.At(0) {
		t.Errorf("the oldest runs are not shared among %d clones", len(pairs))
	}
}

func TestFoldedRunsReadAndImportAsTheyWere(t *testing.T) {
	for seed := range uint64(12) {
		random, runs := rand.New(rand.NewPCG(seed, 0)), &Runs{}
		var want []Run
		latest := map[uint32]int32{}
		// With some seeds a few runs fail and are retried, which keeps their chunks from folding.
		for sequence := range uint64(4 * chunkRuns) {
			task, outcome := runs.takeTask(), modelpb.RunState_RUN_STATE_SUCCEEDED
			if seed%2 == 1 && random.IntN(1000) == 0 {
				outcome = modelpb.RunState_RUN_STATE_FAILED
			}
			at := runs.startRun(ids.Container{Attempt: 1, Sequence: sequence + 1}, task, random.Uint32N(50))
			run := runs.History.At(at)
			if run.State = outcome; outcome == modelpb.RunState_RUN_STATE_FAILED {
				run.Failures++
			}
			want, latest[task] = append(want, run), at
			runs.endRun(at, &logpb.ContainerEnded{Outcome: outcome}, outcome == modelpb.RunState_RUN_STATE_FAILED)
		}
		importer := &Importer{app: &App{}}
		if !(&App{Runs: *runs}).runItems(func(item *logpb.Item) bool { return importer.addRuns(item.GetRuns()) == nil }) {
			t.Fatalf("seed %d: the runs were refused", seed)
		}
		for _, got := range []Runs{runs.clone(), importer.app.Runs} {
			for at, run := range want {
				if got.History.At(int32(at)) != run || got.Latest.At(run.Task) != latest[run.Task] || got.Latest.Len() != len(latest) {
					t.Fatalf("seed %d: run %d is %+v, not %+v, and its task's newest is at %d", seed, at, got.History.At(int32(at)), run, got.Latest.At(run.Task))
				}
			}
		}
		if bytes := runs.History.Bytes(); seed%2 == 0 && bytes > 5*len(want) {
			t.Errorf("seed %d: %d runs that ended alike take %d bytes", seed, len(want), bytes)
		}
	}
}
