// Package config reads and validates Hadoop's capacity-scheduler.xml and the
// scheduler's keys of yarn-site.xml.
//
// Files become Properties, which is what a cluster replicates, and Parse turns
// Properties into a Config. Parse is the one validator: checking a file,
// applying it and starting a cluster all go through it. Start with parse.go
// for the meaning of keys, and with source.go for files.
//
// A Config also answers what follows from settings alone: what each queue is due
// (divide.go), where an app goes (place.go), who may do what (access.go), and
// what an auto-created queue looks like (dynamic.go).
package config

import (
	"time"

	"capstan/scheduler/resource"
)

// Properties are flattened settings under their full Hadoop names.
type Properties map[string]string

// Config is a valid configuration. Nothing changes it after Parse.
type Config struct {
	Root *Queue
	// Queues lists every queue, each parent before its children.
	Queues []*Queue

	// Dominant selects the dominant resource calculator over the memory-only one.
	Dominant bool
	// MinimumAllocation always has memory and vcores, both positive.
	MinimumAllocation resource.Amounts
	// MaximumApps bounds the unfinished apps of the whole cluster.
	MaximumApps int
	// CompletedApps is how many finished apps are remembered.
	CompletedApps int
	// ContinueLooking lets an app trade a reservation for room on another node.
	ContinueLooking bool
	// Labels lists, sorted, every label that the configuration names.
	Labels []string
	// NonExclusive holds the labels whose idle nodes also serve asks without a label.
	NonExclusive map[string]bool

	Async        Async
	PerHeartbeat PerHeartbeat
	Liveness     Liveness
	Locality     Locality
	Preemption   Preemption
	YARN         YARN

	// MaxAttempts is for apps that ask for no number of attempts, and MaxAttemptsLimit caps those that do.
	MaxAttempts, MaxAttemptsLimit int
	// MastersBorrow lets masters, too, borrow the nodes of a non-exclusive label.
	MastersBorrow bool
	// QueueExpiry is how long after its last submission an empty queue that Expires is removed.
	QueueExpiry time.Duration
	// RationInterval is the time between two looks at which Rationed leaves are busy.
	RationInterval time.Duration

	// byName holds each queue under its path and under its last part.
	byName map[string][]*Queue
	// legacy is legacy queue mode, in which siblings state their capacities in one way.
	legacy          bool
	checksACLs      bool
	highestPriority int32
	parallelByUser  map[string]int
	rules           []rule
	// rulesOverride runs the rules even for an app that names its queue.
	rulesOverride bool
	yarnAdmins    acl
	hosts         hostLists
	// labelKeys holds the first key that names each label.
	labelKeys map[string]string
	// addedLabels tells whether each is exclusive.
	addedLabels map[string]bool
	hostLabels  map[string]string
	*inputs
}

// Async configures the schedule threads.
type Async struct {
	Enabled bool
	Threads int
	// Backlog is how many batches may await commit before the threads pause.
	Backlog int
	// MultiNode makes a pass walk over partitions instead of nodes.
	MultiNode bool
}

// PerHeartbeat caps what one heartbeat allocates when the threads are off.
type PerHeartbeat struct {
	// Containers is 1 without multiple assignments, and math.MaxInt without a cap.
	Containers int
	OffSwitch  int
}

// Liveness holds the waits after which silence has consequences.
type Liveness struct {
	Heartbeat time.Duration
	// Skip is the silence beyond which a node gets no new containers.
	Skip time.Duration
	// DeadNodeExpiry is the silence after which a node that gossip no longer sees is lost.
	DeadNodeExpiry time.Duration
	// NodeExpiry is the silence after which any node is lost.
	NodeExpiry time.Duration
	// MasterExpiry is the silence after which a master's app fails.
	MasterExpiry time.Duration
	// ContainerExpiry is how long a granted container may wait to be started.
	ContainerExpiry time.Duration
}

// Locality holds the waits of delay scheduling, counted in offers of a node. Either may be -1.
type Locality struct {
	NodeDelay, RackAdditionalDelay int
	// FullReset makes a rack-local container, too, start the wait afresh.
	FullReset bool
}

// Queue is one queue's settings, with inheritance and defaults resolved.
type Queue struct {
	Path     string
	Name     string
	Parent   *Queue
	Children []*Queue
	// Stopped is this queue's own state, inherited where it sets none.
	Stopped bool

	// AllLabels gives access to every label; otherwise Labels, sorted, lists those that it may use.
	AllLabels bool
	Labels    []string
	// DefaultLabel is for asks that name none.
	DefaultLabel string
	// MaximumAllocation holds only the resources whose maximum is set, here, above or for the cluster.
	MaximumAllocation resource.Amounts

	// Priority ranks the queue among its siblings, if its parent is ByPriority. Larger comes first.
	Priority   int
	ByPriority bool
	// MaxParallelApps bounds the runnable apps at and below the queue. It is math.MaxInt where there is no bound.
	MaxParallelApps int
	// MaximumLifetime and DefaultLifetime are 0 where they are unlimited.
	MaximumLifetime, DefaultLifetime time.Duration
	// NoPreemption and NoIntraQueuePreemption shield the queue, should that kind of preemption be on.
	NoPreemption, NoIntraQueuePreemption bool
	// BinPacking tries the most allocated node first, not the least.
	BinPacking bool

	// Dynamic marks an auto-created queue. One that Expires is removed when idle,
	// and one that is Rationed has its capacity only while it is busy.
	Dynamic, Expires, Rationed bool

	// The rest applies to leaves only.

	Fair            bool
	SizeBasedWeight bool
	// MinimumUserLimit is in percent.
	MinimumUserLimit float32
	// UserLimitFactor is -1 where the cap is lifted.
	UserLimitFactor float32

	// index is the queue's place in Config.Queues.
	index int
	// shares is sorted by label, so the default partition comes first.
	shares []share
	nursery
	// sources are the starts of the keys that configure an auto-created queue, the strongest first.
	sources []string
	busy    bool

	submitters, administrators acl
	// priorityGrants has the highest first.
	priorityGrants  []priorityGrant
	defaultPriority int32
	weights         userWeights
	// maximumApps is unset where it is derived.
	maximumApps int
	// lifetimeKey is the nearest key, from here up, that sets a default lifetime.
	lifetimeKey string
	// intraQueueShield is NoIntraQueuePreemption without the effect of NoPreemption.
	intraQueueShield bool
}

// Leaf reports whether the queue takes apps. A parent that creates its children may have none yet.
func (q *Queue) Leaf() bool { return len(q.Children) == 0 && q.creates == nothing }
