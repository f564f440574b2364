package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"capstan/cluster/store"
	"capstan/fsm"
	"capstan/proto/logpb"
	"capstan/rpc/durable"
	"capstan/rpc/hadoop"
	"capstan/rpc/pki"
	"capstan/scheduler"
)

// Restoration says where a backup goes.
type Restoration struct {
	DataDir string
	// Name and Address are those of the one replica that the cluster has at first. Address defaults to that of Name in the backup.
	Name, Address string
	// KillApps ends the apps that are unfinished in the backup, instead of going on with them.
	KillApps bool
}

// Restore makes an empty directory that of a cluster of one replica, in a new epoch. It changes the backup's image.
func Restore(backup *fsm.Backup, to Restoration) error {
	if err := store.Vacant(to.DataDir); err != nil {
		return err
	}
	return restore(backup, to)
}

// Recover is a backup and a restore of one stopped server's directory. It returns the path of that backup, which it keeps.
func Recover(to Restoration) (_ *fsm.Backup, kept string, err error) {
	backup, name, err := ReadStoredBackup(to.DataDir)
	if err != nil {
		return nil, "", err
	}
	to.Name, kept = name, filepath.Join(to.DataDir, "before-recovery-"+time.Now().UTC().Format("20060102T150405")+".backup")
	if err := durable.WriteFile(kept, func(file *os.File) error { return backup.Write(file) }); err != nil {
		return nil, "", err
	}
	return backup, kept, restore(backup, to)
}

func restore(backup *fsm.Backup, to Restoration) error {
	former := backup.Origin.GetReplicas()
	if to.Address = cmp.Or(to.Address, former[to.Name]); to.Address == "" {
		return fmt.Errorf("%s is not among the replicas that were saved, %v; name one of those, or give its --address", to.Name, slices.Sorted(maps.Keys(former)))
	}
	if err := checkPeer(to.Name, to.Address, false); err != nil {
		return err
	}
	s, err := scheduler.New(backup.Image.State, nil, max(time.Now().UnixMilli(), backup.Origin.GetSaved()))
	if err != nil {
		return err
	}
	s.BeginEpoch(to.KillApps)
	s.RevokeMasterTokens(hadoop.FreshKey())
	// The backup's key may have been replaced since, for good reason.
	s.SetGossipKeys(&logpb.GossipKeys{Current: pki.NewGossipKey()})
	addresses, err := json.Marshal(slices.Collect(maps.Values(former)))
	if err != nil {
		return err
	}
	return store.Replace(to.DataDir, to.Name, func(stored *store.Store) error {
		return errors.Join(writeFirstSnapshot(stored, backup, to.Address), stored.Votes.Set([]byte(formerKey), addresses))
	})
}

func writeFirstSnapshot(stored *store.Store, backup *fsm.Backup, address string) error {
	members := raft.Configuration{Servers: []raft.Server{{Suffrage: raft.Voter, ID: stored.ID, Address: raftAddress(stored.ID, address)}}}
	// The store wants a transport only to spell the addresses.
	_, speller := raft.NewInmemTransport("")
	sink, err := stored.Snapshots.Create(raft.SnapshotVersionMax, backup.Index, 1, members, 1, speller)
	if err != nil {
		return err
	}
	// Raft keeps its term under this key, and sets it so when it bootstraps.
	return errors.Join(backup.WriteSnapshot(sink), sink.Close(), stored.Votes.SetUint64([]byte("CurrentTerm"), 1))
}
