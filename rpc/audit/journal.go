package audit

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	keptSegments = 8
	suffix       = ".jsonl"
	// Dropped is the action with which a journal says that its oldest events are gone.
	Dropped = "audit.drop"
)

// A journal is a series of numbered files, of which the oldest is dropped when a new one begins.
type journal struct {
	dir, name, replica string
	limit              int64

	mu     sync.Mutex
	file   *os.File
	number int
	size   int64
	// torn says that the file may end within a line, and dirty that it has yet to be synced.
	torn, dirty bool
}

// segments lists the files whose names have a prefix, oldest first.
func segments(dir, prefix string) (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, file)
		}
	}
	return files, err
}

func (j *journal) open() error {
	files, err := segments(j.dir, j.name)
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, err := fmt.Sscanf(file.Name(), j.name+"-%d"+suffix, &j.number); err == nil {
			j.size, j.torn = file.Size(), file.Size() > 0
		}
	}
	j.file, err = j.create(j.number)
	return err
}

func (j *journal) create(number int) (*os.File, error) {
	return os.OpenFile(filepath.Join(j.dir, fmt.Sprintf("%s-%09d%s", j.name, number, suffix)), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

func (j *journal) append(e Event) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.size >= j.limit/keptSegments {
		err = j.rotate()
	}
	return errors.Join(err, j.write(e))
}

func (j *journal) write(e Event) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if j.torn {
		line = append([]byte{'\n'}, line...)
	}
	written, err := j.file.Write(append(line, '\n'))
	j.size, j.torn, j.dirty = j.size+int64(written), err != nil, true
	return err
}

func (j *journal) rotate() error {
	next, err := j.create(j.number + 1)
	if err != nil {
		return err
	}
	closing := errors.Join(j.file.Sync(), j.file.Close())
	j.file, j.number, j.size, j.torn = next, j.number+1, 0, false
	files, err := segments(j.dir, j.name)
	for _, file := range files[:max(len(files)-keptSegments, 0)] {
		err = errors.Join(err, os.Remove(filepath.Join(j.dir, file.Name())), j.write(Event{
			Time: time.Now().UTC(), Replica: j.replica, Try: rand.Text()[:16], Outcome: OK,
			Action: Action{Name: Dropped, Target: j.name, Detail: Detail{"until": file.ModTime().UTC().Format(time.RFC3339Nano)}},
		}))
	}
	return errors.Join(closing, err)
}

// sync waits for the disk without the lock, so that no call does.
func (j *journal) sync() error {
	j.mu.Lock()
	file, dirty := j.file, j.dirty
	j.dirty = false
	j.mu.Unlock()
	if !dirty {
		return nil
	}
	dir, err := os.Open(j.dir)
	if err != nil {
		return err
	}
	// A file that has been closed meanwhile was synced then.
	if err = file.Sync(); errors.Is(err, os.ErrClosed) {
		err = nil
	}
	return errors.Join(err, dir.Sync(), dir.Close())
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return errors.Join(j.sync(), j.file.Close())
}
