package metrics

import (
	"cmp"
	"slices"
	"strings"

	"capstan/scheduler"
	"capstan/scheduler/resource"
)

// These bound the series of queues. A share is one queue in one partition.
const (
	MaxPartitions = 16
	MaxShares     = 1000
)

var (
	guaranteed = Gauge("capstan_queue_guaranteed", "What a queue is guaranteed.", "queue", "partition", "resource")
	maximum    = Gauge("capstan_queue_maximum", "The most that a queue may hold.", "queue", "partition", "resource")
	used       = Gauge("capstan_queue_used", "What a queue holds or has reserved, with those below it.", "queue", "partition", "resource")
	pending    = Gauge("capstan_queue_pending_containers", "Containers that a queue waits for.", "queue", "partition")
	apps       = Gauge("capstan_queue_apps", "Unfinished apps at and below a queue: active, or pending under a limit.", "queue", "state")
	omitted    = Gauge("capstan_queue_series_omitted", "Partitions, and configured queues in a partition, that are past the limits and have no series.")
)

type queueShare struct {
	scheduler.QueueReport
	partition string
	depth     int
}

// addQueues keeps the queues that are nearest to the root, whose figures include those below them.
func (c *count) addQueues(peek Peek) bool {
	var partitions, configured []string
	if !peek(func(s *scheduler.Scheduler) { partitions, configured = s.Partitions(), s.Config().Labels }) {
		return false
	}
	// A node can declare any label, and must not push out those that an admin has named.
	isStray := func(label string) float64 { return Flag(label != "" && !slices.Contains(configured, label)) }
	slices.SortStableFunc(partitions, func(a, b string) int { return cmp.Compare(isStray(a), isStray(b)) })
	c.omitted = max(len(partitions)-MaxPartitions, 0)
	for _, partition := range partitions[:len(partitions)-c.omitted] {
		var reports []scheduler.QueueReport
		if !peek(func(s *scheduler.Scheduler) {
			// A partition that has just gone has no queues.
			reports, _ = s.Queues(partition)
			c.types, c.configVersion = slices.Clone(s.State().Types), s.State().LiveConfig().GetVersion()
		}) {
			return false
		}
		for _, q := range reports {
			// An auto-created queue may have the name of its user.
			if !q.Queue.Dynamic && (partition == "" || q.Queue.Parent == nil || !q.Guaranteed.IsZero() || !q.Used.IsZero() || q.PendingContainers > 0) {
				c.queues = append(c.queues, queueShare{q, partition, strings.Count(q.Queue.Path, ".")})
			}
		}
		if over := len(c.queues) - MaxShares; over > 0 {
			slices.SortStableFunc(c.queues, func(a, b queueShare) int { return a.depth - b.depth })
			c.queues, c.omitted = c.queues[:MaxShares], c.omitted+over
		}
	}
	return true
}

func (c *count) emitQueues(to Sink) {
	omitted(to, float64(c.omitted))
	for i := range c.queues {
		q := &c.queues[i]
		for position, name := range c.types {
			if position > resource.VCores && q.Maximum[position] == 0 && q.Used[position] == 0 {
				continue
			}
			scale := 1.0
			if position == resource.Memory {
				name, scale = "memory_bytes", 1<<20
			}
			guaranteed(to, scale*float64(q.Guaranteed[position]), q.Queue.Path, q.partition, name)
			maximum(to, scale*float64(q.Maximum[position]), q.Queue.Path, q.partition, name)
			used(to, scale*float64(q.Used[position]), q.Queue.Path, q.partition, name)
		}
		pending(to, float64(q.PendingContainers), q.Queue.Path, q.partition)
		if q.partition == "" {
			apps(to, float64(q.ActiveApps), q.Queue.Path, "active")
			apps(to, float64(q.PendingApps), q.Queue.Path, "pending")
		}
	}
}
