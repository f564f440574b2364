package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"capstan/rpc/wire"
	"capstan/test/bench/plan"
	"capstan/test/bench/yarnload"
)

// withRoomFor sizes a plan's nodes to hold some containers in all.
func withRoomFor(containers int64, p *plan.Plan) *plan.Plan {
	each := containers / int64(len(p.Nodes))
	for i := range p.Nodes {
		p.Nodes[i].Size = plan.Size{MemoryMB: each << 10, VCores: each}
	}
	return p
}

// wireRoom is enough for 100,000 allocations a second, although a container keeps its room until the next heartbeat.
// With much more, a fast scheduler could pile up grants while it warms up, and live on them.
const wireRoom = 120_000

// masterInterval is Spark's while it waits for containers, or with many apps MapReduce's.
func masterInterval(p *plan.Plan) time.Duration {
	if len(p.Apps) > 100 {
		return time.Second
	}
	return 200 * time.Millisecond
}

func (s *session) topRate(ctx context.Context, c contender, p *plan.Plan) *side {
	p = s.timed(p, false)
	// Grants and ends come in waves, a heartbeat apart, and the heaps take some time to reach their size.
	p.WarmUpSeconds, p.Seconds = p.WarmUpSeconds+9, 2*p.Seconds
	return c.side(ctx, p, func(ctx context.Context, m manager, l *yarnload.Load) ([]float64, error) {
		masters, err := l.Register()
		if err != nil {
			return nil, err
		}
		masters.Start(yarnload.Demand{Interval: masterInterval(p), Containers: yarnload.Endless})
		if err := cmp.Or(l.AwaitFilled(), warmUp(ctx, m, func() error { wire.Pause(ctx, compilerWatch); return ctx.Err() })); err != nil {
			return nil, err
		}
		result, err := l.Measure()
		if err != nil {
			return nil, err
		}
		return []float64{result.Rate()}, p.Check(result)
	})
}

func wireSuite(ctx context.Context, s *session) (err error) {
	for _, p := range []*plan.Plan{withRoomFor(wireRoom, plan.Small()), withRoomFor(wireRoom, plan.Wide())} {
		if sideOf := func(c contender) *side { return s.topRate(ctx, c, p) }; err == nil && s.wants(p.Name) {
			err = s.compare(p.Name, rate, s.rounds, []*side{sideOf(s.capstan())}, sidesOf(s.hadoops(), sideOf)...)
		}
	}
	return err
}

// loadAlone is the background load, in allocations a second, when there is no peer to take half of.
const loadAlone = 3000

// leastOfLoad is the share of the background load that must have been granted. Its last asks are always still on their way.
const leastOfLoad = 0.8

func latencySuite(ctx context.Context, s *session) error {
	p := withRoomFor(wireRoom, plan.Small())
	for _, name := range []string{"idle", "half-load"} {
		if !s.wants(name) {
			continue
		}
		var load float64
		var err error
		if name != "idle" {
			load, err = s.halfOfPeer(ctx, p)
		}
		if sideOf := func(c contender) *side { return c.side(ctx, p, s.launchTimes(p, load)) }; err == nil {
			err = s.compare(name, latencyP99, s.rounds, []*side{sideOf(s.capstan())}, sidesOf(s.hadoops(), sideOf)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) halfOfPeer(ctx context.Context, p *plan.Plan) (half float64, err error) {
	if s.alone {
		return loadAlone, nil
	}
	for _, c := range s.hadoops() {
		rates, err := s.topRate(ctx, c, p).measure()
		if err != nil && !errors.Is(err, plan.ErrShares) {
			return 0, err
		}
		half = max(half, slices.Max(rates)/2)
	}
	progress("half of Hadoop's top rate is %.0f allocations a second", half)
	return half, nil
}

// launchTimes measures from the call that submits an app until a node is asked to start its master.
func (s *session) launchTimes(p *plan.Plan, load float64) func(context.Context, manager, *yarnload.Load) ([]float64, error) {
	return func(ctx context.Context, m manager, l *yarnload.Load) ([]float64, error) {
		if load > 0 {
			masters, err := l.Register()
			if err != nil {
				return nil, err
			}
			masters.Start(yarnload.Demand{Interval: masterInterval(p), PerSecond: load / float64(len(p.Apps))})
		}
		client, began := l.Client(), time.Now()
		defer client.Close()
		var times []time.Duration
		launch := func() error {
			took, err := l.TimeToLaunch(client)
			times = append(times, took)
			wire.Pause(ctx, 5*time.Millisecond)
			return err
		}
		err := warmUp(ctx, m, launch)
		for times = nil; err == nil && len(times) < either(s, 500, 1000); {
			err = launch()
		}
		if err != nil {
			return nil, err
		}
		progress("the median is %v", percentile(times, 0.5))
		granted, result := float64(l.Granted())/time.Since(began).Seconds(), plan.Result{}
		if err := l.Settle(&result); err != nil || result.OverCommits > 0 || granted < leastOfLoad*load {
			return nil, cmp.Or(err, fmt.Errorf("%d over-commits, at %.0f of the %.0f allocations a second that were asked for", result.OverCommits, granted, load))
		}
		return milliseconds(percentile(times, 0.99)), nil
	}
}
