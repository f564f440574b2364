package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"github.com/prometheus/client_golang/prometheus"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockWait is how long another process may hold the file.
const lockWait = 500 * time.Millisecond

// database is raft.db. It halts the replica at the first fault, where Raft would let it win one election after another.
type database struct {
	bolt *raftboltdb.BoltStore
	path string
	halt func(error)
	*meters

	// writing lets one write at a time wait for the disk, as bbolt would.
	writing sync.Mutex
	// edges counts the starts and ends of writes, so it is odd during one.
	edges atomic.Uint64
}

func openDatabase(path string, readOnly bool, halt func(error)) (*database, error) {
	d := &database{path: path, halt: halt, meters: newMeters()}
	err := survive(func() (err error) {
		if readOnly {
			if err := checkPages(path); err != nil {
				return err
			}
		}
		d.bolt, err = raftboltdb.New(raftboltdb.Options{
			Path: path, MsgpackUseNewTimeFormat: true,
			BoltOptions: &bbolt.Options{Timeout: lockWait, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, ReadOnly: readOnly},
		})
		return err
	})
	switch {
	case err == nil:
		return d, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("data directory %s is in use by another server; stop it, or choose another directory", filepath.Dir(path))
	case errors.As(err, new(*fs.PathError)), !readOnly && !errors.Is(err, errStructure):
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	default:
		return nil, damaged(path, err)
	}
}

var errStructure = errors.New("its pages are out of order")

// survive turns into an error the panic or memory fault with which bbolt meets a damaged page.
func survive(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errStructure, cause)
		}
	}()
	return work()
}

func (d *database) read(work func() error) error {
	err := survive(work)
	if err == nil || errors.Is(err, raft.ErrLogNotFound) || errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		return err
	}
	err = damaged(d.path, err)
	d.halt(err)
	return err
}

func (d *database) write(work func() error) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.edges.Add(1)
	defer d.edges.Add(1)
	defer prometheus.NewTimer(d.writeTime).ObserveDuration()
	err := survive(work)
	if err != nil {
		err = fmt.Errorf("cannot write to %s: %w", d.path, err)
		d.halt(err)
	}
	return err
}

// Writing identifies the write that is under way, if there is one.
func (s *Store) Writing() (write uint64, underWay bool) {
	edges := s.db.edges.Load()
	return edges, edges%2 == 1
}
