package scheduler

import (
	"fmt"
	"slices"

	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// outlook says how an ask in a full cluster will get its room.
func (s *Scheduler) outlook(c *claim, ask *state.Ask) string {
	leaf := c.holder.leaf
	allocated := leaf.used.Sub(leaf.reserved)
	standing := fmt.Sprintf("queue %s has %s of its guaranteed %s", leaf.queue.Path, s.counted(allocated), s.counted(leaf.guarantee))
	for _, number := range ask.Reservations {
		n := s.nodes.Get(number)
		if slices.ContainsFunc(n.Reservations, func(r state.Reservation) bool { return r.Hold }) {
			return fmt.Sprintf("preemption holds room for it on node %s, and it starts when the victims there have exited", n.Spec.GetName())
		}
	}
	if len(ask.Reservations) > 0 {
		standing = fmt.Sprintf("node %s is reserved for it, and %s", s.nodes.Get(ask.Reservations[0]).Spec.GetName(), standing)
	}
	switch {
	case leaf.capacity >= 1 || allocated == leaf.partition.shares[0].used.Sub(leaf.partition.shares[0].reserved):
		return standing + "; wait for containers to end, or add nodes"
	case s.calc.Compare(&leaf.partition.total, &allocated, &leaf.guarantee) >= 0:
		return standing + "; wait for containers to end, add nodes, or raise " + leaf.key("capacity")
	case !s.config.Preemption.Enabled:
		return standing + "; wait for containers to end, or set yarn.resourcemanager.scheduler.monitor.enable to take it back by preemption"
	}
	if obstacle := s.preemptionObstacle(leaf); obstacle != "" {
		return standing + ", but " + obstacle
	}
	return fmt.Sprintf("%s, so preemption takes back what it can from queues above theirs, after a warning of %v", standing, s.config.Preemption.Wait)
}

// preemptionObstacle names the setting that keeps preemption from taking anything for a leaf, or is empty.
func (s *Scheduler) preemptionObstacle(taker *share) string {
	settings, byAllResources := s.config.Preemption, resource.Calculator{Dominant: true}
	if settings.ObserveOnly {
		return "preemption only observes; unset " + config.PreemptionPrefix + "observe_only"
	}
	obstacle := fmt.Sprintf("no other queue is more than %.4g%% above its guarantee without a parent that covers it; wait for containers to end, or lower %smax_ignored_over_capacity",
		100*settings.DeadZone, config.PreemptionPrefix)
	budget := s.roundBudget(taker.partition.fleet)
	for _, leaf := range taker.partition.shares {
		switch {
		case leaf == taker || !leaf.queue.Leaf() || !s.owesTo(&s.calc, leaf, taker) && !s.owesTo(&byAllResources, leaf, taker):
		case leaf.queue.NoPreemption:
			obstacle = fmt.Sprintf("queue %s, which is above its own, cannot be preempted; set %s%[1]s.disable_preemption to false", leaf.queue.Path, keyPrefix)
		case s.runsAnyWithin(leaf, budget):
			return ""
		default:
			obstacle = fmt.Sprintf("the containers of queue %s are each larger than the %s that a round of preemption may take; raise %stotal_preemption_per_round",
				leaf.queue.Path, s.counted(budget), config.PreemptionPrefix)
		}
	}
	return obstacle
}

func (s *Scheduler) owesTo(calc *resource.Calculator, leaf, taker *share) bool {
	for sh := leaf; !taker.within(sh); sh = sh.parent {
		if calc.Compare(&sh.partition.total, new(sh.used.Sub(sh.reserved)), &sh.guarantee) <= 0 {
			return false
		}
	}
	return s.beyondDeadZone(calc, leaf)
}

func (s *Scheduler) runsAnyWithin(leaf *share, size resource.Vector) bool {
	for a := range leaf.queue.members {
		for c := range s.state.NewestOf(a.App) {
			if s.nodes.Get(c.Node).partition == leaf.partition && s.calc.Fits(&a.Ask(c.Ask).Size, &size) {
				return true
			}
		}
	}
	return false
}
