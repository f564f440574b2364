package fsm

import (
	"bytes"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"

	"capstan/proto/logpb"
	"capstan/scheduler/state"
)

// slowCopies makes each copy wait for a call of the result.
func slowCopies(f *FSM) (finish func()) {
	gate := make(chan struct{})
	f.copyOf = func(im *Image) *Image {
		<-gate
		return im.Clone()
	}
	return func() { close(gate) }
}

func TestBatchesAreAnsweredWhileACopyIsMadeAndStayOutOfIt(t *testing.T) {
	var held int
	for seed := range uint64(25) {
		f, plain := newFSM(t), newFSM(t)
		var finish func()
		var got func() []byte
		var want []byte
		settle := func() {
			if finish(); !bytes.Equal(got(), want) || digest(f) != digest(plain) || f.Index() != plain.Index() {
				t.Fatalf("seed %d: a snapshot or the state differs at entry %d", seed, plain.Index())
			}
			finish = nil
		}
		history(t, seed, 80, plain.Clone, func(log *raft.Log, _ *Image) {
			if finish != nil && (log.Index%8 == 0 || !f.mayHold(must(decode(log, Format)))) {
				settle()
			}
			apply(t, f, log)
			if apply(t, plain, log); finish != nil {
				held++
			} else if log.Index < 72 {
				finish = slowCopies(f)
				got, want = save(f), save(plain)()
			}
		})
	}
	if held < 500 {
		t.Errorf("only %d batches came during a copy", held)
	}
}

func TestCopiesThatWaitTheirTurnHoldUpNoBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const copies = 4
		f, gate := newFSM(t), make(chan struct{})
		defer close(gate)
		apply(t, f, entry(1, 1, &logpb.Batch{Format: Format, Term: 1}))
		f.copyOf = func(im *Image) *Image {
			<-gate
			return im.Clone()
		}
		for range copies {
			go f.Clone()
			synctest.Wait()
		}
		for done := range uint64(copies) {
			if synctest.Wait(); !f.mu.TryLock() {
				t.Fatalf("after %d copies, one waits with the mutex", done)
			}
			f.mu.Unlock()
			apply(t, f, entry(done+2, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: done + 1}))
			gate <- struct{}{}
		}
		if synctest.Wait(); f.Index() != copies+1 {
			t.Errorf("it got as far as entry %d", f.Index())
		}
	})
}

func TestARevocationHoldsAsSoonAsItIsAnswered(t *testing.T) {
	f := newFSM(t)
	apply(t, f, entry(1, 1, &logpb.Batch{Format: Format, Term: 1}))
	finish := slowCopies(f)
	save(f)
	revoked := &logpb.Batch{Format: Format, Term: 1, Predecessor: 1, Records: []*logpb.Record{{Kind: &logpb.Record_Revoked{Revoked: &logpb.Revocation{}}}}}
	if f.mayHold(revoked) {
		t.Fatal("a revocation would wait for the copy unseen")
	}
	go finish()
	if apply(t, f, entry(2, 1, revoked)); len(f.Access().GetRevocations()) != 1 {
		t.Error("it was answered before it was carried out")
	}
}

func TestARefusalInAHeldBatchEndsTheSpellWithTheNext(t *testing.T) {
	f := newFSM(t)
	apply(t, f, entry(1, 1, &logpb.Batch{Format: Format, Term: 1}))
	finish := slowCopies(f)
	save(f)
	apply(t, f, entry(2, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: 1, Records: []*logpb.Record{{Kind: &logpb.Record_AppForgotten{AppForgotten: 7}}}}))
	finish()
	f.mu.Lock()
	f.thaw()
	f.mu.Unlock()
	if err, _ := f.Apply(entry(3, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: 2})).(error); !errors.Is(err, state.ErrInvariant) {
		t.Errorf("got %v", err)
	}
}

func TestADraftFromASpareIsTheCommittedImage(t *testing.T) {
	var used int
	for seed := range uint64(25) {
		f := newFSM(t)
		draft := func() *Image {
			if f.spare != nil && len(f.spare.since) > 0 {
				used++
			}
			return f.Draft()
		}
		history(t, seed, 120, draft, func(log *raft.Log, draft *Image) {
			if apply(t, f, log); digest(f) != must(draft.Digest()) {
				t.Fatalf("seed %d: the draft differs after entry %d", seed, log.Index)
			}
			switch log.Index % 20 {
			case 1:
				f.Anticipate()
			case 15:
				if err := restore(f, save(f)()); err != nil || f.spare != nil {
					t.Fatalf("a restore gave %v, and left the spare %v", err, f.spare)
				}
			}
		})
	}
	if used < 20 {
		t.Errorf("only %d drafts came from a spare", used)
	}
}

func TestHeldBatchesDwindleOnceTheCopyIsMadeHoweverFastMoreCome(t *testing.T) {
	f := newFSM(t)
	next := func(index uint64) {
		apply(t, f, entry(index, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: index - 1}))
	}
	next(1)
	// Its goroutine never gets a turn.
	f.frozen = &freeze{done: make(chan struct{})}
	for index := range uint64(10) {
		next(2 + index)
	}
	close(f.frozen.done)
	for index := range uint64(10) {
		if !f.Copying() {
			t.Fatalf("batch %d carried out all the rest", index)
		}
		next(12 + index)
	}
	if f.Copying() || f.Index() != 21 {
		t.Errorf("%d of 21 batches have been carried out", f.Index())
	}
}

func TestABatchBeyondTheLimitWaitsForTheCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFSM(t)
		apply(t, f, entry(1, 1, &logpb.Batch{Format: Format, Term: 1}))
		finish := slowCopies(f)
		must(f.Snapshot())
		var answered atomic.Uint64
		go func() {
			for index := range uint64(8) {
				large := []*logpb.Receipt{{Id: []byte{byte(index)}, Outcome: make([]byte, maxHeldBytes/4)}}
				f.Apply(entry(2+index, 1, &logpb.Batch{Format: Format, Term: 1, Predecessor: 1 + index, Receipts: large}))
				answered.Add(1)
			}
		}()
		if synctest.Wait(); answered.Load() != 4 {
			t.Errorf("%d quarters of the limit were held", answered.Load())
		}
		finish()
		if synctest.Wait(); f.Index() != 9 {
			t.Errorf("%d of 9 batches have been carried out", f.Index())
		}
	})
}
