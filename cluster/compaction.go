package cluster

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/raft"

	"capstan/rpc/wire"
)

const (
	// snapshotBytes of entries prompt a snapshot however few they are, unless the last snapshot was larger.
	snapshotBytes = 64 << 20
	// A state that is larger than cheapSnapshot is saved after proportionally more entries.
	cheapSnapshot      = 16 << 20
	compactionInterval = 250 * time.Millisecond
)

// compact takes the snapshots, since Raft would count entries whatever their size.
// As many entries stay behind each as have led to it, for followers that lag.
func (r *replica) compact() {
	logger := quiet(r.Logger)
	var entries, bytes, lastSize uint64
	due := dueShare()
	for pause := compactionInterval; wire.Pause(r.ctx, pause); {
		newEntries, newBytes := r.storage.Log.TakeAppended()
		enough := r.SnapshotEntries * (1 + lastSize/cheapSnapshot)
		entries, bytes = entries+newEntries, bytes+newBytes
		// Waiting for another copy must not put it off for ever.
		if share := max(float64(entries)/float64(enough), float64(bytes)/float64(max(snapshotBytes, lastSize))); share < due || share < 2*due && r.fsm.Copying() {
			continue
		}
		settings := r.raft.ReloadableConfig()
		settings.TrailingLogs = min(entries, enough)
		if err := errors.Join(r.raft.ReloadConfig(settings), await(r.ctx, r.raft.Snapshot())); err != nil {
			if pause = time.Second; r.ctx.Err() == nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
				logger.Warn("cannot take a snapshot, so the log grows", "error", err)
			}
			continue
		}
		entries, bytes, due, pause = 0, 0, dueShare(), compactionInterval
		if newest, err := r.storage.Snapshots.Newest(); err == nil {
			lastSize = uint64(newest.Size)
		}
	}
}

// dueShare is random, so that the replicas do not all write their snapshots at once.
func dueShare() float64 { return 1 - rand.Float64()/4 }
