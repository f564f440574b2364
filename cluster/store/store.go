// Package store is a replica's data directory:
//
//	raft.db     the log, and one record with the votes and the replica's identity
//	snapshots/  the two newest snapshots
//	unusable    if present, why the directory must not be used
//
// All of it has checksums, which Open and every read verify. It never skips or
// repairs: what is damaged or cannot be written stops the replica. Start with Open.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"capstan/rpc/durable"
)

const (
	databaseFile = "raft.db"
	snapshotsDir = "snapshots"
	unusableFile = "unusable"

	// idKey is stored beside the votes and the log, so that a replica which has lost those has lost its identity too.
	idKey = "id"
)

// ErrDamaged marks data that is not what was written.
var ErrDamaged = errors.New("is damaged")

func damaged(path string, cause error) error {
	return fmt.Errorf("%s %w: %w; move the data directory aside, and replace the replica with `capstan raft replace`, or restore a backup", path, ErrDamaged, cause)
}

// Store is an open data directory.
type Store struct {
	Log       *Log
	Votes     *Votes
	Snapshots *Snapshots
	// ID is the replica's name, a slash, and a random part.
	ID raft.ServerID
	// Formed says that it was part of a cluster when it was opened.
	Formed bool

	dir string
	db  *database
}

// Open checks a directory, or makes it, and takes it for a server. halt hears of any later damage or failure to write.
func Open(dir, name string, logger hclog.Logger, halt func(error)) (*Store, error) {
	if err := Condemned(dir); err != nil {
		return nil, err
	}
	return openToWrite(dir, name, logger, halt)
}

func openToWrite(dir, name string, logger hclog.Logger, halt func(error)) (*Store, error) {
	// The log holds tasks' environments, so it is nobody else's to read.
	if err := os.MkdirAll(filepath.Join(dir, snapshotsDir), 0o700); err != nil {
		return nil, fmt.Errorf("cannot use data directory %s: %w", dir, err)
	}
	// Only a file that has been checked is safe to open for writing.
	checked, err := Read(dir)
	if err == nil {
		err = errors.Join(checked.Check(), checked.Close())
	} else if snapshots, _ := os.ReadDir(filepath.Join(dir, snapshotsDir)); errors.Is(err, errUnused) && len(snapshots) > 0 {
		err = damaged(dir, fmt.Errorf("it has snapshots, but no %s", databaseFile))
	}
	if err != nil && !errors.Is(err, errUnused) {
		return nil, err
	}
	s, err := open(dir, false, halt)
	if err != nil {
		return nil, err
	}
	if s.Snapshots, err = openSnapshots(dir, s.Votes, logger, halt); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if checked != nil {
		s.Log.unsaved.add(checked.Log.unsaved.take())
	}
	if err := errors.Join(s.Snapshots.tidy(), s.identify(name)); err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", dir, err), s.Close())
	}
	return s, nil
}

var errUnused = errors.New("is not a server's data directory")

// Read opens a stopped server's directory, which it leaves as it is. Snapshots is set only by Check.
func Read(dir string) (*Store, error) {
	path := filepath.Join(dir, databaseFile)
	if file, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w: it has no %s", dir, errUnused, databaseFile)
	} else if err == nil && file.Size() == 0 {
		return nil, damaged(path, errors.New("it is empty"))
	}
	return open(dir, true, func(error) {})
}

func open(dir string, readOnly bool, halt func(error)) (_ *Store, err error) {
	s := &Store{dir: dir}
	if s.db, err = openDatabase(filepath.Join(dir, databaseFile), readOnly, halt); err != nil {
		return nil, err
	}
	s.Log = &Log{db: s.db}
	if s.Votes, err = loadVotes(s.db); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.ID = raft.ServerID(s.Votes.Value(idKey))
	return s, nil
}

// Check reads everything, and fails unless the log goes on from the newest snapshot.
func (s *Store) Check() (err error) {
	if s.Snapshots, err = openSnapshots(s.dir, s.Votes, hclog.NewNullLogger(), s.db.halt); err != nil {
		return err
	}
	if last, err := s.Log.LastIndex(); err != nil {
		return err
	} else if s.ID == "" && last > 0 {
		return damaged(s.db.path, errors.New("it has entries, but no votes"))
	}
	newest, err := s.Snapshots.check()
	if err != nil {
		return err
	}
	return s.Log.check(newest)
}

func (s *Store) identify(name string) (err error) {
	if s.Formed, err = raft.HasExistingState(s.Log, s.Votes, s.Snapshots); err != nil {
		return err
	}
	switch {
	case NameOf(s.ID) == name:
		return nil
	case !s.Formed:
		s.ID = raft.ServerID(name + "/" + rand.Text()[:12])
		return errors.Join(s.Votes.Set([]byte(idKey), []byte(s.ID)), durable.Sync(s.dir), durable.Sync(filepath.Dir(s.dir)))
	default:
		return fmt.Errorf("it belongs to server %s, not to %s; use that name, or another directory", NameOf(s.ID), name)
	}
}

// NameOf returns the name in a replica's id.
func NameOf(id raft.ServerID) string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

// Close releases the directory.
func (s *Store) Close() error { return s.db.bolt.Close() }

// Size adds up the files, less any that a snapshot removes meanwhile.
func (s *Store) Size() (bytes int64) {
	_ = filepath.Walk(s.dir, func(_ string, file os.FileInfo, err error) error {
		if err == nil && !file.IsDir() {
			bytes += file.Size()
		}
		return nil
	})
	return bytes
}

// Condemn keeps a server from starting on a directory, and tells it why.
func Condemn(dir string, why error) error {
	return durable.WriteFile(filepath.Join(dir, unusableFile), func(file *os.File) error {
		_, err := file.WriteString(why.Error())
		return err
	})
}

// Condemned returns why a directory must not be used, or nil.
func Condemned(dir string) error {
	if verdict, err := os.ReadFile(filepath.Join(dir, unusableFile)); err == nil {
		return fmt.Errorf("data directory %s: %s", dir, verdict)
	}
	return nil
}
