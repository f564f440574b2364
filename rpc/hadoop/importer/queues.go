package importer

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"capstan/scheduler/config"
)

// defaultMaximumApps is the cluster's, from which a leaf derives its own.
const defaultMaximumApps = 10_000

// A rebuilder writes the settings that give a report, leaving out those that are defaults or inherited.
type rebuilder struct {
	settings config.Properties
	// While a kind of preemption is off, the report calls every leaf shielded from it.
	preempts, preemptsWithin bool
}

func newRebuilder(settings config.Properties, root *queue, site config.Properties) rebuilder {
	on := func(key string) bool { return strings.EqualFold(site[key], "true") }
	return rebuilder{
		settings:       settings,
		preempts:       on("yarn.resourcemanager.scheduler.monitor.enable") || root.anyLeaf(func(q *queue) bool { return !q.Shielded }),
		preemptsWithin: on(config.PreemptionPrefix+"intra-queue-preemption.enabled") || root.anyLeaf(func(q *queue) bool { return !q.ShieldedWithin }),
	}
}

// A setter sets one of a queue's keys, unless the value is among the usual ones.
type setter func(key string, value any, usual ...any)

func (r rebuilder) add(q, parent *queue, path string) {
	set := func(key string, value any, usual ...any) {
		if !slices.Contains(usual, value) {
			r.settings[prefix+path+"."+key] = fmt.Sprint(value)
		}
	}
	var names []string
	for i := range q.Children {
		if child := &q.Children[i]; !child.dynamic() && !q.Booked {
			// Some releases give the whole path for a name.
			name := child.Name[strings.LastIndex(child.Name, ".")+1:]
			names = append(names, name)
			r.add(child, q, path+"."+name)
		}
	}
	slices.Sort(names)
	set("queues", strings.Join(names, ","), "")
	set("max-parallel-apps", q.ParallelApps, "", fmt.Sprint(math.MaxInt32))
	set("ordering-policy", q.ordering(), "", "fifo", "utilization")
	q.setACLs(set, parent == nil)
	q.setCreation(set)
	for _, p := range q.Partitions {
		p.set(set, q, parent)
	}
	if parent != nil {
		q.setInherited(set, parent)
	}
	if q.leaf() {
		r.setLeaf(set, q)
	}
}

func (q *queue) ordering() string {
	if strings.HasPrefix(q.Ordering, "FairOrderingPolicy") {
		return "fair"
	}
	return strings.TrimSuffix(q.Ordering, "FifoOrderingPolicy")
}

func (q *queue) setACLs(set setter, root bool) {
	for _, acl := range q.ACLs {
		key := map[string]string{"SUBMIT_APP": "acl_submit_applications", "ADMINISTER_QUEUE": "acl_administer_queue"}[acl.Kind]
		if key != "" && root {
			set(key, acl.List, "*")
		} else if key != "" {
			set(key, acl.List, " ", "")
		}
	}
}

func (q *queue) setCreation(set setter) {
	setAll := func(start string, template []property) {
		for _, p := range template {
			set(start+p.Name, p.Value)
		}
	}
	if q.Rations || q.Creates == "legacy" {
		set("auto-create-child-queue.enabled", true)
		setAll("", q.RationTemplate)
	} else if q.Creates == "flexible" {
		set("auto-queue-creation-v2.enabled", true)
		setAll("auto-queue-creation-v2.template.", q.Template)
		setAll("auto-queue-creation-v2.leaf-template.", q.LeafTemplate)
		setAll("auto-queue-creation-v2.parent-template.", q.ParentTemplate)
	}
}

func (p partition) set(set setter, q, parent *queue) {
	start, capacity, root := "", p.capacity(), parent == nil
	if p.Label != "" {
		start = "accessible-node-labels." + p.Label + "."
	}
	// A queue has an entry for every label that it has ever been asked about.
	if p.Label == "" && root || p.Label != "" && capacity == "0" && p.Maximum == 0 {
		return
	}
	set(start+"capacity", capacity)
	switch {
	case root:
	case p.Most.Memory > 0:
		set(start+"maximum-capacity", "["+p.Most.String()+"]")
	case p.Least.Memory == 0 && (p.Maximum > 0 || capacity == "0"):
		set(start+"maximum-capacity", number(p.maximum(parent)), "100")
	}
	if q.leaf() && p.Label != "" && p.MasterShare > 0 {
		set(start+"maximum-am-resource-percent", number(p.MasterShare/100), number(q.MasterShare))
	}
}

func (q *queue) setInherited(set setter, parent *queue) {
	if q.State == "STOPPED" || q.State == "DRAINING" {
		set("state", "STOPPED")
	}
	set("priority", q.Priority, 0)
	if q.Largest.Memory > 0 && parent.Largest.Memory > 0 {
		set("maximum-allocation", q.Largest.String(), parent.Largest.String())
	}
	labels, inherited := q.labels(), parent.labels()
	if parent.Type == "capacityScheduler" {
		inherited = "*"
	}
	set("accessible-node-labels", labels, inherited)
	if q.DefaultLabel != "" && q.DefaultLabel != "<DEFAULT_PARTITION>" {
		set("default-node-label-expression", q.DefaultLabel)
	} else if parent.DefaultLabel != "" {
		set("default-node-label-expression", " ")
	}
}

// labels writes none as a space, since an empty value would inherit.
func (q *queue) labels() string {
	if len(q.Labels) == 0 {
		return " "
	}
	return strings.Join(slices.Sorted(slices.Values(q.Labels)), ",")
}

func (r rebuilder) setLeaf(set setter, q *queue) {
	set("minimum-user-limit-percent", number(q.MinimumUserLimit), "100")
	set("user-limit-factor", number(q.UserLimitFactor), "1")
	set("maximum-am-resource-percent", number(q.MasterShare), "0.1", "0")
	set("default-application-priority", q.DefaultPriority, 0)
	set("maximum-application-lifetime", max(q.MaximumLifetime, 0), int64(0))
	set("default-application-lifetime", max(q.DefaultLifetime, 0), int64(0), q.MaximumLifetime)
	set("ordering-policy.fair.enable-size-based-weight", strings.Contains(q.Ordering, "sizeBasedWeight"), false)
	set("disable_preemption", r.preempts && q.Shielded, false)
	set("intra-queue-preemption.disable_preemption", r.preemptsWithin && q.ShieldedWithin && !q.Shielded, false)
	var largest float32
	for _, p := range q.Partitions {
		largest = max(largest, p.Whole)
	}
	// Without a share to derive it from, the report gives 0 or the cluster's.
	if derived := int(defaultMaximumApps * largest / 100); largest > 0 {
		set("maximum-applications", q.MaximumApps, 0, derived-1, derived, derived+1)
	}
}
