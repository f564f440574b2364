package fsm

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler/packing"
)

// FSM implements raft.FSM. Apply returns nil, or the error that the batch met.
// While the image is being copied, a record's refusal comes with a later batch.
type FSM struct {
	// Newest is the newest format that it reads. It must not change once Raft runs.
	Newest uint32

	format              atomic.Uint32
	logger              hclog.Logger
	halt                func(error)
	now, founded, epoch atomic.Int64
	access              atomic.Pointer[logpb.Access]
	index               atomic.Uint64

	digesting sync.Mutex
	// copyOf is Image.Clone, unless a test slows it down.
	copyOf func(*Image) *Image

	mu    sync.Mutex
	image *Image
	// broken is set once an entry could not be read. Nothing later may be applied or saved.
	broken      error
	checkpoints []*checkpoint
	frozen      *freeze
	spare       *spare
	// refusal is kept for the next answer if its batch was held.
	refusal error
	// advanced, if anyone waits for it, is closed when index rises.
	advanced chan struct{}
}

// New returns an empty FSM. It calls halt if it meets an entry that it cannot read, and must not skip.
func New(logger hclog.Logger, halt func(error)) *FSM {
	return &FSM{Newest: Format, logger: logger, halt: halt, image: NewImage(), copyOf: (*Image).Clone}
}

// Apply implements raft.FSM.
func (f *FSM) Apply(entry *raft.Log) any {
	batch, err := decode(entry, f.Newest)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil && f.broken == nil {
		f.broken = err
		f.halt(err)
	}
	if f.broken != nil {
		return f.broken
	}
	if err := f.image.admit(batch, entry.Term); err != nil {
		f.thaw()
		f.advance(entry.Index)
		return err
	}
	f.keepForSpare(batch)
	if z := f.frozen; z != nil && z.bytes < maxHeldBytes && f.mayHold(batch) {
		f.hold(z, heldBatch{batch, entry.Index}, len(entry.Data))
		return nil
	}
	f.thaw()
	f.carryOut(batch, entry.Index)
	err, f.refusal = f.refusal, nil
	return err
}

func (f *FSM) carryOut(batch *logpb.Batch, index uint64) {
	err := f.image.carryOut(batch)
	if f.advance(index); err != nil {
		f.logger.Error("refused a record; compare the replicas with `capstan raft verify`", "index", index, "error", err)
		f.refusal = err
	} else if batch.GetCheckpoint() {
		f.startCheckpoint()
	}
}

func decode(entry *raft.Log, newest uint32) (*logpb.Batch, error) {
	batch := &logpb.Batch{}
	if err := proto.Unmarshal(entry.Data, batch); err != nil {
		return nil, fmt.Errorf("%w: log entry %d: %w", ErrUnreadable, entry.Index, err)
	}
	if err := checkFormat(fmt.Sprint("log entry ", entry.Index), batch.GetFormat(), newest); err != nil {
		return nil, err
	}
	// A replica that knows the record would apply it, so passing over it would make them differ.
	if slices.ContainsFunc(batch.GetRecords(), func(record *logpb.Record) bool { return !packing.Readable(record) }) {
		return nil, fmt.Errorf("%w: log entry %d has a kind of record that this binary does not know; run a newer capstan", ErrUnreadable, entry.Index)
	}
	return batch, nil
}

func (f *FSM) advance(index uint64) {
	f.index.Store(index)
	f.now.Store(f.image.State.Now)
	// Before the identity, which readers take to mean that the epoch is known.
	f.epoch.Store(f.image.State.Epoch())
	f.founded.Store(f.image.State.Founded)
	f.format.Store(f.image.Format)
	f.access.Store(f.image.State.Access)
	if f.advanced != nil {
		close(f.advanced)
		f.advanced = nil
	}
}

// Snapshot implements raft.FSM.
func (f *FSM) Snapshot() (raft.FSMSnapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return snapshot{f.freeze()}, f.broken
}

// Restore implements raft.FSM. A snapshot that cannot be read leaves the state as it was.
func (f *FSM) Restore(source io.ReadCloser) error {
	image, index, err := readImage(source, f.Newest)
	if err != nil {
		// Raft would go on from an older snapshot, or ask for this one for ever.
		f.halt(err)
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.thaw(); index != 0 && index == f.Index() {
		f.logger.Warn("was sent a snapshot of the state that it already has; if this repeats, the leader's next snapshot should end it", "index", index)
	}
	f.image, f.spare = image, nil
	f.advance(index)
	return nil
}

// LiveConfig is the committed configuration, or nil before the first.
func (f *FSM) LiveConfig() *logpb.ConfigVersion {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.image.State.LiveConfig()
}

// Index is that of the last entry applied. Raft's own figure counts entries that are merely queued.
func (f *FSM) Index() uint64 { return f.index.Load() }

// Now is the latest time that the log has carried, in Unix milliseconds.
func (f *FSM) Now() int64 { return f.now.Load() }

// Founded is the cluster's identity, or 0.
func (f *FSM) Founded() int64 { return f.founded.Load() }

// Epoch is when the cluster was last restored, or 0.
func (f *FSM) Epoch() int64 { return f.epoch.Load() }

// Format is the version that the cluster writes, or 0 before the first entry.
func (f *FSM) Format() uint32 { return f.format.Load() }

// Access is the committed gossip keys and revocations, or nil.
func (f *FSM) Access() *logpb.Access { return f.access.Load() }
