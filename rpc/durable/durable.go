// Package durable puts files on the disk so that they survive a power cut.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFile makes a private file appear whole and durable, or not at all.
func WriteFile(path string, write func(*os.File) error) error { return publish(path, write, os.Rename) }

// CreateFile is WriteFile, but fails with fs.ErrExist rather than replace a file.
func CreateFile(path string, write func(*os.File) error) error { return publish(path, write, os.Link) }

func publish(path string, write func(*os.File) error, name func(from, to string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := name(draft.Name(), path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// WriteData is WriteFile for bytes at hand.
func WriteData(path string, data []byte) error {
	return WriteFile(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// Sync makes durable a file, or the names in a directory.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
