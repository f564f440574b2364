package config

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

const maxLifetime = 100 * 365 * day

// AppLimits returns how many unfinished apps a leaf may hold, in all and for
// one user. CapacityIn gives the leaf's present Entitlement.Capacity for a label.
//
// It multiplies in float32 and in Hadoop's order, since the truncation shows the last bit.
func (c *Config) AppLimits(q *Queue, capacityIn func(label string) float32) (apps, perUser int) {
	if q.Rationed {
		return math.MaxInt, math.MaxInt
	}
	if apps = q.maximumApps; apps == unset {
		apps = c.derivedAppLimit(q, capacityIn)
	}
	if q.UserLimitFactor == unset {
		return apps, apps
	}
	return apps, min(apps, truncate(float32(float32(apps)*(q.MinimumUserLimit/100))*q.UserLimitFactor))
}

func (c *Config) derivedAppLimit(q *Queue, capacityIn func(label string) float32) int {
	base := c.MaximumApps
	if flat := c.defaults.flatAppLimit; flat > 0 {
		if base = min(flat, base); !q.shares[0].capacity.isAbsolute() {
			return base
		}
	}
	var largest float32
	for _, s := range q.shares {
		largest = max(largest, capacityIn(s.label))
	}
	if largest == 0 && q.awaitsNodes() {
		return base
	}
	return truncate(float32(base) * largest)
}

// awaitsNodes reports whether the queue has a capacity whose fraction only a partition's size can tell.
func (q *Queue) awaitsNodes() bool {
	return slices.ContainsFunc(q.shares, func(own share) bool {
		sized := false
		for at := q; at.Parent != nil; at = at.Parent {
			s := at.share(own.label)
			if s == nil || s.capacity.memory().value == 0 {
				return false
			}
			sized = sized || s.capacity.memory().unit == absolute
		}
		return sized
	})
}

func truncate(n float32) int { return int(min(float64(n), math.MaxInt32)) }

// UserMaxParallelApps bounds a user's runnable apps in all queues. It is math.MaxInt where there is no bound.
func (c *Config) UserMaxParallelApps(user string) int {
	if limit, set := c.parallelByUser[user]; set {
		return limit
	}
	return c.defaults.parallelPerUser
}

func (p *parser) readUserParallelApps() {
	p.cfg.parallelByUser = map[string]int{}
	for rest, key := range p.keysUnder(keyUser) {
		if user, ok := strings.CutSuffix(rest, "."+parallelApps); ok {
			p.cfg.parallelByUser[user] = p.parallelApps(key, math.MaxInt)
		}
	}
}

func (p *parser) parallelApps(key string, fallback int) int {
	switch limit := p.integer(key, unset, 0, math.MaxInt32); limit {
	case unset:
		return fallback
	case math.MaxInt32:
		return math.MaxInt
	case 0:
		p.warn(key, "is 0, so no app that it covers ever starts; raise it, or remove it for no limit")
		return 0
	default:
		return limit
	}
}

// readLifetimes needs the parent's.
func (p *parser) readLifetimes(q *Queue) {
	seconds := func(key string) (time.Duration, bool) {
		n := p.integer64(key, unset, math.MinInt64, math.MaxInt64)
		return time.Duration(min(max(n, 0), int64(maxLifetime/time.Second))) * time.Second, n >= 0
	}
	parent := cmp.Or(q.Parent, &Queue{})
	key := p.key(q, defaultLifetime)
	maximum, hasMaximum := seconds(p.key(q, maximumLifetime))
	if !hasMaximum {
		maximum = parent.MaximumLifetime
	}
	lifetime, set := seconds(key)
	if q.lifetimeKey = parent.lifetimeKey; set {
		q.lifetimeKey = key
	}
	switch {
	case q.Parent == nil:
		q.MaximumLifetime, q.DefaultLifetime = maximum, lifetime
		return
	case !set && q.lifetimeKey != "":
		if lifetime = min(parent.DefaultLifetime, maximum); !hasMaximum && maximum == 0 && parent.DefaultLifetime > 0 {
			p.warn(q.lifetimeKey, "does not reach queues without a maximum lifetime, as in Hadoop; set %s too", maximumLifetime)
		}
	case maximum > 0 && lifetime > maximum:
		p.refuse(key, "is %s, above the queue's maximum lifetime of %s; lower it, or raise %s", lifetime, maximum, maximumLifetime)
		lifetime = maximum
	}
	q.MaximumLifetime, q.DefaultLifetime = maximum, cmp.Or(lifetime, maximum)
}
