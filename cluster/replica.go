package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"capstan/cluster/gossip"
	"capstan/cluster/leader"
	"capstan/cluster/store"
	"capstan/fsm"
	"capstan/proto/logpb"
	"capstan/rpc"
)

const (
	// stopLimit bounds a shutdown, which a stalled disk would hold up for ever.
	stopLimit     = 5 * time.Second
	cachedEntries = 256
)

// replica implements rpc.Replica.
type replica struct {
	Options
	// ctx ends when the replica must stop, with the reason as its cause.
	ctx  context.Context
	halt context.CancelCauseFunc

	storage *store.Store
	// storedAccess is what the storage had at the start.
	storedAccess *logpb.Access
	fsm          *fsm.FSM
	transport    *transport
	raft         *raft.Raft
	api          *rpc.Server
	gossip       *gossip.Pool
	peers        *peers
	console      *consolePort
	clock        *clock
	monitoring

	// leading is set during a spell of leadership.
	leading atomic.Pointer[leader.Leader]
	routing routing
	// build is the hash of this binary. A version does not tell builds apart, since it may be just "(devel)".
	build atomic.Pointer[[]byte]
	// changing has one token, since Raft cannot make a change of members depend on the one before.
	changing *semaphore.Weighted
}

var errStopped = errors.New("asked to stop")

// Run runs a replica until ctx ends, or until it meets a fault that it must not outlive.
func Run(ctx context.Context, options Options) error {
	options, err := options.Complete()
	if err != nil {
		return err
	}
	r := &replica{Options: options, peers: newPeers(options.Credentials), changing: semaphore.NewWeighted(1)}
	r.ctx, r.halt = context.WithCancelCause(context.Background())
	var parts closers
	defer func() {
		r.serving.Store(false)
		r.halt(errStopped)
		parts.closeWithin(stopLimit, r.Logger)
	}()
	if err := r.start(&parts); err != nil {
		return err
	}
	if r.started != nil {
		r.started(r)
	}
	select {
	case <-ctx.Done():
		r.serving.Store(false)
		r.handOver()
		return nil
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
}

// start takes the directory and the ports before Raft runs, so that a mistake in either changes nothing.
func (r *replica) start(parts *closers) (err error) {
	if err := r.startMonitoring(parts); err != nil {
		return err
	}
	if r.storage, err = store.Open(r.DataDir, r.Name, r.Logger, r.halt); err != nil {
		return err
	}
	parts.add(r.storage.Close)
	if err := errors.Join(r.monitorStorage(parts), r.loadAccess()); err != nil {
		return err
	}
	if r.SeedError != nil && !r.storage.Formed {
		return r.SeedError
	} else if r.SeedError != nil {
		r.Logger.Warn("ignoring the local configuration file, which only seeds a new cluster", "error", r.SeedError)
	}
	listener, err := listen("the API", r.Listen)
	if err != nil {
		return err
	}
	parts.add(listener.Close)
	console, err := r.bindConsole(parts)
	if err != nil {
		return err
	}
	ports, err := r.bindHadoop(parts)
	if err != nil {
		return err
	}
	r.fsm = fsm.New(r.Logger.Named("fsm"), r.halt)
	r.fsm.Newest = r.newestFormat
	r.clock = newClock(r.fsm.Now)
	r.gossip, err = gossip.Start(gossip.Options{
		Name: r.Name, Server: true, Bind: r.GossipListen, Advertise: r.GossipAdvertise, Keys: r.gossipKeys,
		Seeds: r.peers.gossipAddresses, OnDeath: r.nodeDied, Logger: r.Logger.Named("gossip"),
	})
	if err != nil {
		return err
	}
	parts.add(r.gossip.Close)
	parts.add(r.peers.Close)

	if err := r.startRaft(parts); err != nil {
		return err
	}
	r.api = rpc.NewServer(r, r.transport.stream.credentials(), r.Logger.Named("api"))
	r.api.Gateway, r.api.Diagnostics, r.api.Observers = newGateway(), r.diagnostics(), r.observers
	r.reroute()

	var workers sync.WaitGroup
	parts.add(func() error {
		r.api.Stop()
		workers.Wait()
		return nil
	})
	workers.Go(func() { r.halt(r.api.Serve(listener)) })
	r.serveHadoop(ports, workers.Go)
	r.serveConsole(console, workers.Go)
	workers.Go(r.followRaft)
	workers.Go(r.lead)
	workers.Go(r.anticipate)
	workers.Go(r.meetPeers)
	workers.Go(r.succeed)
	workers.Go(r.compareStates)
	workers.Go(func() { r.observers.Trail.KeepSynced(r.ctx) })
	workers.Go(r.enforceAccess)
	workers.Go(r.compact)
	workers.Go(func() { r.watchDisk(r.storage.Writing) })
	workers.Go(r.watchScheduler)
	workers.Go(r.watchFiles)
	r.running.Store(true)
	r.serving.Store(true)
	r.Logger.Info("serving", "name", r.Name, "address", listener.Addr(), "gossip", r.gossip.Address(), "data", r.DataDir)
	return nil
}

func (r *replica) startRaft(parts *closers) (err error) {
	logger := quiet(r.Logger.Named("raft"))
	settings := raft.DefaultConfig()
	settings.LocalID, settings.Logger, settings.NoLegacyTelemetry = r.storage.ID, logger, true
	settings.HeartbeatTimeout, settings.ElectionTimeout, settings.LeaderLeaseTimeout = r.ElectionTimeout, r.ElectionTimeout, r.ElectionTimeout
	settings.BatchApplyCh = true
	settings.SnapshotThreshold, settings.TrailingLogs = math.MaxUint64, r.SnapshotEntries
	log, err := raft.NewLogCache(cachedEntries, r.storage.Log)
	if err != nil {
		return err
	}

	r.transport = newTransport(newStreamLayer(r.Credentials, raftAddress(r.storage.ID, r.Peers[r.Name]), r.checkConnection), logger)
	parts.add(r.transport.Close)
	if r.raft, err = raft.NewRaft(settings, r.fsm, log, r.storage.Votes, r.storage.Snapshots, r.transport); err != nil {
		return fmt.Errorf("cannot start from data directory %s: %w", r.DataDir, cmp.Or(context.Cause(r.ctx), err))
	}
	r.transport.raft.Store(r.raft)
	parts.add(func() error {
		// Shutdown waits for exchanges with peers, which closing the transport cuts short.
		stopped := r.raft.Shutdown()
		return errors.Join(r.transport.Close(), stopped.Error())
	})
	return nil
}

func (r *replica) nodeDied(name string) {
	if l := r.leading.Load(); l != nil {
		l.NodesDied(name)
	}
}

func listen(purpose, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w; stop whatever holds that address, or choose another", purpose, err)
	}
	return listener, nil
}

// await waits for a future, which Raft does not bound, and may never answer once it is shut down.
func await(ctx context.Context, future raft.Future) error {
	answer := make(chan error, 1)
	go func() { answer <- future.Error() }()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
