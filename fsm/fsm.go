package fsm

import (
	"context"
	"errors"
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

// ErrNoCheckpoint means that a replica has passed an index without keeping its state, as when it caught up by snapshot.
var ErrNoCheckpoint = errors.New("no checkpoint at that index")

// keptCheckpoints allows for a few verifications at once.
const keptCheckpoints = 4

// FSM implements raft.FSM. Apply returns nil, or the error that the batch met.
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

	mu    sync.Mutex
	image *Image
	// broken is set once an entry could not be read. Nothing later may be applied or saved.
	broken      error
	checkpoints []*checkpoint
	// advanced, if anyone waits for it, is closed when index rises.
	advanced chan struct{}
}

// checkpoint is a digest in the making, which is computed off the path of Apply.
type checkpoint struct {
	index  uint64
	done   chan struct{}
	digest string
	err    error
}

// New returns an empty FSM. It calls halt if it meets an entry that it cannot read, and must not skip.
func New(logger hclog.Logger, halt func(error)) *FSM {
	return &FSM{Newest: Format, logger: logger, halt: halt, image: NewImage()}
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
	defer f.advance(entry.Index)
	if err := f.image.Apply(batch, entry.Term); err != nil {
		if !errors.Is(err, ErrOutOfTurn) {
			f.logger.Error("refused a record; compare the replicas with `capstan raft verify`", "index", entry.Index, "error", err)
		}
		return err
	}
	if batch.GetCheckpoint() {
		f.startCheckpoint(entry.Index)
	}
	return nil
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
	return snapshot{image: f.image.Clone(), index: f.Index()}, f.broken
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
	if index != 0 && index == f.Index() {
		f.logger.Warn("was sent a snapshot of the state that it already has; if this repeats, the leader's next snapshot should end it", "index", index)
	}
	f.image = image
	f.advance(index)
	return nil
}

// Clone returns a copy of the committed image, for the leader's draft.
func (f *FSM) Clone() *Image {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.image.Clone()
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

func (f *FSM) startCheckpoint(index uint64) {
	c, image := &checkpoint{index: index, done: make(chan struct{})}, f.image.Clone()
	f.checkpoints = append(f.checkpoints[max(len(f.checkpoints)+1-keptCheckpoints, 0):], c)
	go func() {
		defer close(c.done)
		// A replay meets old checkpoints in quick succession, and must not spend every core on them.
		f.digesting.Lock()
		defer f.digesting.Unlock()
		if kept, _ := f.checkpointAt(index); kept == nil {
			c.err = ErrNoCheckpoint
		} else {
			c.digest, c.err = image.Digest()
		}
	}()
}

// LastCheckpoint is the index of the newest checkpoint that has been applied, or 0.
func (f *FSM) LastCheckpoint() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.checkpoints) == 0 {
		return 0
	}
	return f.checkpoints[len(f.checkpoints)-1].index
}

// Digest waits until the checkpoint at an index has been applied, and returns the state's digest there.
func (f *FSM) Digest(ctx context.Context, index uint64) (string, error) {
	for {
		c, advanced := f.checkpointAt(index)
		if c == nil && advanced == nil {
			return "", ErrNoCheckpoint
		}
		var done chan struct{}
		if c != nil {
			done = c.done
		}
		select {
		case <-done:
			return c.digest, c.err
		case <-advanced:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// checkpointAt returns the checkpoint, or a channel to wait on if its index is still to come.
func (f *FSM) checkpointAt(index uint64) (*checkpoint, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.checkpoints {
		if c.index == index {
			return c, nil
		}
	}
	if f.Index() >= index {
		return nil, nil
	}
	if f.advanced == nil {
		f.advanced = make(chan struct{})
	}
	return nil, f.advanced
}
