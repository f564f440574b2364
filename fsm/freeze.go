package fsm

import (
	"runtime"
	"slices"

	"capstan/proto/logpb"
)

// maxHeldBytes is many seconds of the highest load.
const maxHeldBytes = 64 << 20

// A freeze is the time in which the image is being copied, which for a large one would hold up every
// launch. Meanwhile the FSM says only whether each batch is in turn, and carries them out afterwards.
type freeze struct {
	// index is that of the last entry in the copy.
	index uint64
	done  chan struct{}
	copy  *Image
	held  []heldBatch
	// bytes sums the entries that have ever been held.
	bytes int
}

type heldBatch struct {
	*logpb.Batch
	index uint64
}

// image waits for the copy.
func (z *freeze) image() *Image {
	<-z.done
	return z.copy
}

// freeze starts a copy with every batch so far. The caller holds the mutex.
func (f *FSM) freeze() *freeze {
	f.thaw()
	// The count of batches goes on, so the goroutine has its own.
	z, source := &freeze{index: f.Index(), done: make(chan struct{})}, *f.image
	f.frozen = z
	go func() {
		z.copy = f.copyOf(&source)
		close(z.done)
		for f.catchUp(z) {
			runtime.Gosched()
		}
	}()
	return z
}

// hold keeps a batch. Once the copy is made it carries out two, so that the backlog shrinks however fast they come.
func (f *FSM) hold(z *freeze, batch heldBatch, bytes int) {
	z.held, z.bytes = append(z.held, batch), z.bytes+bytes
	select {
	case <-z.done:
		f.carryOutNext(z)
		f.carryOutNext(z)
	default:
	}
}

// Copying reports whether a snapshot would now have to wait for another copy, and hold up Apply meanwhile.
func (f *FSM) Copying() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.frozen != nil
}

// catchUp carries out one held batch, so that further ones can be answered in between. It reports whether there may be more.
func (f *FSM) catchUp(z *freeze) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.frozen == z {
		f.carryOutNext(z)
	}
	return f.frozen == z
}

// carryOutNext ends the freeze once nothing is held.
func (f *FSM) carryOutNext(z *freeze) {
	if len(z.held) > 0 {
		f.carryOut(z.held[0].Batch, z.held[0].index)
		z.held[0], z.held = heldBatch{}, z.held[1:]
	}
	if len(z.held) == 0 {
		f.frozen = nil
	}
}

// thaw waits for any copy, and carries out the batches that were held for it. The caller holds the mutex.
func (f *FSM) thaw() {
	for f.frozen != nil {
		<-f.frozen.done
		f.carryOutNext(f.frozen)
	}
}

// mayHold reports whether a batch changes nothing that the replica reads from the FSM as soon as it has committed.
func (f *FSM) mayHold(batch *logpb.Batch) bool {
	return !batch.GetCheckpoint() && batch.GetFormat() == f.Format() && !slices.ContainsFunc(batch.GetRecords(), func(record *logpb.Record) bool {
		switch record.GetKind().(type) {
		case *logpb.Record_Founded, *logpb.Record_EpochBegun, *logpb.Record_GossipKeys, *logpb.Record_Revoked, *logpb.Record_Configured:
			return true
		default:
			return false
		}
	})
}

// Clone returns a copy of the committed image.
func (f *FSM) Clone() *Image { return f.startCopy().image() }

func (f *FSM) startCopy() *freeze {
	f.mu.Lock()
	// Waiting with the mutex would hold up Apply, and another caller may have begun the next copy meanwhile.
	for awaited := (*freeze)(nil); f.frozen != nil && f.frozen != awaited; f.mu.Lock() {
		awaited = f.frozen
		f.mu.Unlock()
		<-awaited.done
	}
	defer f.mu.Unlock()
	return f.freeze()
}
