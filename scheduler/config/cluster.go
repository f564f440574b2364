package config

import (
	"math"
	"strings"
	"time"
)

// defaults are the cluster-wide values of the settings that a queue or user may override.
type defaults struct {
	minimumUserLimit, userLimitFactor, masters float32
	// flatAppLimit replaces the derived app limits, if it is positive.
	flatAppLimit                  int
	parallelApps, parallelPerUser int
	maxLevels                     int
	binPacking                    bool
}

// readCluster reads all that belongs to no queue, but for placement rules.
func (p *parser) readCluster() {
	p.cfg.legacy = p.boolean(keyLegacyMode, true)
	p.cfg.ContinueLooking = p.boolean(keyContinueLooking, true)
	p.cfg.MastersBorrow = p.boolean(keyMastersBorrow, false)
	p.cfg.Locality = Locality{
		NodeDelay:           p.integer(keyNodeDelay, 40, unset, math.MaxInt32),
		RackAdditionalDelay: p.integer(keyRackDelay, unset, unset, math.MaxInt32),
		FullReset:           p.boolean(keyFullReset, true),
	}
	p.cfg.QueueExpiry = time.Duration(p.integer(keyQueueExpiry, 300, 0, math.MaxInt32)) * time.Second
	p.cfg.RationInterval = p.duration(keyRationInterval, 1500*time.Millisecond)
	p.readApps()
	p.readCalculator()
	p.readThreads()
	p.readLiveness()
	p.readPreemption()
	p.readClusterAllocation()
	p.readYARN()
	p.readDefaults()
	p.readNodeSortings()
	p.readUserParallelApps()
}

func (p *parser) readDefaults() {
	p.defaults = defaults{
		minimumUserLimit: p.minimumUserLimit(prefix+minimumUserLimit, 100),
		userLimitFactor:  p.userLimitFactor(prefix+userLimitFactor, 1),
		masters:          p.masters(prefix+masterShare, 0.1),
		flatAppLimit:     p.integer(keyFlatAppLimit, unset, unset, math.MaxInt32),
		parallelApps:     p.parallelApps(prefix+parallelApps, math.MaxInt),
		parallelPerUser:  p.parallelApps(keyUser+parallelApps, math.MaxInt),
		maxLevels:        p.integer(prefix+flexibleMaxDepth, 2, 0, math.MaxInt32),
	}
}

func (p *parser) readApps() {
	p.cfg.MaximumApps = p.integer(prefix+maximumApps, 10_000, 0, math.MaxInt32)
	if p.cfg.MaximumApps == 0 {
		p.warn(prefix+maximumApps, "is 0, so every app is refused; raise it")
	}
	p.cfg.CompletedApps = p.integer(keyCompletedApps, 10_000, 0, maxCompleted)
	p.cfg.checksACLs = p.boolean(keyACLs, true)
	p.cfg.highestPriority = int32(p.integer(keyHighestPriority, 0, 0, math.MaxInt32))
	p.cfg.MaxAttempts = min(p.integer(keyAttempts, 2, 1, math.MaxInt32), maxAttempts)
	p.cfg.MaxAttemptsLimit = min(p.integer(keyAttemptsLimit, p.cfg.MaxAttempts, 1, math.MaxInt32), maxAttempts)
}

func (p *parser) readCalculator() {
	class, set := p.text(keyCalculator)
	switch strings.TrimPrefix(class, calculatorPackage) {
	case dominantCalculator:
		p.cfg.Dominant = true
	case memoryCalculator:
	default:
		if set {
			p.refuse(keyCalculator, "is %s; give %s or %s", shown(class), calculatorPackage+dominantCalculator, calculatorPackage+memoryCalculator)
		}
	}
}

func (p *parser) readThreads() {
	p.cfg.Async = Async{
		Enabled:   p.boolean(keyAsync, true),
		Threads:   p.integer(keyThreads, 1, 1, maxThreads),
		Backlog:   p.integer(keyBacklog, 4, 1, maxBacklog),
		MultiNode: p.boolean(keyMultiNode, false),
	}
	containers := p.integer(keyHeartbeatContainers, 100, -1, math.MaxInt32)
	switch {
	case !p.boolean(keyMultipleAssignments, true) || containers == 0:
		containers = 1
	case containers == -1:
		containers = math.MaxInt
	}
	p.cfg.PerHeartbeat = PerHeartbeat{containers, max(1, p.integer(keyHeartbeatOffSwitch, 1, -1, math.MaxInt32))}
}

func (p *parser) readLiveness() {
	heartbeat := p.duration(keyHeartbeat, time.Second)
	nodeExpiry := func(key string, fallback time.Duration) time.Duration {
		expiry := p.duration(key, fallback)
		if expiry < heartbeat {
			p.refuse(key, "is %s, so nodes would be lost between heartbeats; raise it, or lower %s from %s", expiry, keyHeartbeat, heartbeat)
		}
		return expiry
	}
	p.cfg.Liveness = Liveness{
		Heartbeat:       heartbeat,
		Skip:            heartbeat * time.Duration(p.integer(keySkipMultiplier, 2, 1, int(min(100*maxWait/heartbeat, 1_000_000)))),
		DeadNodeExpiry:  nodeExpiry(keyDeadNodeExpiry, max(time.Minute, 2*heartbeat)),
		NodeExpiry:      nodeExpiry(keyNodeExpiry, 10*time.Minute),
		MasterExpiry:    p.duration(keyMasterExpiry, 10*time.Minute),
		ContainerExpiry: p.duration(keyContainerExpiry, 10*time.Minute),
	}
}
