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

// Replace sets the labels of hosts and of ports. That of a host takes the place of those that its ports had.
func (l NodeLabels) Replace(changes map[string]string) {
	maps.DeleteFunc(l.Hosts, func(place, _ string) bool {
		_, changed := changes[hostOf(place)]
		return changed
	})
	maps.Copy(l.Hosts, changes)
}

// hostOf takes the port off a name or an IPv4 address.
func hostOf(place string) string {
	if strings.Count(place, ":") == 1 {
		place, _, _ = strings.Cut(place, ":")
	}
	return place
}

// KeyNaming returns a key, other than those that commands set, that names a label. It is empty if there is none.
func (c *Config) KeyNaming(label string) string {
	if key := c.labelKeys[label]; partOf(key) != labelCommands {
		return key
	}
	return ""
}

// AddsLabel reports whether a label is among those that commands have added.
func (p Properties) AddsLabel(label string) bool {
	return strings.Contains(" "+p[keyAddedLabels], " "+label+"=")
}

// WithLabels returns the properties with other added labels and other labels of hosts.
func (p Properties) WithLabels(labels NodeLabels) Properties {
	kinds := map[string]string{}
	for label, isExclusive := range labels.Exclusive {
		if kinds[label] = nonExclusive; isExclusive {
			kinds[label] = exclusive
		}
	}
	hosts := maps.Clone(labels.Hosts)
	maps.DeleteFunc(hosts, func(place, label string) bool { return label == "" && labels.Hosts[hostOf(place)] == "" })
	changed := p.clone()
	changed.setWords(keyAddedLabels, pairs(kinds))
	changed.setWords(keyHostLabels, pairs(hosts))
	return changed
}

// readHostLabels comes after all else that names labels, so that KeyNaming can tell which only commands name.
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
