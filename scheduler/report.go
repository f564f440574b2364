package scheduler

import (
	"slices"

	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// QueueReport is one queue's standing in one partition. A parent's counts are its leaves' sums.
type QueueReport struct {
	Queue *config.Queue
	// State is RUNNING, STOPPED, or DRAINING for a stopped queue that still has apps.
	State               string
	Guaranteed, Maximum resource.Vector
	// Due is what the configuration gives it: of the NodeManagers, if the partition has any.
	Due config.Entitlement
	// Used includes Reserved.
	Used, Reserved           resource.Vector
	MasterLimit, MastersUsed resource.Vector
	ActiveApps, PendingApps  int
	PendingContainers        int64
}

// Queues reports on every queue under a label, each parent before its children. Where there are both kinds of node, it adds them up.
func (s *Scheduler) Queues(label string) ([]QueueReport, error) {
	if err := s.checkLabel(label); err != nil {
		return nil, err
	}
	kind := s.mainKind(label)
	reports := s.queuesIn(s.peekPartition(kind, label))
	if other := s.peekPartition(state.Kinds-1-kind, label); len(other.shapes)+len(other.shares) > 0 {
		for i, more := range s.queuesIn(other) {
			r := &reports[i]
			r.Guaranteed, r.Maximum, r.Used, r.Reserved = r.Guaranteed.Add(more.Guaranteed), r.Maximum.Add(more.Maximum), r.Used.Add(more.Used), r.Reserved.Add(more.Reserved)
			r.MasterLimit, r.MastersUsed = r.MasterLimit.Add(more.MasterLimit), r.MastersUsed.Add(more.MastersUsed)
			r.PendingContainers += more.PendingContainers
		}
	}
	return reports, nil
}

// Partitions lists their labels, sorted: the default partition's, those that the configuration names, and those that only nodes have.
func (s *Scheduler) Partitions() []string {
	labels := append([]string{""}, s.config.Labels...)
	for _, p := range s.partitions {
		if len(p.shapes) > 0 {
			labels = append(labels, p.label)
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// mainKind is the kind of node for which a figure is given that cannot be added up.
func (s *Scheduler) mainKind(label string) state.Kind {
	if s.hasNodes(state.NodeManagers, label) {
		return state.NodeManagers
	}
	return state.Agents
}

// peekShares returns each queue's share of a partition, with stand-ins for those that the index lacks. It only reads.
func (s *Scheduler) peekShares(p *partition) ([]*share, []config.Entitlement) {
	shares, entitlements := make([]*share, len(s.config.Queues)), s.divide(s.config, p)
	for i, settings := range s.config.Queues {
		q := s.queues[settings.Path]
		if shares[i] = q.shareIn(p); shares[i] == nil {
			var parent *share
			if q.parent != nil {
				parent = shares[q.parent.position]
			}
			shares[i] = s.newShare(q, p, parent, entitlements[i])
		}
	}
	return shares, entitlements
}

func (s *Scheduler) queuesIn(p *partition) []QueueReport {
	shares, entitlements := s.peekShares(p)
	reports := make([]QueueReport, len(shares))
	for i, sh := range shares {
		q := sh.queue
		reports[i] = QueueReport{
			Queue: q.Queue, State: q.state(), Due: entitlements[i], Guaranteed: sh.guarantee, Maximum: entitlements[i].Maximum,
			Used: sh.used, Reserved: sh.reserved, PendingContainers: sh.pending,
		}
		if q.Leaf() {
			reports[i].MasterLimit = s.masterLimit(sh)
			for above := q; above != nil; above = above.parent {
				report := &reports[above.position]
				report.ActiveApps, report.PendingApps = report.ActiveApps+q.activeApps, report.PendingApps+q.allApps()-q.activeApps
				report.MastersUsed = report.MastersUsed.Add(sh.mastersUsed)
			}
		}
	}
	return reports
}

func (q *queue) state() string {
	switch {
	case !q.Stopped:
		return "RUNNING"
	case q.allApps() > 0:
		return "DRAINING"
	default:
		return "STOPPED"
	}
}

// AppLimits returns how many unfinished apps a leaf may have, and one user in it.
func (s *Scheduler) AppLimits(leaf *config.Queue) (apps, perUser int) {
	s.Settle()
	return s.appLimits(destination{Queue: leaf, config: s.config}, s.mainKind(""))
}

// Shares returns what an app holds, as parts of its queue's guarantee and of all the nodes of its kind. It only reads.
func (s *Scheduler) Shares(held *state.App) (ofQueue, ofCluster float64) {
	a, allocated := s.apps.Get(held.Number), held.Allocated()
	if a == nil {
		return 0, 0
	}
	if c := a.claimIn(a.Spec.GetMasterLabel()); c != nil {
		leaf := c.holder.leaf
		if whole := s.calc.Share(&leaf.partition.total, &leaf.guarantee); whole > 0 {
			ofQueue = s.calc.Share(&leaf.partition.total, &allocated) / whole
		}
	}
	return ofQueue, s.calc.Share(&s.fleets[a.user.kind].total, &allocated)
}
