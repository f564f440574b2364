package main

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"capstan/test/bench/peer"
	"capstan/test/bench/plan"
)

// plans returns the cases of the suites engine and replicated.
func (s *session) plans() ([]*plan.Plan, error) {
	plans := []*plan.Plan{plan.Small(), plan.Wide(), plan.Deep(), plan.Full()}
	if !s.hasTrace() {
		return plans, nil
	}
	alibaba, err := plan.Alibaba(s.trace)
	return append(plans, alibaba), err
}

func (s *session) hasTrace() bool {
	_, err := os.Stat(s.trace)
	if errors.Is(err, fs.ErrNotExist) {
		progress("left out Alibaba's trace, since there is no %s; see --trace", s.trace)
		return false
	}
	return true
}

// timed returns a copy of a plan with its times set. A JVM needs far longer to warm up.
func (s *session) timed(p *plan.Plan, jvm bool) *plan.Plan {
	own := *p
	if own.WarmUpSeconds, own.Seconds = 1, either(s, 3.0, 6); jvm {
		own.WarmUpSeconds = either(s, 10.0, 15)
	}
	return &own
}

// rateOf makes a side of a run, whose result must pass the plan's checks.
func rateOf(name, mode string, p *plan.Plan, run func(*plan.Plan) (plan.Result, error)) *side {
	return &side{name: name, mode: mode, measure: once(func() (float64, error) {
		result, err := run(p)
		if err != nil {
			return 0, err
		}
		return result.Rate(), p.Check(result)
	})}
}

var hadoopModes = map[string]peer.Mode{"asynchronous": peer.Async, "heartbeat": peer.Heartbeat}

// againstPeersInMemory compares Capstan's sides of each case with Hadoop and YuniKorn.
func (s *session) againstPeersInMemory(ctx context.Context, own ...func(context.Context, *plan.Plan) []*side) error {
	plans, err := s.plans()
	for _, p := range plans {
		if err != nil || !s.wants(p.Name) {
			continue
		}
		peers := []*side{rateOf("yunikorn", "", s.timed(p, false), func(p *plan.Plan) (plan.Result, error) { return peer.RunYuniKorn(ctx, p) })}
		for name, mode := range hadoopModes {
			peers = append(peers, rateOf("hadoop", name, s.timed(p, true), func(p *plan.Plan) (plan.Result, error) { return peer.RunHadoop(ctx, p, mode) }))
		}
		var ours []*side
		for _, sides := range own {
			ours = append(ours, sides(ctx, s.timed(p, false))...)
		}
		err = s.compare(p.Name, rate, s.rounds, ours, peers...)
	}
	return err
}

func engineSuite(ctx context.Context, s *session) error {
	return s.againstPeersInMemory(ctx, engineSides)
}

func replicatedSuite(ctx context.Context, s *session) error {
	return s.againstPeersInMemory(ctx, s.replicatedSides)
}

// allocationsSuite is both, for which the peers need to run only once.
func allocationsSuite(ctx context.Context, s *session) error {
	return s.againstPeersInMemory(ctx, engineSides, s.replicatedSides)
}

func engineSides(_ context.Context, p *plan.Plan) []*side {
	alone := rateOf("capstan", "", p, runEngine)
	alone.suite = "engine"
	return []*side{alone}
}

func (s *session) replicatedSides(ctx context.Context, p *plan.Plan) []*side {
	with := func(mode string, nodesPerStream int) *side {
		three := rateOf("capstan", mode, p, func(p *plan.Plan) (plan.Result, error) { return s.runReplicated(ctx, p, nodesPerStream) })
		three.suite = "replicated"
		return three
	}
	// Two cores cannot play the thousands of hosts of the others.
	if p.Name == "small" {
		return []*side{with("", sharedStream), with("-own-connections", 1)}
	}
	return []*side{with("", sharedStream)}
}
