package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"capstan/proto/apipb"
	"capstan/rpc/wire"
)

// looksPerInterval is how often in an interval a replica looks for a new checkpoint.
const looksPerInterval = 60

// compareStates has the leader put a checkpoint in the log now and then, and compares this replica's digest there with the others'.
func (r *replica) compareStates() {
	build, err := hashOwnBinary()
	if err != nil {
		r.Logger.Warn("this replica's state will not be compared with the others'", "error", err)
		return
	}
	r.build.Store(&build)
	compared, due := uint64(0), time.Now().Add(r.CompareInterval)
	for wire.Pause(r.ctx, r.CompareInterval/looksPerInterval) {
		if l := r.leading.Load(); l != nil && time.Now().After(due) && r.fsm.Index() > r.fsm.LastCheckpoint() {
			// If this fails, the next leader takes it up.
			_, _ = l.Checkpoint(r.ctx)
			due = time.Now().Add(r.CompareInterval)
		}
		if index := r.fsm.LastCheckpoint(); index > compared {
			confirmed, err := r.compareAt(index, build)
			if err != nil {
				r.condemn(err)
			}
			if confirmed {
				compared = index
			}
		}
	}
}

var hashOwnBinary = sync.OnceValues(func() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	binary, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, binary)
	return hash.Sum(nil), errors.Join(err, binary.Close())
})

// compareAt fails if a majority of the voters agree on a digest other than this replica's.
// Without a majority either way it is tried again, since an idle cluster makes no further checkpoint.
func (r *replica) compareAt(index uint64, build []byte) (confirmed bool, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, min(digestLimit, max(r.CompareInterval, describeLimit)))
	defer cancel()
	own, err := r.Digest(ctx, index)
	if err != nil {
		return false, nil
	}
	answers := askAll(r, func() (string, error) { return own, nil }, func(peer apipb.PeersClient) (string, error) {
		// Protobuf promises the same bytes only within one build.
		described, err := peer.Describe(ctx, &apipb.DescribeRequest{})
		if err != nil || !bytes.Equal(described.GetBuild(), build) {
			return "", err
		}
		return digestAt(ctx, index)(peer)
	})
	voters, holders := 0, map[string][]string{}
	for _, a := range answers {
		if a.voter {
			if voters++; a.value != "" {
				holders[a.value] = append(holders[a.value], a.name)
			}
		}
	}
	agreeing := len(holders[own])
	delete(holders, own)
	for _, names := range holders {
		if len(names) > voters/2 {
			return false, fmt.Errorf("the state of this server differs from that of %v at index %d; keep its data directory for study, and replace it with `capstan raft replace`", names, index)
		}
		r.Logger.Error("the state of other replicas differs from this one's", "replicas", names, "index", index)
	}
	return agreeing > voters/2, nil
}
