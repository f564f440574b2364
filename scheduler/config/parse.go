package config

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"capstan/scheduler/resource"
)

// The bounds of a configuration. It must fit into one log entry.
const (
	maxProperties = 100_000
	maxTotalBytes = 3<<20 - 1
	maxKeyBytes   = 1024
	maxQueues     = 10_000
	maxDepth      = 32
	maxNameBytes  = 128
	maxPathBytes  = 512
	maxLabels     = 1000
	maxLabelBytes = 255
	maxThreads    = 64
	maxBacklog    = 10_000
	maxCompleted  = 1_000_000
)

// parser holds the state of one Parse.
type parser struct {
	properties Properties
	keys       []string // sorted
	positions  map[string]position
	read       map[string]bool

	problems, warnings messages

	cfg            *Config
	leafDefaults   leafDefaults
	clusterMaximum resource.Amounts
	resourceNames  resource.Types
	labels         map[string]bool
	// labelKeys holds, by queue path and label, a key that configures that label.
	labelKeys map[string]map[string]string
}

// Parse validates properties. Its error wraps ErrInvalid and lists the problems.
//
// Beside an error, cfg is nil only if there is no queue at all. Otherwise it has
// defaults in place of the bad values, so that a leader can run on properties
// that an earlier version accepted.
func Parse(properties Properties) (cfg *Config, warnings []string, err error) {
	return parse(properties, nil)
}

func parse(properties Properties, positions map[string]position) (*Config, []string, error) {
	p := &parser{
		properties:    properties,
		keys:          slices.Sorted(maps.Keys(properties)),
		positions:     positions,
		read:          make(map[string]bool, len(properties)),
		cfg:           &Config{byName: map[string][]*Queue{}},
		resourceNames: resource.BaseTypes(),
		labels:        map[string]bool{},
	}
	p.checkBounds()
	p.readCluster()
	p.readThreads()
	p.readLiveness()
	p.readClusterAllocation()
	p.readLeafDefaults()
	if !p.buildTree() {
		return nil, p.warnings.list(), p.problems.err()
	}
	p.indexLabelKeys()
	for _, q := range p.cfg.Queues {
		p.readQueue(q)
	}
	p.readShares()
	for _, q := range p.cfg.Queues {
		if q.Leaf() {
			p.deriveAppLimits(q)
		}
	}
	p.finishLabels()
	p.cfg.setDefaults()
	p.explainUnread()
	return p.cfg, p.warnings.list(), p.problems.err()
}

// refuse records a problem, as a sentence that starts with the key.
func (p *parser) refuse(key, format string, args ...any) {
	p.problems.add(p.positions[key], "%s "+format, append([]any{shown(key)}, args...)...)
}

// warn records a warning, as a sentence that starts with the key.
func (p *parser) warn(key, format string, args ...any) {
	p.warnings.add(p.positions[key], "%s "+format, append([]any{shown(key)}, args...)...)
}

func (p *parser) checkBounds() {
	total := 0
	for _, key := range p.keys {
		value := p.properties[key]
		total += len(key) + len(value)
		switch {
		case key == "" || len(key) > maxKeyBytes || key != strings.TrimSpace(key):
			p.refuse(key, "cannot be a key; use 1 to %d bytes, without spaces round them", maxKeyBytes)
		case !fitsXML(key) || !fitsXML(value):
			p.refuse(key, "holds control characters or bytes that are not UTF-8; remove them")
		}
	}
	if len(p.keys) > maxProperties || total > maxTotalBytes {
		p.problems.add(position{}, "there are %d properties of %d bytes in all; keep to %d properties and under 3 MiB",
			len(p.keys), total, maxProperties)
	}
}

func fitsXML(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

func (p *parser) readCluster() {
	p.cfg.MaximumApps = p.integer(prefix+maximumApps, 10_000, 0, math.MaxInt32)
	if p.cfg.MaximumApps == 0 {
		p.warn(prefix+maximumApps, "is 0, so every app is refused; raise it")
	}
	p.cfg.CompletedApps = p.integer(keyCompletedApps, 10_000, 0, maxCompleted)
	p.cfg.ContinueLooking = p.boolean(keyContinueLooking, true)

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
