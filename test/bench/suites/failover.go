package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"capstan/rpc/wire"
	"capstan/test/bench/peer"
	"capstan/test/bench/plan"
	"capstan/test/bench/yarnload"
)

const (
	// Each app holds a few containers, and calls as seldom as an idle Spark master.
	heldByEach   = 4
	idleInterval = 3 * time.Second
	// Of the probes, the first to be served counts. That favours a peer whose callers sleep for a random time.
	probes = 10
)

func failoverSuite(ctx context.Context, s *session) error {
	p := plan.Even("failover", 500, 2000, 100, slices.Repeat([]float64{1}, 100))
	own := s.capstan().side(ctx, p, outages(p, either(s, 15, 21)))
	bare := &side{name: "raft", measure: func() ([]float64, error) {
		dir, err := s.newDir()
		if err != nil {
			return nil, err
		}
		elections, err := peer.RaftElections(ctx, dir, either(s, 21, 41))
		return milliseconds(elections...), err
	}}
	return s.compare("2000-apps", outage, 1, []*side{own}, bare,
		s.hadoop("hadoop-tuned", "asynchronous", peer.Tuned).side(ctx, p, outages(p, either(s, 2, 5))),
		s.hadoop("hadoop-default", "asynchronous", peer.Default).side(ctx, p, outages(p, either(s, 1, 3))))
}

// outages measures from kill -9 until a master is granted a container that it asked for afterwards. No running container may be lost.
func outages(p *plan.Plan, kills int) func(context.Context, manager, *yarnload.Load) ([]float64, error) {
	return func(ctx context.Context, m manager, l *yarnload.Load) ([]float64, error) {
		masters, err := l.Register()
		if err != nil {
			return nil, err
		}
		masters.Start(yarnload.Demand{Interval: idleInterval, Containers: heldByEach})
		if err := l.AwaitHeld(int64(heldByEach * len(p.Apps))); err != nil {
			return nil, err
		}
		grants, err := l.Probe(probes)
		var times []time.Duration
		for err == nil && len(times) < kills {
			var took time.Duration
			if took, err = timeKill(ctx, m, grants); err == nil {
				times, err = append(times, took), errors.Join(l.AwaitCalls(), m.revive(ctx))
			}
		}
		if err != nil {
			return nil, err
		}
		return milliseconds(times...), settleAt(l, int64(heldByEach*len(p.Apps)))
	}
}

func timeKill(ctx context.Context, m manager, grants <-chan yarnload.Grant) (time.Duration, error) {
	kill, err := m.prepareKill(ctx)
	if err != nil {
		return 0, err
	}
	wire.Pause(ctx, time.Second+rand.N(200*time.Millisecond))
	if err := kill(); err != nil {
		return 0, err
	}
	// Not before, since killing a ResourceManager begins with asking which one is active.
	killed := time.Now()
	for timeUp := time.After(plan.Patience); ; {
		select {
		case grant := <-grants:
			if grant.Asked.After(killed) {
				return grant.Arrived.Sub(killed), nil
			}
		case <-timeUp:
			return 0, errors.New("nothing was allocated after the kill")
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}
