package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"capstan/cluster/dev"
	"capstan/test/bench/peer"
	"capstan/test/bench/plan"
	"capstan/test/bench/yarnload"
)

// A manager is Capstan or Hadoop, as the suites on Hadoop's protocols see either.
type manager interface {
	// prepareKill returns a function that kills the process which both leads and has the callers' connections.
	prepareKill(context.Context) (kill func() error, err error)
	revive(context.Context) error
	liveBytes(context.Context) (int64, error)
	// compiling is how long its JIT compiler has been at work.
	compiling(context.Context) (time.Duration, error)
}

const (
	// These are as in ../hadoop.
	compilerWatch, idleCompiler = 4 * time.Second, 0.05
	longestWarmUp               = time.Minute
)

// warmUp repeats some work until the manager's JIT compiler is idle.
func warmUp(ctx context.Context, m manager, work func() error) error {
	began := time.Now()
	for {
		before, err := m.compiling(ctx)
		watched := time.Now()
		for err == nil && time.Since(watched) < compilerWatch {
			err = work()
		}
		after, unread := m.compiling(ctx)
		busy := (after - before).Seconds() / time.Since(watched).Seconds()
		if err = cmp.Or(err, unread); err != nil || busy < idleCompiler {
			return err
		} else if time.Since(began) >= longestWarmUp {
			progress("the JIT compiler is still busy %.0f%% of the time", 100*busy)
			return nil
		}
	}
}

// settleAt ends the demand, and fails unless so many containers are then held, and no node was over-committed.
func settleAt(l *yarnload.Load, containers int64) error {
	var result plan.Result
	if err := l.Settle(&result); err != nil || result.Counted != containers || result.OverCommits > 0 {
		return cmp.Or(err, fmt.Errorf("%d containers are held, of %d, after %d over-commits", result.Counted, containers, result.OverCommits))
	}
	return nil
}

type loadWork func(context.Context, manager, *yarnload.Load) error

// A contender starts a manager with a plan's nodes, and runs work.
type contender struct {
	name, mode string
	with       func(context.Context, *plan.Plan, loadWork) error
}

func (s *session) capstan() contender {
	return contender{name: "capstan", with: func(ctx context.Context, p *plan.Plan, work loadWork) error {
		return s.withServers(ctx, p.Properties, dev.Shape{YARN: true}, func(c *servers) error {
			// Callers start at the first server. It is a follower two times in three, so that is what is timed.
			if err := c.lead(ctx, serverName(1)); err != nil {
				return err
			}
			return yarnload.With(ctx, c.HadoopConfDir(), p, func(ctx context.Context, l *yarnload.Load) error { return work(ctx, &replicas{servers: c}, l) })
		})
	}}
}

type replicas struct {
	*servers
	// called is the position of the server that the callers are at.
	called int
}

func (r *replicas) prepareKill(ctx context.Context) (func() error, error) {
	return r.killer(serverName(r.called)), r.lead(ctx, serverName(r.called))
}

func (r *replicas) revive(ctx context.Context) error {
	r.called++
	return r.Start(ctx, serverName(r.called-1))
}

func (*replicas) compiling(context.Context) (time.Duration, error) { return 0, nil }

// liveBytes waits for the next collection, since the figure is that of the last one.
func (r *replicas) liveBytes(ctx context.Context) (int64, error) {
	stale, err := r.leader(ctx)
	if err != nil {
		return 0, err
	}
	fresh := stale
	err = plan.Await(ctx, "a garbage collection", func() (_ bool, err error) {
		fresh, err = r.leader(ctx)
		return fresh.GetLiveBytes() != stale.GetLiveBytes(), err
	})
	return fresh.GetLiveBytes(), err
}

func (s *session) hadoop(name, mode string, ha peer.HA) contender {
	return contender{name: name, mode: mode, with: func(ctx context.Context, p *plan.Plan, work loadWork) error {
		dir, err := s.newDir()
		if err != nil {
			return err
		}
		h, err := peer.StartHadoop(ctx, dir, peer.HadoopOptions{Properties: p.Properties, Mode: hadoopModes[mode], HA: ha})
		if err != nil {
			return err
		}
		return errors.Join(yarnload.With(ctx, h.ConfDir, p, func(ctx context.Context, l *yarnload.Load) error { return work(ctx, stock{h}, l) }), h.Close())
	}}
}

// hadoops returns a ResourceManager without HA in each of its modes.
func (s *session) hadoops() []contender {
	return []contender{s.hadoop("hadoop", "asynchronous", peer.None), s.hadoop("hadoop", "heartbeat", peer.None)}
}

type stock struct{ *peer.Hadoop }

func (h stock) prepareKill(context.Context) (func() error, error)    { return h.KillActive, nil }
func (h stock) revive(ctx context.Context) error                     { return h.Restart(ctx) }
func (h stock) liveBytes(ctx context.Context) (int64, error)         { return h.LiveHeap(ctx) }
func (h stock) compiling(ctx context.Context) (time.Duration, error) { return h.Compiling(ctx) }

// side makes one of a contender, from work that returns its samples.
func (c contender) side(ctx context.Context, p *plan.Plan, work func(context.Context, manager, *yarnload.Load) ([]float64, error)) *side {
	return &side{name: c.name, mode: c.mode, measure: func() (samples []float64, err error) {
		err = c.with(ctx, p, func(ctx context.Context, m manager, l *yarnload.Load) (err error) {
			samples, err = work(ctx, m, l)
			return err
		})
		return samples, err
	}}
}

func sidesOf(contenders []contender, sideOf func(contender) *side) (sides []*side) {
	for _, c := range contenders {
		sides = append(sides, sideOf(c))
	}
	return sides
}
