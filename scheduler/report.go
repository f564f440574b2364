package scheduler

import (
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
)

// QueueReport is one queue's standing in one partition. A parent's counts are its leaves' sums.
type QueueReport struct {
	Queue *config.Queue
	// State is RUNNING, STOPPED, or DRAINING for a stopped queue that still has apps.
	State               string
	Guaranteed, Maximum resource.Vector
	// Used includes Reserved.
	Used, Reserved           resource.Vector
	MasterLimit, MastersUsed resource.Vector
	ActiveApps, PendingApps  int
	PendingContainers        int64
}

// Queues reports on every queue in a partition, each parent before its children.
func (s *Scheduler) Queues(label string) ([]QueueReport, error) {
	if err := s.checkLabel(label); err != nil {
		return nil, err
	}
	p := &partition{label: label}
	if at, known := s.findPartition(label); known {
		p = s.partitions[at]
	}
	shares := make([]*share, len(s.config.Queues))
	entitlements := s.divide(s.config, label)
	reports := make([]QueueReport, len(shares))
	for i, settings := range s.config.Queues {
		q := s.queues[settings.Path]
		if shares[i] = q.shareIn(p); shares[i] == nil {
			var parent *share
			if q.parent != nil {
				parent = shares[q.parent.position]
			}
			shares[i] = s.newShare(q, p, parent, entitlements[i])
		}
		sh := shares[i]
		reports[i] = QueueReport{
			Queue: settings, State: q.state(), Guaranteed: sh.guarantee, Maximum: entitlements[i].Maximum, Used: sh.used, Reserved: sh.reserved, PendingContainers: sh.pending,
		}
		if q.Leaf() {
			reports[i].MasterLimit = s.masterLimit(sh)
			for above := q; above != nil; above = above.parent {
				report := &reports[above.position]
				report.ActiveApps, report.PendingApps = report.ActiveApps+q.activeApps, report.PendingApps+q.apps-q.activeApps
				report.MastersUsed = report.MastersUsed.Add(sh.mastersUsed)
			}
		}
	}
	return reports, nil
}

func (q *queue) state() string {
	switch {
	case !q.Stopped:
		return "RUNNING"
	case q.apps > 0:
		return "DRAINING"
	default:
		return "STOPPED"
	}
}

// AppLimits returns how many unfinished apps a leaf may have, and one user in it.
func (s *Scheduler) AppLimits(leaf *config.Queue) (apps, perUser int) {
	s.Settle()
	return s.appLimits(destination{Queue: leaf, config: s.config})
}
