package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"capstan/cluster"
	"capstan/cluster/dev"
	"capstan/proto/apipb"
	"capstan/rpc/wire"
	"capstan/test/bench/plan"
)

// The suite growth has no peer. Its other side is a limit: a figure from the design, or a multiple of that of a small cluster.

func grownPlan(nodes int, containers int64) *plan.Plan {
	p := plan.Even("growth", nodes, 1000, 100, slices.Repeat([]float64{0.5, 1, 1, 1.5}, 25))
	p.WindowMB[""] = containers << 10
	return p
}

// growth is what one size of cluster gave.
type growth struct {
	microseconds []float64
	memoryMB     float64
	// stalls are the longest gaps between launches: while snapshots are taken, and while a follower catches up.
	snapshotStall, catchUpStall time.Duration
	// failovers last until the next launch, and returns until every node has registered.
	failovers, returns []time.Duration
}

func (g *growth) noteMemory(now *apipb.StatusResponse) {
	for _, r := range now.GetReplicas() {
		g.memoryMB = max(g.memoryMB, float64(r.GetMemoryBytes()>>20))
	}
}

func growthSuite(ctx context.Context, s *session) error {
	if s.wants("connections") {
		if err := s.connectionCost(ctx); err != nil {
			return err
		}
	}
	if !s.wants("large") {
		return nil
	}
	empty, err := s.grow(ctx, grownPlan(10, 100), s.killLeaders)
	if err != nil {
		return err
	}
	small, err := s.grow(ctx, grownPlan(5000, 100_000))
	if err != nil {
		return err
	}
	large, err := s.grow(ctx, grownPlan(50_000, 1_000_000), disturb, s.killLeaders)
	if err != nil {
		return err
	}
	within := func(name, unit string, limit float64, samples ...float64) {
		err = cmp.Or(err, s.print(name, metric{unit, "lower"}, &side{samples: samples}, &side{name: "limit", samples: []float64{limit}}))
	}
	within("allocation", "microseconds", 2*percentile(small.microseconds, 0.5), large.microseconds...)
	within("memory", "megabytes", 1024, large.memoryMB)
	within("failover", outage.name, 1.5*milliseconds(percentile(empty.failovers, 0.5))[0], milliseconds(large.failovers...)...)
	within("snapshot", "stall_ms", 100, milliseconds(large.snapshotStall)...)
	within("catch-up", "stall_ms", 100, milliseconds(large.catchUpStall)...)
	return cmp.Or(err, s.printAlone("all-nodes-back", outage.name, milliseconds(large.returns...)...))
}

func (s *session) grow(ctx context.Context, p *plan.Plan, trials ...func(context.Context, *growth, *servers, *fleet) error) (g growth, err error) {
	p = s.timed(p, false)
	// A heap that is still growing pays for each new page.
	p.WarmUpSeconds = 8
	p.EqualDemand = len(p.Nodes) > len(p.Apps)
	err = s.withFleet(ctx, p, dev.Shape{}, sharedStream, func(ctx context.Context, c *servers, f *fleet) error {
		if err := c.fill(ctx, p, f); err != nil {
			return err
		}
		var result plan.Result
		for range s.rounds {
			result = f.measure(ctx, p)
			g.microseconds, p.WarmUpSeconds = append(g.microseconds, 1e6/result.Rate()), 0
		}
		for _, trial := range trials {
			progress("%d nodes: %+v", len(p.Nodes), g)
			if err := trial(ctx, &g, c, f); err != nil {
				return err
			}
		}
		if err := c.settle(ctx, f, &result); err != nil {
			return err
		}
		return p.Check(result)
	})
	progress("%d nodes: %+v", len(p.Nodes), g)
	return g, err
}

// gapDuring returns the longest time without a launch.
func (f *fleet) gapDuring(work func() error) (gap time.Duration, err error) {
	f.look(func() { f.gap = 0 })
	err = work()
	f.look(func() { gap = max(f.gap, time.Since(f.lastLaunch)) })
	return gap, err
}

// disturb waits until every replica has taken a snapshot, and then keeps a follower away until the leader has taken two more.
func disturb(ctx context.Context, g *growth, c *servers, f *fleet) error {
	before, err := c.admin.Status(ctx, &apipb.StatusRequest{})
	if err != nil {
		return err
	}
	everyReplica := c.everyReplica(ctx, func(now *apipb.StatusResponse) error {
		if g.noteMemory(now); now.GetTerm() != before.GetTerm() {
			return errors.New("there was an election")
		}
		return nil
	})
	first := before.GetReplicas()[0].GetLastIndex()
	g.snapshotStall, err = f.gapDuring(func() error {
		return everyReplica("snapshots", func(r *apipb.Replica) bool { return r.GetSnapshotIndex() > first })
	})
	away := serverName(slices.IndexFunc(before.GetReplicas(), func(r *apipb.Replica) bool { return r.GetName() != before.GetLeader() }))
	if err = cmp.Or(err, c.killer(away)()); err != nil {
		return err
	}
	for range 2 {
		leader, err := c.leader(ctx)
		if err = cmp.Or(err, everyReplica("a snapshot", func(r *apipb.Replica) bool {
			return r.GetName() != leader.GetName() || r.GetSnapshotIndex() > leader.GetLastIndex()
		})); err != nil {
			return err
		}
	}
	g.catchUpStall, err = f.gapDuring(func() error { return cmp.Or(c.Launch(ctx, away), c.awaitCaughtUp(ctx, everyReplica)) })
	return err
}

// A replicaWait lasts until something holds for every replica.
type replicaWait func(what string, holds func(*apipb.Replica) bool) error

func (c *servers) everyReplica(ctx context.Context, watch func(*apipb.StatusResponse) error) replicaWait {
	return func(what string, holds func(*apipb.Replica) bool) error {
		return plan.Await(ctx, what, func() (bool, error) {
			now, err := c.admin.Status(ctx, &apipb.StatusRequest{})
			return !slices.ContainsFunc(now.GetReplicas(), func(r *apipb.Replica) bool { return !holds(r) }), cmp.Or(err, watch(now))
		})
	}
}

func (c *servers) awaitCaughtUp(ctx context.Context, everyReplica replicaWait) error {
	// The second mark is one that was set when the first had been reached, and so is close behind the leader.
	for range 2 {
		leader, err := c.leader(ctx)
		if err = cmp.Or(err, everyReplica("a follower to catch up", func(r *apipb.Replica) bool { return r.GetAppliedIndex() >= leader.GetLastIndex() })); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) killLeaders(ctx context.Context, g *growth, c *servers, f *fleet) (err error) {
	for err == nil && len(g.failovers) < either(s, 7, 15) {
		err = g.killLeader(ctx, c, f)
	}
	return err
}

func (g *growth) killLeader(ctx context.Context, c *servers, f *fleet) error {
	wire.Pause(ctx, time.Second+rand.N(200*time.Millisecond))
	leader, err := c.leader(ctx)
	if err != nil {
		return err
	}
	var killed time.Time
	gap, err := f.gapDuring(func() error {
		err := c.killer(leader.GetName())()
		killed = time.Now()
		// Answers that were under way may still arrive at first.
		wire.Pause(ctx, cluster.DefaultElectionTimeout/2)
		f.look(func() { clear(f.acknowledged) })
		return cmp.Or(err, plan.Await(ctx, "a launch", func() (launched bool, _ error) {
			f.look(func() { launched = f.lastLaunch.Sub(killed) > cluster.DefaultElectionTimeout/2 })
			return launched, nil
		}))
	})
	var returned []time.Time
	if err = cmp.Or(err, plan.Await(ctx, "every node to register", func() (bool, error) {
		f.look(func() { returned = slices.Collect(maps.Values(f.acknowledged)) })
		return len(returned) == len(f.links), nil
	})); err != nil {
		return err
	}
	g.failovers, g.returns = append(g.failovers, gap), append(g.returns, slices.MaxFunc(returned, time.Time.Compare).Sub(killed))
	return cmp.Or(c.Start(ctx, leader.GetName()), c.awaitCaughtUp(ctx, c.everyReplica(ctx, func(now *apipb.StatusResponse) error {
		g.noteMemory(now)
		return nil
	})))
}
