package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"capstan/rpc/durable"
)

const (
	keptSnapshots = 2
	syncBytes     = 2 << 20
	stateFile     = "state.bin"
	// draftSuffix is how Raft marks a snapshot that is being written.
	draftSuffix = ".tmp"
	// sumPrefix and a snapshot's id are the key of the checksum of its description, which Raft leaves without one.
	sumPrefix = "snapshot/"
)

// Snapshots implements raft.SnapshotStore. Raft's own passes over a damaged snapshot with a warning.
type Snapshots struct {
	raft.SnapshotStore
	dir   string
	votes *Votes
	halt  func(error)
}

func openSnapshots(dir string, votes *Votes, logger hclog.Logger, halt func(error)) (*Snapshots, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger.Named("snapshot"))
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", dir, err)
	}
	return &Snapshots{SnapshotStore: files, dir: filepath.Join(dir, snapshotsDir), votes: votes, halt: halt}, nil
}

func sumOfDescription(index, term uint64, members raft.Configuration, membersIndex uint64) []byte {
	text := fmt.Appendln(nil, index, term, membersIndex)
	for _, server := range members.Servers {
		text = fmt.Appendln(text, int(server.Suffrage), server.ID, server.Address)
	}
	return checksum(text)
}

// Create implements raft.SnapshotStore.
func (s *Snapshots) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, transport raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, err
	}
	err = s.votes.change(func(values map[string][]byte) {
		maps.DeleteFunc(values, func(key string, _ []byte) bool {
			id, isSum := strings.CutPrefix(key, sumPrefix)
			return isSum && !s.exists(id+draftSuffix) && !s.exists(id)
		})
		values[sumPrefix+sink.ID()] = sumOfDescription(index, term, members, membersIndex)
	})
	if err != nil {
		return nil, errors.Join(err, sink.Cancel())
	}
	return &steadySink{SnapshotSink: sink, path: filepath.Join(s.dir, sink.ID()+draftSuffix, stateFile), meters: s.votes.db.meters, began: time.Now()}, nil
}

// steadySink syncs as it goes. One sync of a large snapshot would hold up those of the log.
type steadySink struct {
	raft.SnapshotSink
	path     string
	unsynced int
	size     int
	began    time.Time
	*meters
}

func (s *steadySink) Write(data []byte) (int, error) {
	written, err := s.SnapshotSink.Write(data)
	s.size += written
	if s.unsynced += written; err == nil && s.unsynced >= syncBytes {
		s.unsynced, err = 0, durable.Sync(s.path)
	}
	return written, err
}

// Close may be called twice: by the FSM's snapshot, and by Raft.
func (s *steadySink) Close() error {
	err := s.SnapshotSink.Close()
	if err == nil && !s.began.IsZero() {
		s.snapshotTime.Observe(time.Since(s.began).Seconds())
		s.snapshotSize.Set(float64(s.size))
		s.began = time.Time{}
	}
	return err
}

// Cancel frees the room even if the disk is full, where Raft's own gives up.
func (s *steadySink) Cancel() error {
	return errors.Join(s.SnapshotSink.Cancel(), os.RemoveAll(filepath.Dir(s.path)))
}

func (s *Snapshots) exists(name string) bool {
	_, err := os.Stat(filepath.Join(s.dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

// Open implements raft.SnapshotStore.
func (s *Snapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, state, err := s.SnapshotStore.Open(id)
	if err == nil {
		file, statErr := os.Stat(filepath.Join(s.dir, id, stateFile))
		if meta.ID != id || meta.Version != raft.SnapshotVersionMax || statErr == nil && file.Size() != meta.Size ||
			!bytes.Equal(s.votes.Value(sumPrefix+id), sumOfDescription(meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex)) {
			err = errors.Join(errors.New("meta.json does not match its checksum"), state.Close())
		}
	}
	if err == nil {
		return meta, state, nil
	}
	// A newer snapshot may just have replaced it, and running out of descriptors is no damage.
	if !errors.As(err, new(*fs.PathError)) {
		err = damaged(filepath.Join(s.dir, id), err)
		s.halt(err)
	}
	return nil, nil, err
}

// Newest returns the description of the newest snapshot, or an empty one.
func (s *Snapshots) Newest() (*raft.SnapshotMeta, error) {
	listed, err := s.List()
	if len(listed) == 0 {
		return &raft.SnapshotMeta{}, err
	}
	return listed[0], nil
}

// check reads every snapshot, and returns the newest's index.
func (s *Snapshots) check() (newest uint64, err error) {
	folders, err := os.ReadDir(s.dir)
	if err != nil {
		return 0, err
	}
	whole, incomplete := 0, map[string]error{}
	for _, folder := range folders {
		if !folder.IsDir() || strings.HasSuffix(folder.Name(), draftSuffix) {
			continue
		}
		meta, state, err := s.Open(folder.Name())
		if errors.Is(err, fs.ErrNotExist) {
			incomplete[folder.Name()] = err
			continue
		} else if err != nil {
			return 0, err
		}
		if err := state.Close(); err != nil {
			return 0, err
		}
		whole, newest = whole+1, max(newest, meta.Index)
	}
	for id, err := range incomplete {
		// A crash can interrupt the removal of one that others have replaced.
		if whole < keptSnapshots {
			return 0, damaged(filepath.Join(s.dir, id), err)
		}
	}
	return newest, nil
}

// tidy removes what a crash has left half written or half removed, which Raft would keep for ever.
func (s *Snapshots) tidy() error {
	folders, err := os.ReadDir(s.dir)
	for _, folder := range folders {
		name := folder.Name()
		if folder.IsDir() && (strings.HasSuffix(name, draftSuffix) || !s.exists(filepath.Join(name, "meta.json")) || !s.exists(filepath.Join(name, stateFile))) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, name)))
		}
	}
	return err
}
