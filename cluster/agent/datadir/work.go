package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"capstan/scheduler/ids"
)

// CreateWork makes a container's own directory, for the owner or, if that is nil, for the agent's user.
func (d *Dir) CreateWork(id ids.Container, owner *syscall.Credential) (path string, err error) {
	path = d.containerPath(workDir, id)
	if err = os.Mkdir(path, private); err == nil && owner != nil {
		err = os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}
	return path, err
}

// Work returns the containers that have a directory.
func (d *Dir) Work() ([]ids.Container, error) { return d.list(workDir) }

// RemoveWork removes a container's own directory. It follows no links.
func (d *Dir) RemoveWork(id ids.Container) error {
	path := d.containerPath(workDir, id)
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// Unless it is root, the agent is kept out of read-only directories, such as Go's module cache has.
	root, err := os.OpenRoot(d.join(workDir))
	if err != nil {
		return err
	}
	err = fs.WalkDir(root.FS(), filepath.Base(path), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = root.Chmod(name, private)
		}
		return err
	})
	return errors.Join(err, root.Close(), os.RemoveAll(path))
}
