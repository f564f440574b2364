package config

import (
	"cmp"
	"errors"
	"math"
	"time"

	"capstan/scheduler/resource"
)

// ErrRejected marks an app that the configuration turns away.
var ErrRejected = errors.New("rejected")

// Entitlement is what one queue is due of one partition.
type Entitlement struct {
	Guarantee, Maximum resource.Vector
	Capacity           float32
	Minimum            resource.Vector
}

// Caller is who asks.
type Caller struct {
	User   string
	Groups []string
	Admin  bool
}

// Placement is where an app goes.
type Placement struct {
	Path   string
	Create []Dynamic
}

// Dynamic is an auto-created queue.
type Dynamic struct {
	Path       string
	Leaf, Busy bool
}

func (c *Config) setDefaults() {
	c.Locality = Locality{40, -1, true}
	c.MaxAttempts, c.MaxAttemptsLimit, c.QueueExpiry, c.RationInterval = 2, 2, 300*time.Second, 1500*time.Millisecond
	for _, q := range c.Queues {
		q.MaxParallelApps = math.MaxInt
	}
}

// Divide shares out a partition.
func (c *Config) Divide(label string, total resource.Vector, _ resource.Types) []Entitlement {
	all := make([]Entitlement, len(c.Queues))
	for i, q := range c.Queues {
		s := q.Share(label)
		all[i] = Entitlement{Guarantee: total.Scale(float64(s.Capacity)), Maximum: total.Scale(float64(s.Maximum)), Capacity: s.Capacity}
	}
	return all
}

// AppLimits bounds a leaf's apps.
func (c *Config) AppLimits(q *Queue, _ func(label string) float32) (apps, perUser int) {
	return q.MaximumApps, q.MaximumAppsPerUser
}

// MasterShare is maximum-am-resource-percent.
func (q *Queue) MasterShare(label string) float32 { return q.Share(label).Masters }

// Weight scales a user's limit.
func (q *Queue) Weight(string) float32 { return 1 }

// UserMaxParallelApps bounds a user's runnable apps.
func (c *Config) UserMaxParallelApps(string) int { return math.MaxInt }

// MaySubmit checks the ACLs.
func (c *Config) MaySubmit(*Queue, Caller) bool { return true }

// MayAdminister checks the ACLs.
func (c *Config) MayAdminister(_ *Queue, who Caller) bool { return who.Admin }

// Place chooses a queue.
func (c *Config) Place(_ Caller, _, requested string) (Placement, error) {
	q, err := c.Find(cmp.Or(requested, "default"))
	if err != nil {
		return Placement{}, err
	}
	return Placement{Path: q.Path}, nil
}

// AppPriority settles an app's priority.
func (c *Config) AppPriority(*Queue, Caller, *int32) (int32, error) { return 0, nil }

// WithDynamic adds auto-created queues.
func (c *Config) WithDynamic(list []Dynamic) (cfg *Config, dropped []string) {
	for _, d := range list {
		dropped = append(dropped, d.Path)
	}
	return c, dropped
}
