package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"capstan/test/bench/plan"
)

// A metric is what a case measures.
type metric struct{ name, better string }

var (
	rate       = metric{"allocations_per_second", "higher"}
	latencyP99 = metric{"p99_ms", "lower"}
	outage     = metric{"failover_ms", "lower"}
	footprint  = metric{"bytes_per_container", "lower"}
)

// A side is Capstan, or a peer in one of its modes. Of the sides that share a name, the best counts.
type side struct {
	name, mode string
	// suite is set if the run has several.
	suite string
	// measure may return several samples for one round.
	measure func() ([]float64, error)
	samples []float64
}

func once(measure func() (float64, error)) func() ([]float64, error) {
	return func() ([]float64, error) {
		sample, err := measure()
		return []float64{sample}, err
	}
}

type line struct {
	Suite         string     `json:"suite"`
	Case          string     `json:"case"`
	Metric        string     `json:"metric"`
	Better        string     `json:"better"`
	Capstan       float64    `json:"capstan"`
	Peer          float64    `json:"peer,omitzero"`
	PeerName      string     `json:"peer_name,omitzero"`
	Ratio         float64    `json:"ratio,omitzero"`
	PeerMode      string     `json:"peer_mode,omitzero"`
	CapstanSpread [2]float64 `json:"capstan_spread"`
	PeerSpread    [2]float64 `json:"peer_spread,omitzero"`
}

// compare times the sides in turn, for some rounds, and prints a line for each of Capstan's sides and each peer.
func (s *session) compare(name string, m metric, rounds int, own []*side, peers ...*side) error {
	if s.alone {
		peers = nil
	}
	for range rounds {
		for _, each := range slices.Concat(own, peers) {
			began := time.Now()
			samples, err := each.measure()
			if errors.Is(err, plan.ErrShares) && slices.Contains(peers, each) {
				// Leaving it out would only favour Capstan.
				progress("%s, %s %s counts despite %v", name, each.name, each.mode, err)
			} else if err != nil {
				return fmt.Errorf("%s, %s %s: %w", name, each.name, each.mode, err)
			}
			each.samples = append(each.samples, samples...)
			progress("%s, %s %s: %s %.1f, in %v", name, each.name, each.mode, m.name, samples, time.Since(began).Round(time.Second))
		}
	}
	if peers = m.bestOfEach(peers); s.alone {
		peers = []*side{nil}
	}
	for _, ours := range own {
		for _, peer := range peers {
			if err := s.print(name+ours.mode, m, ours, peer); err != nil {
				return err
			}
		}
	}
	return nil
}

// ratio is above 1 where ours is the better.
func (m metric) ratio(ours, theirs *side) float64 {
	if m.better == "higher" {
		return ours.median() / theirs.median()
	}
	return theirs.median() / ours.median()
}

func (m metric) bestOfEach(peers []*side) (best []*side) {
	for _, peer := range peers {
		if at := slices.IndexFunc(best, func(other *side) bool { return other.name == peer.name }); at < 0 {
			best = append(best, peer)
		} else if m.ratio(peer, best[at]) > 1 {
			best[at] = peer
		}
	}
	return best
}

// print takes nil for no peer.
func (s *session) print(name string, m metric, ours, peer *side) error {
	l := line{Suite: cmp.Or(ours.suite, s.suite), Case: name, Metric: m.name, Better: m.better, Capstan: ours.median(), CapstanSpread: ours.spread()}
	if peer != nil {
		l.Peer, l.PeerName, l.PeerMode, l.Ratio, l.PeerSpread = peer.median(), peer.name, peer.mode, m.ratio(ours, peer), peer.spread()
	}
	return json.NewEncoder(os.Stdout).Encode(l)
}

// printAlone prints a figure that has no peer, and for which less is better.
func (s *session) printAlone(name, unit string, samples ...float64) error {
	return s.print(name, metric{unit, "lower"}, &side{samples: samples}, nil)
}

func (s *side) median() float64 {
	sorted := slices.Sorted(slices.Values(s.samples))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (s *side) spread() [2]float64 { return [2]float64{slices.Min(s.samples), slices.Max(s.samples)} }

// percentile returns the least sample that a share of all do not exceed.
func percentile[T cmp.Ordered](samples []T, share float64) T {
	return slices.Sorted(slices.Values(samples))[max(int(math.Ceil(share*float64(len(samples))))-1, 0)]
}

func milliseconds(durations ...time.Duration) (ms []float64) {
	for _, d := range durations {
		ms = append(ms, float64(d)/float64(time.Millisecond))
	}
	return ms
}
