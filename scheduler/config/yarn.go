package config

import (
	"math"
	"slices"
	"time"

	"capstan/scheduler/resource"
)

// YARN holds the settings that only NodeManagers and YARN applications feel.
type YARN struct {
	LogAggregation bool
	// LogAggregationWait is how long after an app's end its nodes may take to report on its logs.
	LogAggregationWait time.Duration
	// ResourceTypes has memory and vcores, and then the declared types in their order.
	ResourceTypes []string
	// DistributedLabels lets each NodeManager report its own label, in place of LabelOfHost.
	DistributedLabels bool
	// PortInNodeName makes asks and blacklists name a node as host:port.
	PortInNodeName bool
	// MasterBlacklistShare is the most of the nodes that an app's masters may shun after failing there. At 0 they shun none.
	MasterBlacklistShare float32
	// These are the times between new keys for container, NodeManager and master tokens.
	ContainerKeyLife, NodeKeyLife, MasterKeyLife time.Duration
}

// readYARN needs the liveness settings.
func (p *parser) readYARN() {
	p.cfg.YARN = YARN{
		LogAggregation:       p.boolean(keyLogAggregation, false),
		LogAggregationWait:   p.logAggregationWait(),
		ResourceTypes:        p.declaredTypes(),
		DistributedLabels:    p.choice(keyLabelSource, "centralized", "distributed") == "distributed",
		PortInNodeName:       p.boolean(keyPortInNodeName, false),
		MasterBlacklistShare: p.masterBlacklistShare(),
		ContainerKeyLife:     p.keyLife(keyContainerKeyLife, keyNodeExpiry, p.cfg.Liveness.NodeExpiry),
		NodeKeyLife:          p.keyLife(keyNodeKeyLife, keyNodeExpiry, p.cfg.Liveness.NodeExpiry),
		MasterKeyLife:        p.keyLife(keyMasterKeyLife, keyMasterExpiry, p.cfg.Liveness.MasterExpiry),
	}
	p.cfg.yarnAdmins = p.acl(keyAdminACL, true)
	p.readHostLists()
}

// logAggregationWait, like Hadoop, takes 0 or less for the default.
func (p *parser) logAggregationWait() time.Duration {
	if wait := p.integer64(keyLogAggregationWait, 0, math.MinInt64, maxWait.Milliseconds()); wait > 0 {
		return time.Duration(wait) * time.Millisecond
	}
	return 10 * time.Minute
}

func (p *parser) declaredTypes() []string {
	types := []string{resource.MemoryName, resource.VCoresName}
	declared, _ := p.list(keyResourceTypes)
	for _, name := range declared {
		if !slices.Contains(types, name) && p.nameResource(keyResourceTypes, name) {
			types = append(types, name)
		}
	}
	return types
}

func (p *parser) masterBlacklistShare() float32 {
	share := p.number(keyMasterBlacklistShare, 0.2, "a fraction of the nodes, from 0 to 1")
	if !p.boolean(keyMasterBlacklist, false) {
		return 0
	}
	return min(share, 1)
}

// keyLife reads the time between two keys. A new key comes into use after one and a half
// expiry intervals, when every live holder has it, and that must be well before the next.
func (p *parser) keyLife(key, expiryKey string, expiry time.Duration) time.Duration {
	fallback := max(day, 4*expiry)
	seconds := p.integer64(key, unset, 1, int64(4*maxWait/time.Second))
	switch life := time.Duration(seconds) * time.Second; {
	case seconds == unset:
	case life <= 3*expiry:
		p.refuse(key, "is %s, so a key could be replaced before all have heard of it; give more than three times %s, which is %s", life, expiryKey, expiry)
	default:
		return life
	}
	return fallback
}
