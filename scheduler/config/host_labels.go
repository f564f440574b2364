package config

import (
	"maps"
	"strings"
)

const (
	exclusive    = "exclusive"
	nonExclusive = "non-exclusive"
)

// NodeLabels is what commands, rather than files, say about labels.
type NodeLabels struct {
	// Exclusive has an entry for each label that was added.
	Exclusive map[string]bool
	// Hosts maps host or host:port to a label. An empty one exempts that port from the label of its host.
	Hosts map[string]string
}

// NodeLabels returns a copy, for WithLabels to take back.
func (c *Config) NodeLabels() NodeLabels {
	return NodeLabels{Exclusive: maps.Clone(c.addedLabels), Hosts: maps.Clone(c.hostLabels)}
}

// WithLabels returns the properties with other added labels and other labels of hosts.
func (p Properties) WithLabels(labels NodeLabels) Properties {
	kinds := map[string]string{}
	for label, isExclusive := range labels.Exclusive {
		if kinds[label] = nonExclusive; isExclusive {
			kinds[label] = exclusive
		}
	}
	changed := p.clone()
	changed.setWords(keyAddedLabels, pairs(kinds))
	changed.setWords(keyHostLabels, pairs(labels.Hosts))
	return changed
}

func (p *parser) readHostLabels() {
	p.cfg.addedLabels, p.cfg.hostLabels = map[string]bool{}, map[string]string{}
	added, _ := p.text(keyAddedLabels)
	for item := range strings.FieldsSeq(added) {
		if label, kind, _ := strings.Cut(item, "="); kind != exclusive && kind != nonExclusive {
			p.refuse(keyAddedLabels, "holds %s; write it like gpu=%s spare=%s", shown(item), exclusive, nonExclusive)
		} else if p.nameLabel(keyAddedLabels, label) {
			p.cfg.addedLabels[label] = kind == exclusive
		}
	}
	hosts, _ := p.text(keyHostLabels)
	for item := range strings.FieldsSeq(hosts) {
		if host, label, paired := strings.Cut(item, "="); !paired || host == "" {
			p.refuse(keyHostLabels, "holds %s; write it like host1=gpu host2:8041=spare", shown(item))
		} else if label == "" || p.nameLabel(keyHostLabels, label) {
			p.cfg.hostLabels[host] = label
		}
	}
	if p.cfg.YARN.DistributedLabels && len(p.cfg.hostLabels) > 0 {
		p.warn(keyHostLabels, "has no effect while %s is distributed", keyLabelSource)
	}
}
