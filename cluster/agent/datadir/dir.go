// Package datadir is an agent's data directory:
//
//	agent.lock         held by the one process that uses the directory
//	state/node.json    format, incarnation, cluster, and the newest orders seen
//	state/containers/  a record of each container, from before its start until its exit is committed
//	logs/              each container's output, until it expires
//	work/              each container's own directory, which belongs to its user
//
// Tasks can pass through the top and work/, and reach nothing else. Paths are
// made only from parsed ids. Nothing here starts or signals a process.
package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"capstan/cluster/link"
	"capstan/rpc/durable"
)

const (
	format = 1

	lockFile   = "agent.lock"
	stateDir   = "state"
	nodeFile   = "state/node.json"
	recordsDir = "state/containers"
	logsDir    = "logs"
	workDir    = "work"

	private     = 0o700
	traversable = 0o711

	// lockPatience covers an agent that has been killed but is not quite gone.
	lockPatience = 500 * time.Millisecond
)

// ErrInUse means that an agent is running on the directory.
var ErrInUse = errors.New("in use by a running agent")

// A Dir is a locked data directory. It is safe for concurrent use.
type Dir struct {
	path string
	lock *os.File

	saving sync.Mutex // held while node.json is written
	mu     sync.Mutex
	node   nodeState // as it is on disk
}

type nodeState struct {
	Format      int    `json:"format"`
	Incarnation string `json:"incarnation"`
	Cluster     int64  `json:"cluster"`
	Epoch       int64  `json:"epoch"`
	Index       uint64 `json:"index"`
}

// Exists reports whether an agent may have used the directory.
func Exists(path string) bool {
	_, err := os.Stat(filepath.Join(path, nodeFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Open locks the directory, after creating it if need be.
func Open(path string) (*Dir, error) {
	d := &Dir{}
	if err := d.open(path); err != nil {
		if d.lock != nil {
			err = errors.Join(err, d.Close())
		}
		return nil, fmt.Errorf("data directory %s: %w", path, err)
	}
	return d, nil
}

func (d *Dir) open(path string) (err error) {
	if err := os.MkdirAll(path, traversable); err != nil {
		return err
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	if d.path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if d.lock, err = os.OpenFile(d.join(lockFile), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600); err != nil {
		return err
	}
	if err := lock(d.lock); err != nil {
		return err
	}
	for _, name := range []string{recordsDir, logsDir, workDir} {
		if err := os.MkdirAll(d.join(name), private); err != nil {
			return err
		}
	}
	return d.load()
}

func lock(file *os.File) error {
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
	}
	return fmt.Errorf("%w; stop that agent, or give this one another --data-dir", ErrInUse)
}

func (d *Dir) load() error {
	data, err := os.ReadFile(d.join(nodeFile))
	if errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(durable.Sync(d.path), durable.Sync(filepath.Dir(d.path))); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return d.save(nodeState{Format: format, Incarnation: rand.Text()})
	} else if err != nil {
		return err
	}
	err = json.Unmarshal(data, &d.node)
	if d.node.Format > format {
		return fmt.Errorf("it has format %d, and this version of capstan reads only format %d; upgrade capstan", d.node.Format, format)
	}
	if err != nil || d.node.Format < 1 || d.node.Incarnation == "" || d.node.Cluster < 0 {
		return fmt.Errorf("%s is damaged; delete that file, and the agent will stop the node's containers and start afresh", nodeFile)
	}
	return nil
}

func (d *Dir) save(node nodeState) error {
	data, err := json.Marshal(node)
	if err != nil {
		return err
	}
	if err := durable.WriteData(d.join(nodeFile), data); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.node = node
	return nil
}

// Close releases the directory.
func (d *Dir) Close() error { return d.lock.Close() }

// Incarnation returns the random name that the directory got when it was new.
func (d *Dir) Incarnation() string { return d.state().Incarnation }

// Space returns the size of the directory's file system, and how much of it tasks can still use.
func (d *Dir) Space() (sizeMB, freeMB int64, err error) {
	var system syscall.Statfs_t
	err = os.NewSyscallError("statfs", syscall.Statfs(d.path, &system))
	return int64(system.Blocks * uint64(system.Bsize) >> 20), int64(system.Bavail * uint64(system.Bsize) >> 20), err
}

// Position returns the last position that was saved.
func (d *Dir) Position() link.Position {
	node := d.state()
	return link.Position{Cluster: node.Cluster, Epoch: node.Epoch, Index: node.Index}
}

// SavePosition makes a position durable. Its cluster names the containers from then on.
func (d *Dir) SavePosition(p link.Position) error {
	d.saving.Lock()
	defer d.saving.Unlock()
	if p == d.Position() {
		return nil
	}
	node := d.state()
	node.Cluster, node.Epoch, node.Index = p.Cluster, p.Epoch, p.Index
	return d.save(node)
}

func (d *Dir) state() nodeState {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.node
}

func (d *Dir) join(name string) string { return filepath.Join(d.path, name) }

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}
