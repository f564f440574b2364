package config

import (
	"slices"
	"strconv"
	"strings"

	"capstan/scheduler/resource"
)

// QueuePrefix begins the keys of capacity-scheduler.xml.
const QueuePrefix = prefix

// LegacyQueueMode reports whether siblings must all state their capacity in the same way.
func (c *Config) LegacyQueueMode() bool { return c.legacy }

// HasShare reports whether the queue has keys for a label. Each has them for the default partition.
func (q *Queue) HasShare(label string) bool { return q.share(label) != nil }

// WrittenCapacity returns one resource's capacity in a partition, as Hadoop prints it: 40.0%, 2.0w or 1024.0.
func (q *Queue) WrittenCapacity(label, name string) string {
	written := quantity{unit: percentage}
	if s := q.share(label); q.Parent == nil {
		written.value = 100
	} else if s != nil && s.capacity.set {
		written = s.capacity.of(name)
	}
	number := strconv.FormatFloat(written.value, 'f', -1, 32)
	if !strings.Contains(number, ".") {
		number += ".0"
	}
	return number + [units]string{percentage: "%", weight: "w"}[written.unit]
}

// Mode says how the queue's capacity is given: percentage, weight, absolute or mixed.
func (q *Queue) Mode() string {
	capacity := &q.share("").capacity
	first := capacity.memory().unit
	switch {
	case !capacity.set:
		first = percentage
	case slices.ContainsFunc(capacity.listed, func(item namedQuantity) bool { return item.unit != first }):
		return "mixed"
	}
	return [units]string{absolute: "absolute", percentage: "percentage", weight: "weight"}[first]
}

// AbsoluteMaximum returns the queue's maximum in a partition if that is given in resources, and otherwise nil.
func (q *Queue) AbsoluteMaximum(label string) resource.Amounts {
	if s := q.share(label); s != nil {
		return s.most
	}
	return nil
}

// Creates reports whether the queue creates children, by auto-create-child-queue or by auto-queue-creation-v2.
func (q *Queue) Creates() (rationed, flexible bool) {
	return q.creates == rationedLeaves, q.creates == flexibleQueues
}

// DefaultPriority is that of an app which asks for none, unless an ACL gives it another.
func (q *Queue) DefaultPriority() int32 { return q.defaultPriority }

// ACLs returns the queue's own, as "users groups".
func (q *Queue) ACLs() (submit, administer string) {
	return q.submitters.String(), q.administrators.String()
}

func (a *acl) String() string {
	if a.everyone {
		return "*"
	}
	return strings.Join(a.users, ",") + " " + strings.Join(a.groups, ",")
}
