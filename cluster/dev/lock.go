package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"capstan/rpc/wire"
)

const pollPause = 10 * time.Millisecond

// lockDir creates a cluster's directory if need be, and waits until nobody else is starting or stopping it.
func lockDir(ctx context.Context, dir string) (unlock func(), err error) {
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		file, err := os.Open(dir)
		if err != nil {
			return nil, err
		}
		unlock = func() { _ = file.Close() } // Nothing was written.
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil && isStillAt(file, dir) {
			return unlock, nil
		}
		unlock()
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
		}
		if !wire.Pause(ctx, pollPause) {
			return nil, fmt.Errorf("another command is starting or stopping the cluster in %s: %w", dir, ctx.Err())
		}
	}
}

// isStillAt is false if the lock's last holder has purged the directory.
func isStillAt(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	current, currentErr := os.Stat(path)
	return openedErr == nil && currentErr == nil && os.SameFile(opened, current)
}

// exclusively runs a change to the processes under the directory's lock.
func (c *Cluster) exclusively(ctx context.Context, change func() error) error {
	unlock, err := lockDir(ctx, c.dir)
	if err != nil {
		return err
	}
	defer unlock()
	// It may have been purged, and even created anew, since it was opened.
	current, err := Open(c.dir)
	if err != nil {
		return err
	}
	if current.Servers()[0] != c.Servers()[0] {
		return fmt.Errorf("the dev cluster in %s has been replaced meanwhile; try again", c.dir)
	}
	return change()
}
