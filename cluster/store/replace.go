package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"

	"capstan/rpc/durable"
)

var errInterrupted = errors.New("a restore was interrupted; run `capstan snapshot restore` again, or after `raft recover` with the backup in this directory")

// Vacant fails unless a directory is missing, has no server's data, or holds only an interrupted Replace.
func Vacant(dir string) error {
	if verdict, err := os.ReadFile(filepath.Join(dir, unusableFile)); err == nil && string(verdict) == errInterrupted.Error() {
		return nil
	}
	snapshots, _ := os.ReadDir(filepath.Join(dir, snapshotsDir))
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); err == nil || len(snapshots) > 0 {
		return fmt.Errorf("%s holds a server's data; move it aside, or choose an empty directory", dir)
	}
	return nil
}

// Replace gives a directory a new identity and what fill writes, in the place of all that it held.
// No server starts on it unless that has finished.
func Replace(dir, name string, fill func(*Store) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := Condemn(dir, errInterrupted); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, databaseFile)), os.RemoveAll(filepath.Join(dir, snapshotsDir))); err != nil {
		return err
	}
	s, err := openToWrite(dir, name, hclog.NewNullLogger(), func(error) {})
	if err != nil {
		return err
	}
	if err := errors.Join(fill(s), s.Close()); err != nil {
		return err
	}
	return errors.Join(os.Remove(filepath.Join(dir, unusableFile)), durable.Sync(dir))
}
