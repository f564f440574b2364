package cluster

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"capstan/rpc/wire"
)

const (
	// exchangeLimit bounds one exchange with a peer. Raft scales it up for snapshots.
	exchangeLimit = 10 * time.Second
	dialLimit     = 2 * time.Second
	resendPause   = 50 * time.Millisecond
)

var errMuted = errors.New("this replica is waiting for its disk")

// transport is Raft's own, less its hazards. docs/architecture.md lists them.
type transport struct {
	*raft.NetworkTransport
	stream *streamLayer
	raft   atomic.Pointer[raft.Raft]
	inbox  chan raft.RPC
	// muted keeps a leader from being heard, so that the others elect another.
	muted atomic.Bool
	// heard is when the last heartbeat came.
	heard atomic.Pointer[time.Time]
	// heardCommit is the newest entry that a leader has said to be committed.
	heardCommit atomic.Uint64
	followers   followers
}

func newTransport(stream *streamLayer, logger hclog.Logger) *transport {
	t := &transport{stream: stream, inbox: make(chan raft.RPC, 1), NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: stream, Logger: logger, MaxPool: 3, Timeout: exchangeLimit, MsgpackUseNewTimeFormat: true,
		// Pipelined replication can hang for good while heartbeats look healthy.
		MaxRPCsInFlight: 1,
	})}
	t.NetworkTransport.SetHeartbeatHandler(t.takeHeartbeat)
	go func() {
		for {
			select {
			case call := <-t.NetworkTransport.Consumer():
				t.hear(call.Command)
				t.deliver(call)
			case <-stream.ctx.Done():
				return
			}
		}
	}()
	return t
}

// Consumer implements raft.Transport.
func (t *transport) Consumer() <-chan raft.RPC { return t.inbox }

// hear is called from one goroutine. Raft's own commit index never passes the end of the local log.
func (t *transport) hear(command any) {
	switch request := command.(type) {
	case *raft.AppendEntriesRequest:
		t.heardCommit.Store(max(t.heardCommit.Load(), request.LeaderCommitIndex))
	case *raft.InstallSnapshotRequest:
		t.heardCommit.Store(max(t.heardCommit.Load(), request.LastLogIndex))
	}
}

func (t *transport) deliver(call raft.RPC) {
	select {
	case t.inbox <- call:
	case <-t.stream.ctx.Done():
	}
}

// SetHeartbeatHandler does nothing, so that heartbeats go through Raft's main
// loop. Outside it they can raise the term while an old leader is stamping entries.
func (*transport) SetHeartbeatHandler(func(raft.RPC)) {}

// takeHeartbeat answers for a follower whose main loop may be waiting for the disk, which would cost
// the leader its lease. The answer keeps a leader in office and nothing else, since reads wait for a commit.
func (t *transport) takeHeartbeat(call raft.RPC) {
	t.heard.Store(new(time.Now()))
	r, term := t.raft.Load(), call.Command.(*raft.AppendEntriesRequest).Term
	if r == nil || r.State() != raft.Follower || r.CurrentTerm() != term {
		t.deliver(call)
		return
	}
	call.Respond(&raft.AppendEntriesResponse{Term: term, Success: true}, nil)
	call.RespChan = make(chan raft.RPCResponse, 1)
	select {
	case t.inbox <- call:
	default:
		// The main loop is behind, and the next heartbeat will do.
	}
}

// AppendEntries keeps trying a follower that is down, for as long as the term's
// leadership lasts. Raft would count the failures, and leave it without entries for up to 10 s after its return.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	heartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for {
		err := errMuted
		if !t.muted.Load() {
			err = t.NetworkTransport.AppendEntries(id, target, request, reply)
		}
		if err == nil && reply.Success {
			t.followers.note(request.Term, id, request.PrevLogEntry+uint64(len(request.Entries)))
		}
		if err == nil || heartbeat || !wire.Pause(t.stream.ctx, resendPause) || !t.leads(request.Term, target) {
			return err
		}
	}
}

// leads reports whether this replica still leads a term, with a follower at an address.
func (t *transport) leads(term uint64, follower raft.ServerAddress) bool {
	r := t.raft.Load()
	if r == nil || r.State() != raft.Leader || r.CurrentTerm() != term {
		return false
	}
	for _, member := range r.GetConfiguration().Configuration().Servers {
		if member.Address == follower {
			return true
		}
	}
	return false
}
