package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"capstan/proto/logpb"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// checkLabel refuses a label that is probably a mistake.
func (s *Scheduler) checkLabel(label string) error {
	if !s.config.KnowsLabel(label) && !s.hasNodes(state.Agents, label) && !s.hasNodes(state.NodeManagers, label) {
		return fmt.Errorf("%w: no node has the label %.64q, and the configuration does not name it; see `capstan node list`", ErrInvalid, label)
	}
	return nil
}

func (s *Scheduler) hasNodes(kind state.Kind, label string) bool {
	at, indexed := s.findPartition(kind, label)
	return indexed && len(s.partitions[at].shapes) > 0
}

// resolveLabel returns the partition that an ask is for.
func (s *Scheduler) resolveLabel(q *config.Queue, label string) (string, error) {
	label = cmp.Or(strings.TrimSpace(label), q.DefaultLabel)
	if err := s.checkLabel(label); err != nil {
		return "", err
	}
	if !q.Accessible(label) {
		return "", fmt.Errorf("%w: queue %s may not use the label %s; choose another queue, or add the label to its accessible-node-labels", ErrRefused, q.Path, label)
	}
	return label, nil
}

// MaximumAllocation is the largest container that a queue may have: what is configured, or else what the largest node holds.
func (s *Scheduler) MaximumAllocation(q *config.Queue, kind state.Kind) resource.Vector {
	largest := s.fleets[kind].largest
	if kind == state.NodeManagers && largest.IsZero() {
		// Clients refuse to submit what is larger, and an application may wait for its nodes.
		for i := range s.state.Types {
			largest[i] = math.MaxInt32
		}
	}
	return s.capToQueue(q, largest)
}

func (s *Scheduler) capToQueue(q *config.Queue, size resource.Vector) resource.Vector {
	if len(q.MaximumAllocation) > 0 {
		for i, name := range s.state.Types {
			if most, set := q.MaximumAllocation[name]; set {
				size[i] = min(size[i], most)
			}
		}
	}
	return size
}

// normalise raises a size to the minimum allocation, and also returns it rounded up to whole steps.
func (s *Scheduler) normalise(q *config.Queue, kind state.Kind, amounts resource.Amounts) (exact, rounded resource.Vector, err error) {
	if err := checkAmounts(amounts); err != nil {
		return exact, rounded, err
	}
	size, unknown := s.state.Types.Vector(amounts)
	if len(unknown) > 0 {
		return exact, rounded, fmt.Errorf("%w: no node has the resource %s; the cluster has %s", ErrInvalid, unknown[0], strings.Join(s.state.Types, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(q.MaximumAllocation)) {
		if most := q.MaximumAllocation[name]; amounts[name] > most {
			return exact, rounded, fmt.Errorf("%w: a container with %d %s is larger than the %d that queue %s allows; ask for less, or raise the maximum allocation",
				ErrInvalid, amounts[name], name, most, q.Path)
		}
	}
	exact = s.capToQueue(q, size.Max(s.calc.Step))
	if kind == state.NodeManagers && !s.calc.Dominant {
		// As in Hadoop, whose users size their NodeManagers on the promise that cores do not count.
		exact[resource.VCores] = 0
	}
	return exact, s.capToQueue(q, s.calc.Up(exact)), nil
}

// containerSize normalises a size, and refuses one that is too large for every
// node that could serve it. While there is no such node at all, it may wait.
func (s *Scheduler) containerSize(q *config.Queue, kind state.Kind, label string, amounts resource.Amounts) (resource.Vector, error) {
	exact, rounded, err := s.normalise(q, kind, amounts)
	if err != nil {
		return exact, err
	}
	var largest resource.Vector
	fitsExactly := false
	for _, p := range s.partitions {
		if !p.serves(kind, label) {
			continue
		}
		largest = largest.Max(p.largest)
		for shape := range p.shapes {
			if rounded.FitsIn(&shape) {
				return rounded, nil
			}
			fitsExactly = fitsExactly || exact.FitsIn(&shape)
		}
	}
	switch {
	case fitsExactly:
		return exact, nil
	case largest.IsZero():
		return rounded, nil
	}
	return exact, fmt.Errorf("%w: a container of %s is larger than any node %s, which have at most %s; ask for less, or add a larger %v",
		ErrInvalid, s.describe(exact), nodesOf(label), s.describe(largest), kind)
}

// setAsk sets the count of an ask, which is new if its number is.
func (s *Scheduler) setAsk(a *app, record *logpb.AskSet) {
	ask := a.Ask(record.GetAsk())
	if ask == nil {
		s.restartMissing(a, record.GetAsk())
	} else if record.GetCount() == 0 {
		s.closeAsk(a, ask)
	}
	record.App, a.reopened = a.Number, true
	s.emit(&logpb.Record{Kind: &logpb.Record_AskSet{AskSet: record}})
	if s.touchApp(a); ask != nil {
		s.dropUnusable(a, ask)
	}
}
