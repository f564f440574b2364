package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"capstan/cluster/leader"
	"capstan/cluster/store"
	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/hadoop"
	"capstan/rpc/wire"
	"capstan/scheduler"
)

const (
	// respellPause separates two spells of one leadership, and faultPause two that a fault ends.
	respellPause = 10 * time.Millisecond
	faultPause   = time.Second
	// After faultsToYield faults within faultMemory, another replica is given the chance to do better.
	faultsToYield, faultMemory = 3, time.Minute
	// stuckTransfers is how many election timeouts a transfer may seem to last. A real one takes two.
	stuckTransfers = 25
)

// lead is the one place that starts and stops the leader's work.
func (r *replica) lead() {
	for r.pending() && wire.Pause(r.ctx, respellPause) {
		continue
	}
	stop := func() {}
	defer func() { stop() }()
	for {
		select {
		case won := <-r.raft.LeaderCh():
			// The channel keeps only its newest value, so a second true means lost and won again.
			stop()
			if won {
				ctx, cancel := context.WithCancel(r.ctx)
				var spells sync.WaitGroup
				spells.Go(func() { r.runSpells(ctx) })
				stop = func() {
					cancel()
					spells.Wait()
				}
			}
		case <-r.ctx.Done():
			return
		}
	}
}

// runSpells starts a new spell after each failure, for as long as Raft says that this replica leads.
func (r *replica) runSpells(ctx context.Context) {
	var faults []time.Time
	for refusals := time.Duration(0); ; {
		err, pause := r.runSpell(ctx), respellPause
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, raft.ErrLeadershipTransferInProgress):
			// Raft can leave this flag set, and then refuses every write until it is restarted.
			if refusals++; refusals*respellPause > stuckTransfers*r.ElectionTimeout {
				r.halt(fmt.Errorf("a leadership transfer never ended; restart this server: %w", err))
			}
		case errors.Is(err, raft.ErrLeadershipLost), errors.Is(err, raft.ErrNotLeader):
		default:
			r.spellFaults.Inc()
			r.Logger.Error("scheduling stopped, and will start again", "error", err)
			if faults = append(faults, time.Now()); len(faults) == faultsToYield {
				if time.Since(faults[0]) < faultMemory {
					r.handOver()
				}
				faults = faults[1:]
			}
			pause = faultPause
		}
		wire.Pause(ctx, pause)
	}
}

func (r *replica) runSpell(ctx context.Context) error {
	// If the term changes from here on, the FSM refuses the first batch.
	term, won := r.raft.CurrentTerm(), time.Now()
	if err := await(ctx, r.raft.Barrier(0)); err != nil {
		return err
	}
	passed := time.Now()
	draft := r.fsm.Draft()
	copied := time.Now()
	if draft.State.Founded == 0 && r.SeedError != nil {
		r.halt(r.SeedError)
		return r.SeedError
	}
	l, err := leader.Start(ctx, leader.Options{
		Log: r.raft, Term: term, Draft: draft, Seed: r.Seed, Now: r.clock.now, Gossip: r.gossip, Logger: r.Logger.Named("scheduler"),
		Errands: hadoop.Errands{Logger: r.Logger.Named("hadoop")}.Take, Metrics: r.scheduling,
	})
	if err != nil {
		return err
	}
	if r.fsm.Founded() == 0 {
		// Clients learn the cluster's identity with its leader, so the founding is committed first. Wait reports a failure.
		_ = l.View(ctx, func(*scheduler.Scheduler) error { return nil })
	}
	r.leading.Store(l)
	r.reroute()
	defer r.reroute()
	defer r.leading.Store(nil)
	r.Logger.Info("leading", "term", term, "index", r.fsm.Index(), "barrier", passed.Sub(won), "copy", copied.Sub(passed), "indexing", time.Since(copied))
	return l.Wait()
}

// routing is the replica's latest view of who leads.
type routing struct {
	mu         sync.Mutex
	route      rpc.Route
	invalidate context.CancelFunc
	term       uint64
	leader     raft.ServerID
	spell      *leader.Leader
	// ledTerm is the newest in which a leader was seen.
	ledTerm uint64
	// members is here so that clients hear of a new replica at once.
	members []member
}

// leaderAddress goes by the members, since the address that a leader gives for itself may be a wildcard.
func (now *routing) leaderAddress() string {
	for _, m := range now.members {
		if m.id != "" && m.id == now.leader {
			return m.hostPort
		}
	}
	return ""
}

// followRaft keeps the route up to date. Raft announces no change of term alone, hence the ticker.
func (r *replica) followRaft() {
	observed := make(chan raft.Observation, 1)
	observer := raft.NewObserver(observed, false, func(o *raft.Observation) bool {
		_, ofLeader := o.Data.(raft.LeaderObservation)
		return ofLeader
	})
	r.raft.RegisterObserver(observer)
	defer r.raft.DeregisterObserver(observer)
	ticker := time.NewTicker(r.ElectionTimeout)
	defer ticker.Stop()
	for r.ctx.Err() == nil {
		r.reroute()
		select {
		case <-observed:
		case <-ticker.C:
		case <-r.ctx.Done():
		}
	}
}

func (r *replica) reroute() {
	now := &r.routing
	now.mu.Lock()
	defer now.mu.Unlock()
	// The term comes first: a new leader beside an old term is soon corrected, but the reverse would mislead clients.
	term := r.raft.CurrentTerm()
	_, id := r.raft.LeaderWithID()
	spell, members := r.leading.Load(), r.members()
	if now.invalidate != nil {
		if term == now.term && id == now.leader && spell == now.spell && slices.Equal(members, now.members) {
			return
		}
		defer now.invalidate()
	}
	if id != "" && term > now.ledTerm {
		now.ledTerm = term
		r.leaderChanges.Inc()
	}
	now.term, now.leader, now.spell, now.members, now.route = term, id, spell, members, rpc.Route{}
	now.route.Valid, now.invalidate = context.WithCancel(context.Background())
	if id == r.storage.ID && spell != nil {
		now.route.Leader = spell
	} else if address := now.leaderAddress(); address != "" && id != r.storage.ID {
		now.route.Remote = r.peers.conn(address)
	}
	r.api.SetReady(now.route.Ready())
}

// Route implements rpc.Replica.
func (r *replica) Route() rpc.Route {
	r.routing.mu.Lock()
	defer r.routing.mu.Unlock()
	return r.routing.route
}

// View implements rpc.Replica.
func (r *replica) View() *apipb.LeaderView {
	view := &apipb.LeaderView{Name: r.Name, Replicas: map[string]string{}, GossipAddress: r.gossip.Address(), Now: r.clock.now(), Cluster: r.fsm.Founded()}
	if view.Epoch = r.fsm.Epoch(); r.pending() {
		view.Cluster, view.Epoch = 0, 0
	}
	r.routing.mu.Lock()
	defer r.routing.mu.Unlock()
	for _, m := range r.routing.members {
		view.Replicas[m.name] = m.hostPort
	}
	view.Term, view.Leader = r.routing.term, store.NameOf(r.routing.leader)
	return view
}
