package datadir

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"capstan/cluster/agent/cgroup"
	"capstan/rpc/durable"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
)

const recordFile = "record.json"

// A Record is what a later agent needs to know of a container that may still run.
type Record struct {
	Size      resource.Amounts `json:"size"`
	KillGrace time.Duration    `json:"kill_grace_ns"`
	GPUs      []string         `json:"gpus,omitempty"`
	Cgroup    cgroup.Group     `json:"cgroup,omitempty"`
}

// RecordPath returns the directory of a container's record, where its supervisor also keeps its files.
func (d *Dir) RecordPath(id ids.Container) string { return d.containerPath(recordsDir, id) }

// CreateRecord durably notes that a container is about to start. It fails with
// fs.ErrExist the second time, which is what keeps a container from starting twice.
func (d *Dir) CreateRecord(id ids.Container, record Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	path := d.RecordPath(id)
	if err := os.Mkdir(path, private); err != nil {
		return err
	}
	if err := writeSynced(filepath.Join(path, recordFile), data); err != nil {
		return err
	}
	return errors.Join(durable.Sync(path), durable.Sync(d.join(recordsDir)))
}

// Records returns the containers that may have started and are not forgotten.
func (d *Dir) Records() (map[ids.Container]Record, error) {
	list, err := d.list(recordsDir)
	if err != nil {
		return nil, err
	}
	records := make(map[ids.Container]Record, len(list))
	for _, id := range list {
		records[id] = readRecord(d.RecordPath(id))
	}
	return records, nil
}

// readRecord gives an empty Record for one that is damaged, or that a crash has left half made or half removed.
func readRecord(path string) (record Record) {
	data, err := os.ReadFile(filepath.Join(path, recordFile))
	if err != nil || json.Unmarshal(data, &record) != nil {
		return Record{}
	}
	for _, amount := range record.Size {
		if amount < 0 || amount > resource.MaxAmount {
			return Record{}
		}
	}
	return record
}

// Strays returns, by path, the records from before node.json was deleted.
func (d *Dir) Strays() (map[string]Record, error) {
	entries, err := os.ReadDir(d.join(recordsDir))
	strays := map[string]Record{}
	for _, entry := range entries {
		if cluster, _, err := ids.ParseContainer(entry.Name()); err == nil && cluster != d.state().Cluster {
			path := filepath.Join(d.join(recordsDir), entry.Name())
			strays[path] = readRecord(path)
		}
	}
	return strays, err
}

// RemoveRecord forgets a container. The position at which its exit was acknowledged must have been saved.
func (d *Dir) RemoveRecord(id ids.Container) error { return os.RemoveAll(d.RecordPath(id)) }

func (d *Dir) containerPath(parent string, id ids.Container) string {
	return filepath.Join(d.path, parent, id.Name(d.state().Cluster))
}

// list returns the containers of this cluster that have a directory in parent.
func (d *Dir) list(parent string) ([]ids.Container, error) {
	entries, err := os.ReadDir(d.join(parent))
	own := d.state().Cluster
	var list []ids.Container
	for _, entry := range entries {
		if cluster, id, err := ids.ParseContainer(entry.Name()); err == nil && cluster == own {
			list = append(list, id)
		}
	}
	return list, err
}
