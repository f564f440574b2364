package rest

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// tree holds all that the scheduler's reply is made from, so that it can be put together outside the lock.
type tree struct {
	*view.Survey
	// properties is the live configuration's, and keys has theirs sorted.
	properties config.Properties
	keys       []string
	// limits is keyed by label.
	limits map[string]map[scheduler.LeafUser]scheduler.UserLimits
	// largest is the largest container in a queue that sets no maximum of its own.
	largest resource.Vector
}

func (c call) queueTree(ctx context.Context) (reply, error) {
	t := &tree{limits: map[string]map[scheduler.LeafUser]scheduler.UserLimits{}}
	err := c.read(ctx, func(v view.View) (err error) {
		if t.Survey, err = v.Survey(); err != nil {
			return err
		}
		t.properties, t.largest = v.State().Properties(), v.MaximumAllocation(t.Config.Root, state.NodeManagers)
		for _, label := range t.Labels {
			t.limits[label] = v.UserLimits(label)
		}
		return nil
	})
	if err != nil {
		return reply{}, err
	}
	t.keys = slices.Sorted(maps.Keys(t.properties))
	return wrapped("scheduler", object{{"schedulerInfo", t.root()}}), nil
}

func (t *tree) size(amounts resource.Vector) size { return size{t.Resource(amounts)} }

func (t *tree) root() object {
	q := t.Config.Root
	own := t.Standings[""][q]
	return slices.Concat(object{
		{"type", subtype("capacityScheduler")}, {"capacity", 100 * own.Capacity}, {"usedCapacity", 100 * own.UsedCapacity}, {"maxCapacity", maximumPercent(own)},
	}, weights(own, ""), object{
		{"queueCapacityVectorInfo", t.capacityVector(q, "")}, {"queueName", q.Name}, {"queuePath", q.Path}, {"maxParallelApps", min(q.MaxParallelApps, math.MaxInt32)},
		{"isAbsoluteResource", q.Mode() == "absolute"}, {"queues", t.children(q)}, {"capacities", t.capacities(q)},
	}, t.rules(q))
}

// children has the leaves first, as in Hadoop.
func (t *tree) children(parent *config.Queue) any {
	var leaves, parents []object
	for _, q := range parent.Children {
		if q.Leaf() {
			leaves = append(leaves, slices.Concat(object{{"type", subtype("capacitySchedulerLeafQueueInfo")}}, t.queue(q), t.leaf(q)))
		} else {
			parents = append(parents, t.queue(q))
		}
	}
	return when(!parent.Leaf(), object{{"queue", append(leaves, parents...)}})
}

func (t *tree) queue(q *config.Queue) object {
	own, apps := t.Standings[""][q], t.Tallies.Of(q.Path)
	load := apps.In("").Load
	rationed, _ := q.Creates()
	return slices.Concat(object{
		{"queuePath", q.Path}, {"capacity", 100 * own.Capacity}, {"usedCapacity", 100 * own.UsedCapacity}, {"maxCapacity", maximumPercent(own)},
		{"absoluteCapacity", 100 * own.AbsoluteCapacity}, {"absoluteMaxCapacity", 100 * own.AbsoluteMaximum}, {"absoluteUsedCapacity", 100 * min(own.AbsoluteUsed, 1)},
	}, weights(own, ""), object{
		{"numApplications", apps.Running + apps.Waiting}, {"maxParallelApps", min(q.MaxParallelApps, math.MaxInt32)}, {"queueName", q.Name},
		{"isAbsoluteResource", q.Mode() == "absolute"}, {"state", own.State}, {"queues", t.children(q)},
		{"resourcesUsed", t.size(load.Held())}, {"hideReservationQueues", false}, {"nodeLabels", view.AccessibleLabels(q)},
		{"allocatedContainers", load.Containers}, {"reservedContainers", load.Reservations}, {"pendingContainers", load.Wanted},
		{"capacities", t.capacities(q)}, {"resources", t.usages(q)},
		{"minEffectiveCapacity", t.size(own.Guaranteed)}, {"maxEffectiveCapacity", t.size(own.Maximum)},
		{"autoCreateChildQueueEnabled", rationed}, {"leafQueueTemplate", t.template(q, "", "leaf-queue-template.")},
	}, t.rules(q))
}

func (t *tree) leaf(q *config.Queue) object {
	own, apps := t.Standings[""][q], t.Tallies.Of(q.Path)
	everywhere := apps.Everywhere()
	fromOthers, within := t.Shields(q)
	most, mostPerUser := t.Config.AppLimits(q, func(label string) float32 {
		if s := t.Standings[label][q]; s != nil {
			return s.Due.Capacity
		}
		return 0
	})
	return object{
		{"numActiveApplications", own.ActiveApps}, {"numPendingApplications", own.PendingApps}, {"numContainers", everywhere.Containers + everywhere.Reservations},
		{"maxApplications", most}, {"maxApplicationsPerUser", mostPerUser}, {"userLimit", q.MinimumUserLimit}, {"users", t.users(q)},
		{"userLimitFactor", q.UserLimitFactor}, {"configuredMaxAMResourceLimit", q.MasterShare("")},
		{"AMResourceLimit", t.size(own.MasterLimit)}, {"usedAMResource", t.size(apps.In("").Masters)},
		{"userAMResourceLimit", t.size(t.limits[""][scheduler.LeafUser{Queue: q}].MasterLimit)},
		{"preemptionDisabled", fromOthers}, {"intraQueuePreemptionDisabled", within}, {"defaultPriority", q.DefaultPriority()}, {"isAutoCreatedLeafQueue", q.Rationed},
		{"maxApplicationLifetime", lifetimeSeconds(q.MaximumLifetime)}, {"defaultApplicationLifetime", lifetimeSeconds(q.DefaultLifetime)},
	}
}

func lifetimeSeconds(limit time.Duration) int64 {
	if limit == 0 {
		return -1
	}
	return int64(limit / time.Second)
}

// rules has the settings that the root's description and the others' share.
func (t *tree) rules(q *config.Queue) object {
	submit, administer := q.ACLs()
	priorities, set := t.properties[keyOf(q.Path, "acl_application_max_priority")]
	if !set {
		priorities = "*"
	}
	acl := func(kind, who string) object { return object{{"accessType", kind}, {"accessControlList", who}} }
	rationed, flexible := q.Creates()
	const v2 = "auto-queue-creation-v2."
	return object{
		{"maximumAllocation", t.maximumAllocation(q)},
		{"queueAcls", object{{"queueAcl", []object{acl("ADMINISTER_QUEUE", administer), acl("APPLICATION_MAX_PRIORITY", priorities), acl("SUBMIT_APP", submit)}}}},
		{"queuePriority", q.Priority},
		{"orderingPolicyInfo", choose(q.Leaf(), choose(q.Fair, "fair", "fifo"), choose(q.ByPriority, "priority-utilization", "utilization"))},
		{"mode", q.Mode()}, {"queueType", choose(q.Leaf(), "leaf", "parent")},
		{"creationMethod", choose(q.Rationed, "dynamicLegacy", choose(q.Dynamic, "dynamicFlexible", "static"))},
		{"autoCreationEligibility", choose(rationed, "legacy", choose(flexible, "flexible", "off"))}, {"defaultNodeLabelExpression", unlessEmpty(q.DefaultLabel)},
		{"autoQueueTemplateProperties", t.template(q, v2+"template.", "")}, {"autoQueueParentTemplateProperties", t.template(q, v2+"parent-template.", "")},
		{"autoQueueLeafTemplateProperties", t.template(q, v2+"leaf-template.", "")},
	}
}

// maximumAllocation is what the settings allow, whether or not a node is that large.
func (t *tree) maximumAllocation(q *config.Queue) size {
	allowed := t.Types.Amounts(t.largest)
	maps.Copy(allowed, q.MaximumAllocation)
	most, _ := t.Types.Vector(allowed)
	return t.size(most)
}

func choose(condition bool, ifSo, ifNot string) string {
	if condition {
		return ifSo
	}
	return ifNot
}

// template lists a queue's settings whose names start with hidden and then shown, without the first of those.
func (t *tree) template(q *config.Queue, hidden, shown string) object {
	var settings []object
	start := keyOf(q.Path, hidden)
	for at, _ := slices.BinarySearch(t.keys, start+shown); at < len(t.keys) && strings.HasPrefix(t.keys[at], start+shown); at++ {
		settings = append(settings, property(t.keys[at][len(start):], t.properties[t.keys[at]]))
	}
	return object{{"property", settings}}
}
