// Package fsm is the state machine that Raft drives on every replica: batches
// go in, and the scheduler's state and the memory of answered writes change.
//
// It decides nothing and has no outside effects, since a restart replays it.
// Start with fsm.go and image.go.
package fsm

import (
	"errors"
	"fmt"

	"capstan/proto/logpb"
	"capstan/scheduler/packing"
	"capstan/scheduler/state"
)

// Format is the newest version of entries and snapshots that this binary reads.
const Format = 1

var (
	// ErrOutOfTurn marks a batch that was decided on a state which the log did not produce. It changed nothing.
	ErrOutOfTurn = errors.New("batch is out of turn")
	// ErrUnreadable marks an entry or snapshot that is damaged, or too new for this binary.
	ErrUnreadable = errors.New("unreadable data")
)

// Image is all that is replicated. The FSM has one, and the leader's draft is a clone of it.
type Image struct {
	State    *state.State
	Receipts Receipts
	// Format is the version that the cluster writes. It rises only when every replica reads a newer one.
	Format uint32
	// batches counts those taken in, and so names the predecessor of the next.
	batches uint64
}

// NewImage returns the image of an empty log.
func NewImage() *Image { return &Image{State: state.New(), Receipts: newReceipts(), Format: 1} }

// Clone returns an image that changes independently.
func (im *Image) Clone() *Image {
	return &Image{State: im.State.Clone(), Receipts: im.Receipts.clone(), Format: im.Format, batches: im.batches}
}

// Seal completes a batch whose records and receipts the draft already holds.
func (im *Image) Seal(batch *logpb.Batch, term uint64) {
	batch.Format, batch.Term, batch.Predecessor = im.Format, term, im.batches
	im.batches++
	im.Receipts.expire(im.State.Now)
}

// admit counts a batch that Raft appended in a term. Raft may drop one append
// and commit the next, so a batch counts only right after its predecessor.
func (im *Image) admit(batch *logpb.Batch, term uint64) error {
	if batch.GetTerm() != term || batch.GetPredecessor() != im.batches {
		return fmt.Errorf("%w: it follows batch %d in term %d, but the log is at batch %d in term %d",
			ErrOutOfTurn, batch.GetPredecessor(), batch.GetTerm(), im.batches, term)
	}
	im.batches++
	return nil
}

// carryOut applies a batch that was admitted.
func (im *Image) carryOut(batch *logpb.Batch) (firstRefusal error) {
	im.Format = max(im.Format, batch.GetFormat())
	// Every replica refuses the same records, so going on keeps them alike, where stopping would end them all.
	for record := range packing.Unpacked(batch.GetRecords()) {
		if err := im.State.Apply(record); err != nil && firstRefusal == nil {
			firstRefusal = err
		}
	}
	for _, receipt := range batch.GetReceipts() {
		im.Receipts.Add(receipt)
	}
	im.Receipts.expire(im.State.Now)
	return firstRefusal
}

func checkFormat(what string, format, newest uint32) error {
	if format < 1 || format > newest {
		return fmt.Errorf("%w: %s has format version %d, and this binary reads up to %d; run a newer capstan", ErrUnreadable, what, format, newest)
	}
	return nil
}
