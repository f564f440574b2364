package datadir

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	othersPass  = 0o011
	othersWrite = 0o022
)

// AdmitOtherUsers lets tasks of any user reach their own directories, having
// checked that they can do so, and that they could not tamper with the rest.
func (d *Dir) AdmitOtherUsers() error {
	if err := d.admitOtherUsers(); err != nil {
		return fmt.Errorf("data directory %s: %w", d.path, err)
	}
	return nil
}

func (d *Dir) admitOtherUsers() error {
	for parent := filepath.Dir(d.path); parent != "/"; parent = filepath.Dir(parent) {
		info, err := os.Stat(parent)
		if err != nil {
			return err
		}
		if info.Mode()&0o001 == 0 {
			return fmt.Errorf("tasks run as other users, who cannot pass through %s; run chmod o+x on it, or choose another --data-dir", parent)
		}
	}
	// The top may hold other things, so it loses none of its permissions.
	top, err := ownDirectory(d.path)
	if err != nil {
		return err
	}
	if top&othersWrite != 0 {
		return fmt.Errorf("other users can write to it; run chmod go-w %s, or choose another --data-dir", d.path)
	}
	for name, mode := range map[string]fs.FileMode{stateDir: private, logsDir: private, workDir: traversable} {
		if _, err := ownDirectory(d.join(name)); err != nil {
			return err
		}
		if err := os.Chmod(d.join(name), mode); err != nil {
			return err
		}
	}
	return os.Chmod(d.path, top|othersPass)
}

// ownDirectory returns the mode of a directory that must belong to the agent's user.
func ownDirectory(path string) (fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return 0, fmt.Errorf("%s belongs to uid %d, whose tasks could tamper with it; run chown root on it, or choose another --data-dir", path, owner)
	}
	return info.Mode(), nil
}
