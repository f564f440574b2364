// Voter is one member of a bare hashicorp/raft cluster: voter FOLDER TIMEOUT OWN_ADDRESS ALL_ADDRESSES...
//
// It prints "joined" once it has caught up with a leader, and "committed" whenever it has won an election
// and committed an entry.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

func main() {
	if len(os.Args) < 5 {
		log.Fatal("usage: voter FOLDER TIMEOUT OWN_ADDRESS ALL_ADDRESSES...")
	}
	timeout, err := time.ParseDuration(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	member, err := join(os.Args[1], timeout, os.Args[3], os.Args[4:])
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for member.CommitIndex() == 0 || member.AppliedIndex() < member.LastIndex() {
			time.Sleep(10 * time.Millisecond)
		}
		fmt.Println("joined")
	}()
	for leads := range member.LeaderCh() {
		if leads && member.Apply([]byte{0}, 0).Error() == nil {
			fmt.Println("committed")
		}
	}
}

func join(folder string, timeout time.Duration, own string, all []string) (*raft.Raft, error) {
	settings := raft.DefaultConfig()
	settings.LocalID, settings.LogLevel = raft.ServerID(own), "WARN"
	settings.HeartbeatTimeout, settings.ElectionTimeout, settings.LeaderLeaseTimeout = timeout, timeout, timeout
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	store, err := raftboltdb.NewBoltStore(filepath.Join(folder, "raft.db"))
	if err != nil {
		return nil, err
	}
	transport, err := raft.NewTCPTransport(own, nil, 3, time.Second, os.Stderr)
	if err != nil {
		return nil, err
	}
	var voters raft.Configuration
	for _, address := range all {
		voters.Servers = append(voters.Servers, raft.Server{ID: raft.ServerID(address), Address: raft.ServerAddress(address)})
	}
	snapshots := raft.NewDiscardSnapshotStore()
	if err := raft.BootstrapCluster(settings, store, store, snapshots, transport, voters); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return nil, err
	}
	return raft.NewRaft(settings, noState{}, store, store, snapshots, transport)
}

// noState is a state machine that keeps nothing.
type noState struct{}

func (noState) Apply(*raft.Log) any                  { return nil }
func (noState) Snapshot() (raft.FSMSnapshot, error)  { return noState{}, nil }
func (noState) Restore(io.ReadCloser) error          { return nil }
func (noState) Persist(sink raft.SnapshotSink) error { return sink.Close() }
func (noState) Release()                             {}
