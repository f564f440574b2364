package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"capstan/scheduler/ids"
)

// CreateLogs makes the directory for a container's output.
func (d *Dir) CreateLogs(id ids.Container) error {
	return os.MkdirAll(d.containerPath(logsDir, id), private)
}

// HasLogs reports whether a container's output is kept, even if it is empty.
func (d *Dir) HasLogs(id ids.Container) bool {
	_, err := os.Stat(d.containerPath(logsDir, id))
	return err == nil
}

// LogPaths returns where a container's output is. The files appear when its command starts.
func (d *Dir) LogPaths(id ids.Container) (stdout, stderr string) {
	path := d.containerPath(logsDir, id)
	return filepath.Join(path, "stdout"), filepath.Join(path, "stderr")
}

// RetireLogs notes when a container ended, which is when its output begins to
// age. One that never started gets empty output, rather than none.
func (d *Dir) RetireLogs(id ids.Container, now time.Time) error {
	if err := d.CreateLogs(id); err != nil {
		return err
	}
	return os.Chtimes(d.containerPath(logsDir, id), now, now)
}

// PruneLogs removes the output of containers that are not in use: all that
// ended before cutoff, and of the rest all but the newest keep.
func (d *Dir) PruneLogs(cutoff time.Time, keep int, inUse func(ids.Container) bool) error {
	list, err := d.list(logsDir)
	type retired struct {
		path  string
		ended time.Time
	}
	var logs []retired
	for _, id := range slices.DeleteFunc(list, inUse) {
		path := d.containerPath(logsDir, id)
		if info, err := os.Stat(path); err == nil {
			logs = append(logs, retired{path, info.ModTime()})
		}
	}
	slices.SortFunc(logs, func(a, b retired) int { return b.ended.Compare(a.ended) })
	for newer, log := range logs {
		if newer >= keep || log.ended.Before(cutoff) {
			err = errors.Join(err, os.RemoveAll(log.path))
		}
	}
	return err
}
