package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"capstan/rpc/wire"
	"capstan/test/bench/peer"
	"capstan/test/bench/plan"
	"capstan/test/bench/yarnload"
)

func scaleSuite(ctx context.Context, s *session) error {
	const apps = 100
	each, p := either[int32](s, 1000, 2000), withRoomFor(256_000, plan.Even("scale", 2000, apps, apps, slices.Repeat([]float64{10}, 10)))
	p.WindowMB[""] = math.MaxInt64
	// Each heartbeat lists all of a node's containers.
	p.Properties["yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"] = "3000"
	grown := func(ctx context.Context, m manager, l *yarnload.Load) ([]float64, error) {
		masters, err := l.Register()
		if err != nil {
			return nil, err
		}
		before, err := restingBytes(ctx, m)
		if err != nil {
			return nil, err
		}
		masters.Start(yarnload.Demand{Interval: time.Second, Containers: each})
		containers := apps * int64(each)
		if err := cmp.Or(l.AwaitHeld(containers), settleAt(l, containers)); err != nil {
			return nil, err
		}
		after, err := restingBytes(ctx, m)
		return []float64{float64(after-before) / float64(containers)}, err
	}
	return s.compare(fmt.Sprint(apps*each, "-containers"), footprint, s.rounds, []*side{s.capstan().side(ctx, p, grown)},
		s.hadoop("hadoop", "asynchronous", peer.None).side(ctx, p, grown))
}

// restingBytes is the live heap, once every node has had time to report its containers as running.
func restingBytes(ctx context.Context, m manager) (int64, error) {
	wire.Pause(ctx, 10*time.Second)
	return m.liveBytes(ctx)
}
