package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	resourceManager  = "org.apache.hadoop.yarn.server.resourcemanager."
	preemptionPolicy = resourceManager + "monitor.capacity.ProportionalCapacityPreemptionPolicy"
)

// builtInMonitors do what Capstan always does.
var builtInMonitors = []string{
	resourceManager + "scheduler.capacity.QueueManagementDynamicEditPolicy",
	resourceManager + "scheduler.capacity.AutoCreatedQueueDeletionPolicy",
}

// Preemption configures how containers are taken back.
type Preemption struct {
	Enabled, ObserveOnly bool
	// Lazy kills a victim only when its room is about to be used.
	Lazy bool
	// Balance also evens out what queues hold beyond their guarantees, after BalanceWait.
	Balance bool
	// Interval is the time between rounds, and Wait that from a warning to the kill.
	Interval, Wait, BalanceWait time.Duration
	// PerRound is a fraction of the cluster, DeadZone of a queue's guarantee, and Damping of its excess.
	PerRound, DeadZone, Damping float64
	IntraQueue                  IntraQueue
}

// IntraQueue configures preemption among the apps of one leaf.
type IntraQueue struct {
	// Enabled is set only if preemption as a whole is.
	Enabled bool
	// PriorityFirst lets an app's priority override user limits.
	PriorityFirst bool
	// Threshold is the usage from which it acts, and Limit the most that a round takes, as fractions of the guarantee.
	Threshold, Limit float64
}

func (p *parser) readPreemption() {
	const fraction = "a fraction such as 0.2"
	monitors, preempts := p.boolean(keyMonitors, false), p.readMonitorPolicies()
	enabled := monitors && preempts
	c := Preemption{
		Enabled:     enabled,
		ObserveOnly: p.boolean(keyObserveOnly, false),
		Lazy:        p.boolean(keyLazyPreemption, false),
		Balance:     p.boolean(keyBalance, false),
		Interval:    p.duration(keyPreemptionInterval, 3*time.Second),
		Wait:        p.durationFrom(0, keyPreemptionWait, 15*time.Second),
		BalanceWait: p.durationFrom(0, keyBalanceWait, 5*time.Minute),
		PerRound:    float64(p.number(keyPerRound, 0.1, fraction)),
		DeadZone:    p.numberOfBits(64, keyDeadZone, 0.1, fraction),
		Damping:     p.numberOfBits(64, keyDamping, 0.2, fraction),
		IntraQueue: IntraQueue{
			Enabled:       p.boolean(keyIntraQueue, false) && enabled,
			PriorityFirst: p.choice(keyIntraQueueOrder, "userlimit_first", "priority_first") == "priority_first",
			Threshold:     float64(p.number(keyIntraQueueThreshold, 0.5, fraction)),
			Limit:         float64(p.number(keyIntraQueueLimit, 0.2, fraction)),
		},
	}
	p.cfg.Preemption = c

	switch {
	case !monitors:
		p.noteIdle("no effect, and nothing is preempted, until "+keyMonitors+" is true", PreemptionPrefix, keyLazyPreemption)
	case !preempts:
		p.noteIdle("no effect, and nothing is preempted, until "+keyMonitorPolicies+" lists "+preemptionPolicy, PreemptionPrefix, keyLazyPreemption)
	case c.PerRound == 0:
		p.warn(keyPerRound, "is 0, so nothing is preempted; raise it")
	case c.Damping == 0:
		p.warn(keyDamping, "is 0, so no queue gives anything back; raise it")
	case !c.IntraQueue.Enabled:
		p.noteIdle("no effect until "+keyIntraQueue+" is true", keyIntraQueueOrder, keyIntraQueueThreshold, keyIntraQueueLimit)
	}
}

// noteIdle warns of the keys, among those that start with these, that tune something which is off.
func (p *parser) noteIdle(notice string, starts ...string) {
	for _, start := range starts {
		for _, key := range p.keysUnder(start) {
			if p.read[key] && !strings.EqualFold(strings.TrimSpace(p.properties[key]), "false") {
				p.note(notice, key, key)
			}
		}
	}
}

// readMonitorPolicies reports whether they include preemption.
func (p *parser) readMonitorPolicies() bool {
	classes, set := p.list(keyMonitorPolicies)
	for _, class := range classes {
		if class != preemptionPolicy && !slices.Contains(builtInMonitors, class) {
			p.warn(keyMonitorPolicies, "names %s, which Capstan does not run; remove it", shown(class))
		}
	}
	return !set || slices.Contains(classes, preemptionPolicy)
}

// readShields needs the parent's.
func (p *parser) readShields(q *Queue) {
	parent := cmp.Or(q.Parent, &Queue{})
	q.NoPreemption = p.boolean(p.key(q, noPreemption), parent.NoPreemption)
	q.intraQueueShield = p.boolean(p.key(q, noIntraQueuePreemption), parent.intraQueueShield)
	q.NoIntraQueuePreemption = q.intraQueueShield || q.NoPreemption
}
