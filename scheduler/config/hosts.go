package config

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// hostLists say where NodeManagers may run. They hold names and IP addresses alike.
type hostLists struct {
	included, excluded map[string]bool
	graces             map[string]time.Duration
	defaultGrace       time.Duration
}

// AdmitsHost reports whether a NodeManager may run on a host, whose ip may be empty.
func (c *Config) AdmitsHost(host, ip string) bool {
	h := &c.hosts
	return (len(h.included) == 0 || h.included[host] || h.included[ip]) && !h.excluded[host] && !h.excluded[ip]
}

// OwnGrace returns the time that the exclude list gives a host to finish its work, if it gives one.
func (c *Config) OwnGrace(host, ip string) (grace time.Duration, given bool) {
	if grace, given = c.hosts.graces[host]; !given {
		grace, given = c.hosts.graces[ip]
	}
	return grace, given
}

// DecommissionGrace is a host's OwnGrace, or else the cluster's. Negative means for ever.
func (c *Config) DecommissionGrace(host, ip string) time.Duration {
	if grace, given := c.OwnGrace(host, ip); given {
		return grace
	}
	return c.hosts.defaultGrace
}

// LabelOfHost returns the label of the NodeManager at a port, or else that of its whole host.
func (c *Config) LabelOfHost(host string, port int) string {
	if label, set := c.hostLabels[host+":"+strconv.Itoa(port)]; set {
		return label
	}
	return c.hostLabels[host]
}

func (p *parser) readHostLists() {
	p.cfg.hosts = hostLists{
		included:     p.hostSet(keyIncluded),
		excluded:     p.hostSet(keyExcluded),
		graces:       map[string]time.Duration{},
		defaultGrace: time.Duration(p.integer(keyDefaultGrace, 3600, math.MinInt32, math.MaxInt32)) * time.Second,
	}
	graces, _ := p.text(keyGraces)
	for item := range strings.FieldsSeq(graces) {
		host, text, _ := strings.Cut(item, "=")
		if seconds, err := strconv.ParseInt(text, 10, 32); err == nil && host != "" {
			p.cfg.hosts.graces[host] = time.Duration(seconds) * time.Second
		} else {
			p.refuse(keyGraces, "holds %s; write it like host1=600 host2=-1, in seconds", shown(item))
		}
	}
	// Load leaves the name of a list in place only if it could not read it.
	for _, list := range hostFiles {
		if name, _ := p.text(list.pathKey); name == "" {
			continue
		}
		if err := p.unreadLists[list.pathKey]; err != nil {
			p.problems.add(position{}, "%s", ProblemsOf(err)[0])
		} else {
			p.refuse(list.pathKey, "names a file, which a cluster cannot read; use `capstan config apply`, or list the hosts in %s", list.key)
		}
	}
}

func (p *parser) hostSet(key string) map[string]bool {
	hosts := map[string]bool{}
	text, _ := p.text(key)
	for host := range strings.FieldsSeq(text) {
		hosts[host] = true
	}
	return hosts
}
