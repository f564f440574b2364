package rest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

// usesPartition reports whether a queue has keys for a label, or has or wants something there.
func usesPartition(queues *view.Survey, q *config.Queue, label string) bool {
	// The root has a share of every partition, keys or none.
	named := q.HasShare(label) && (q.Parent != nil || slices.ContainsFunc(q.Children, func(child *config.Queue) bool { return child.HasShare(label) }))
	return label == "" || named || queues.Tallies.Of(q.Path).In(label).Load != view.Load{}
}

func (t *tree) labelsOf(q *config.Queue) []string {
	return slices.DeleteFunc(slices.Clone(t.Labels), func(label string) bool { return !usesPartition(t.Survey, q, label) })
}

// maximumPercent shows a queue without a maximum as having 100, as Hadoop does.
func maximumPercent(s *view.Standing) float32 { return 100 * min(cmp.Or(s.MaximumCapacity, 1), 1) }

func weights(s *view.Standing, label string) object {
	return object{{"weight", cmp.Or(s.Queue.CapacityWeight(label), -1)}, {"normalizedWeight", s.NormalizedWeight}}
}

func (t *tree) capacityVector(q *config.Queue, label string) object {
	var written []string
	var each []object
	for _, name := range t.Config.YARN.ResourceTypes {
		capacity := q.WrittenCapacity(label, name)
		written, each = append(written, name+"="+capacity), append(each, object{{"resourceName", name}, {"resourceValue", capacity}})
	}
	return object{{"configuredCapacityVector", "[" + strings.Join(written, ",") + "]"}, {"capacityVectorEntries", each}}
}

func (t *tree) capacities(q *config.Queue) object {
	var partitions []object
	for _, label := range t.labelsOf(q) {
		s, masters := t.Standings[label][q], float32(0)
		if q.Leaf() {
			masters = 100 * q.MasterShare(label)
		}
		most, _ := t.Types.Vector(q.AbsoluteMaximum(label))
		partitions = append(partitions, slices.Concat(object{
			{"partitionName", label}, {"queueCapacityVectorInfo", t.capacityVector(q, label)},
			{"capacity", 100 * s.Capacity}, {"usedCapacity", 100 * s.UsedCapacity}, {"maxCapacity", maximumPercent(s)},
			{"absoluteCapacity", 100 * s.AbsoluteCapacity}, {"absoluteUsedCapacity", 100 * min(s.AbsoluteUsed, 1)}, {"absoluteMaxCapacity", 100 * s.AbsoluteMaximum},
			{"maxAMLimitPercentage", masters},
		}, weights(s, label), object{
			{"configuredMinResource", t.size(s.Due.Minimum)}, {"configuredMaxResource", t.size(most)},
			{"effectiveMinResource", t.size(s.Guaranteed)}, {"effectiveMaxResource", t.size(s.Maximum)},
		}))
	}
	return object{{"queueCapacitiesByPartition", partitions}}
}

func (t *tree) usages(q *config.Queue) (all usages) {
	for _, label := range t.labelsOf(q) {
		part := t.Tallies.Of(q.Path).In(label)
		u := usageOf(t.size, part)
		if q.Leaf() {
			u.masters = &masterUsage{t.size(part.Masters), t.size(t.Standings[label][q].MasterLimit), t.size(t.limits[label][scheduler.LeafUser{Queue: q}].MasterLimit)}
		}
		all = append(all, u)
	}
	return all
}

func (t *tree) users(leaf *config.Queue) object {
	var users []object
	tallies, labels := t.Tallies.Of(leaf.Path).Users, t.labelsOf(leaf)
	for _, name := range slices.Sorted(maps.Keys(tallies)) {
		apps, who := tallies[name], scheduler.LeafUser{Queue: leaf, Name: name}
		var held usages
		for _, label := range labels {
			if part := apps.In(label); label == "" || part.Load != (view.Load{}) {
				u := usageOf(t.size, part)
				// A user's own limit is in amLimit.
				u.masters = &masterUsage{t.size(part.Masters), t.size(t.limits[label][who].MasterLimit), t.size(nothing)}
				held = append(held, u)
			}
		}
		users = append(users, object{
			{"username", name}, {"resourcesUsed", t.size(apps.Everywhere().Held())},
			{"numPendingApplications", apps.Running + apps.Waiting - apps.Active}, {"numActiveApplications", apps.Active},
			{"AMResourceUsed", t.size(apps.In("").Masters)}, {"userResourceLimit", t.size(t.limits[""][who].Limit)}, {"resources", held},
			{"userWeight", leaf.Weight(name)}, {"isActive", apps.Askers[name]},
		})
	}
	return object{{"user", users}}
}
