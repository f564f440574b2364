package cluster

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"capstan/cluster/store"
	"capstan/fsm"
	"capstan/proto/logpb"
	"capstan/scheduler/state"
)

// WriteBackup implements rpc.Replica.
func (r *replica) WriteBackup(w io.Writer) error {
	return r.fsm.Backup(originOf(r.raft.GetConfiguration().Configuration(), r.clock.now())).Write(w)
}

// CopyState implements rpc.Replica.
func (r *replica) CopyState() *state.State { return r.fsm.Clone().State }

func originOf(members raft.Configuration, now int64) *logpb.Backup {
	origin := &logpb.Backup{Saved: now, Replicas: map[string]string{}}
	for _, server := range members.Servers {
		_, origin.Replicas[store.NameOf(server.ID)] = splitRaftAddress(server.Address)
	}
	return origin
}

// ReadStoredBackup makes a backup from the directory of a stopped server, whose name it returns too.
// It takes in the whole log, whose last entries may never have been committed.
func ReadStoredBackup(dir string) (_ *fsm.Backup, name string, err error) {
	if err := store.Condemned(dir); err != nil {
		return nil, "", err
	}
	stored, err := store.Read(dir)
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	if err := stored.Check(); err != nil {
		return nil, "", err
	}
	newest, err := stored.Snapshots.Newest()
	if err != nil {
		return nil, "", err
	}
	var unreadable error
	machine, members := fsm.New(hclog.NewNullLogger(), func(err error) { unreadable = err }), newest.Configuration
	if newest.ID != "" {
		_, snapshot, err := stored.Snapshots.Open(newest.ID)
		if err != nil {
			return nil, "", err
		}
		if err := errors.Join(machine.Restore(snapshot), snapshot.Close()); err != nil {
			return nil, "", err
		}
	}
	err = stored.Log.Each(newest.Index, func(entry *raft.Log) error {
		switch entry.Type {
		case raft.LogCommand:
			machine.Apply(entry)
		case raft.LogConfiguration:
			members = raft.DecodeConfiguration(entry.Data)
		default:
		}
		return unreadable
	})
	if err == nil && machine.Founded() == 0 {
		err = fmt.Errorf("the server of %s never had a cluster's state; choose another replica's directory", dir)
	}
	return machine.Backup(originOf(members, time.Now().UnixMilli())), store.NameOf(stored.ID), err
}
