package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A queue is what the scheduler's report says of one. Older releases leave out many fields.
type queue struct {
	Type     string  `xml:"type,attr"`
	Name     string  `xml:"queueName"`
	Children []queue `xml:"queues>queue"`
	State    string  `xml:"state"`

	Partitions   []partition `xml:"capacities>queueCapacitiesByPartition"`
	Labels       []string    `xml:"nodeLabels"`
	DefaultLabel string      `xml:"defaultNodeLabelExpression"`
	Largest      amounts     `xml:"maximumAllocation"`
	ACLs         []struct {
		Kind string `xml:"accessType"`
		List string `xml:"accessControlList"`
	} `xml:"queueAcls>queueAcl"`
	Priority     int    `xml:"queuePriority"`
	Ordering     string `xml:"orderingPolicyInfo"`
	ParallelApps string `xml:"maxParallelApps"`

	CreatedBy      string     `xml:"creationMethod"`
	AutoCreated    bool       `xml:"isAutoCreatedLeafQueue"`
	Creates        string     `xml:"autoCreationEligibility"`
	Rations        bool       `xml:"autoCreateChildQueueEnabled"`
	Booked         bool       `xml:"hideReservationQueues"`
	RationTemplate []property `xml:"leafQueueTemplate>property"`
	Template       []property `xml:"autoQueueTemplateProperties>property"`
	LeafTemplate   []property `xml:"autoQueueLeafTemplateProperties>property"`
	ParentTemplate []property `xml:"autoQueueParentTemplateProperties>property"`

	// The rest is for leaves.

	MaximumApps      int     `xml:"maxApplications"`
	MinimumUserLimit float32 `xml:"userLimit"`
	UserLimitFactor  float32 `xml:"userLimitFactor"`
	MasterShare      float32 `xml:"configuredMaxAMResourceLimit"`
	DefaultPriority  int     `xml:"defaultPriority"`
	MaximumLifetime  int64   `xml:"maxApplicationLifetime"`
	DefaultLifetime  int64   `xml:"defaultApplicationLifetime"`
	Shielded         bool    `xml:"preemptionDisabled"`
	ShieldedWithin   bool    `xml:"intraQueuePreemptionDisabled"`
}

func (q *queue) leaf() bool { return q.Type == "capacitySchedulerLeafQueueInfo" }

func (q *queue) dynamic() bool { return q.AutoCreated || strings.HasPrefix(q.CreatedBy, "dynamic") }

// anyLeaf reports whether something holds for a leaf at or below the queue.
func (q *queue) anyLeaf(holds func(*queue) bool) bool {
	return q.leaf() && holds(q) || slices.ContainsFunc(q.Children, func(child queue) bool { return child.anyLeaf(holds) })
}

// A partition is a queue's terms for one label. Its shares are in percent.
type partition struct {
	Label  string `xml:"partitionName"`
	Vector []struct {
		Resource string `xml:"resourceName"`
		Value    string `xml:"resourceValue"`
	} `xml:"queueCapacityVectorInfo>capacityVectorEntries"`
	Capacity     float32 `xml:"capacity"`
	Whole        float32 `xml:"absoluteCapacity"`
	Weight       float32 `xml:"weight"`
	Maximum      float32 `xml:"maxCapacity"`
	WholeMaximum float32 `xml:"absoluteMaxCapacity"`
	MasterShare  float32 `xml:"maxAMLimitPercentage"`
	Least        amounts `xml:"configuredMinResource"`
	Most         amounts `xml:"configuredMaxResource"`
}

// maximum falls back on the shares of the whole, which alone show it on an empty cluster outside legacy mode.
func (p partition) maximum(parent *queue) float32 {
	for _, above := range parent.Partitions {
		if above.Label == p.Label && p.Maximum == 100 && p.WholeMaximum > 0 && p.WholeMaximum < above.WholeMaximum {
			return 100 * p.WholeMaximum / above.WholeMaximum
		}
	}
	return p.Maximum
}

// computed reports whether a percentage has come out as nothing, which it never does in legacy mode.
func (p partition) computed() bool {
	percentage, err := strconv.ParseFloat(p.capacity(), 64)
	return err == nil && percentage > 0 && p.Capacity == 0
}

// capacity writes the guarantee as it was configured: a percentage, a weight, or a list.
func (p partition) capacity() string {
	var values, items []string
	for _, entry := range p.Vector {
		digits := strings.TrimRight(entry.Value, "%w")
		n, _ := strconv.ParseFloat(digits, 64)
		value := number(float32(n)) + entry.Value[len(digits):]
		if digits == entry.Value {
			value = strconv.FormatFloat(n, 'f', -1, 64)
		}
		values, items = append(values, value), append(items, entry.Resource+"="+value)
	}
	switch alike := slices.Compact(values); {
	case len(alike) == 1 && (strings.ContainsAny(alike[0], "%w") || alike[0] == "0"):
		return strings.TrimSuffix(alike[0], "%")
	case len(items) > 0:
		return "[" + strings.Join(items, ",") + "]"
	case p.Least.Memory > 0:
		return "[" + p.Least.String() + "]"
	case p.Weight > 0:
		return number(p.Weight) + "w"
	}
	return number(p.Capacity)
}

type amounts struct {
	Memory int64 `xml:"memory"`
	VCores int64 `xml:"vCores"`
	Named  []struct {
		Name  string `xml:"name"`
		Value int64  `xml:"value"`
	} `xml:"resourceInformations>resourceInformation"`
}

// String leaves out the other resources that are zero or without bound.
func (a amounts) String() string {
	text := fmt.Sprintf("memory-mb=%d,vcores=%d", a.Memory, a.VCores)
	for _, named := range a.Named {
		if named.Name != "memory-mb" && named.Name != "vcores" && named.Value > 0 && named.Value < 1<<40 {
			text += fmt.Sprintf(",%s=%d", named.Name, named.Value)
		}
	}
	return text
}

// number drops the noise that Hadoop's arithmetic adds, as in 30.000002.
func number(n float32) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'g', 6, 32), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
