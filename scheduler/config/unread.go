package config

import (
	"slices"
	"strings"
)

const unknownKey = "is not a known key, and has no effect%s"

// A group is the keys that share one warning.
type group struct {
	notice string
	// examples has one key for each of patterns, so that every kind of key is named.
	patterns, examples []string
	seen               map[string]bool
}

type groups struct {
	ordered  []*group
	byNotice map[string]*group
}

func (gs *groups) add(notice, pattern, key string) {
	g := gs.byNotice[notice]
	if g == nil {
		if gs.byNotice == nil {
			gs.byNotice = map[string]*group{}
		}
		g = &group{notice: notice, seen: map[string]bool{}}
		gs.byNotice[notice] = g
		gs.ordered = append(gs.ordered, g)
	}
	g.seen[key] = true
	if !slices.Contains(g.patterns, pattern) && len(g.patterns) < maxListed {
		g.patterns, g.examples = append(g.patterns, pattern), append(g.examples, key)
	}
}

// explainUnread warns of every key that the parser did not read, so that none is ignored in silence.
func (p *parser) explainUnread() {
	var orphans groups
	for _, key := range p.keys {
		if p.read[key] || len(key) > maxKeyBytes {
			continue
		}
		q, setting := p.cfg.splitKey(key)
		table := clusterKeys
		if q != nil {
			table = queueKeys
		}
		if template, inner := cutTemplate(setting); q != nil && template != "" {
			p.explainTemplateKey(key, template, inner)
		} else if k, found := lookUp(table, setting); found {
			p.explainKnown(key, k)
		} else if child, pattern := unlistedChild(setting); q != nil && child != "" {
			orphans.add(orphanNotice(q, child), pattern, key)
		} else {
			p.warn(key, unknownKey, suggestion{p.cfg, key})
		}
	}
	for _, g := range orphans.ordered {
		p.warnings.add(p.positions[g.examples[0]], "%s: no effect, because %s", g, g.notice)
	}
	for _, g := range p.notes.ordered {
		// The notice is in the format, so that no feature counts as a repeat of another.
		p.warnings.add(p.positions[g.examples[0]], "%s: "+strings.ReplaceAll(g.notice, "%", "%%"), g)
	}
}

// Knows reports whether a key is one of Hadoop's or Capstan's, for the cluster, a template or a queue that exists.
func (c *Config) Knows(key string) bool {
	q, setting := c.splitKey(key)
	if q == nil {
		_, found := lookUp(clusterKeys, key)
		return found
	}
	if template, inner := cutTemplate(setting); template != "" {
		setting = inner
	}
	_, found := lookUp(queueKeys, setting)
	return found
}

func (p *parser) explainKnown(key string, k knownKey) {
	if !k.changesNothing(p.properties[key]) {
		p.note(k.notice, k.pattern, key)
	}
}

// cutTemplate finds the template that a key is part of, and the setting inside it.
func cutTemplate(key string) (template, setting string) {
	for _, template := range []string{rationTemplate, anyTemplate, leafTemplate, parentTemplate} {
		if _, setting, found := strings.Cut("."+key, "."+template); found {
			return template, setting
		}
	}
	return "", ""
}

func (p *parser) explainTemplateKey(key, template, setting string) {
	switch k, found := lookUp(queueKeys, setting); {
	case !found:
		p.warn(key, unknownKey, suggestion{p.cfg, key})
	case k.unsupported() || k.notice == leavesOnly && template == parentTemplate:
		p.explainKnown(key, k)
	default:
		p.note(creatorsOnly, template, key)
	}
}

// String names the group's keys. Only the first keeps the long prefix.
func (g *group) String() string {
	names := []string{shown(g.examples[0])}
	for _, key := range g.examples[1:] {
		names = append(names, shown(strings.TrimPrefix(key, prefix)))
	}
	return andMore(names, len(g.seen)-len(names))
}

// splitKey finds the deepest queue that a key lies under, and what follows its
// path. For a key under no queue it returns nil and the key.
func (c *Config) splitKey(key string) (q *Queue, setting string) {
	setting, found := strings.CutPrefix(key, prefix+rootPath+".")
	if !found {
		return nil, key
	}
	for q = c.Root; ; {
		name, rest, more := strings.Cut(setting, ".")
		child := c.atPath(q.Path + "." + name)
		if !more || child == nil {
			return q, setting
		}
		q, setting = child, rest
	}
}

// unlistedChild recognises a real setting behind the names of queues that do not exist.
func unlistedChild(setting string) (child, pattern string) {
	child, rest, more := strings.Cut(setting, ".")
	if nearest(child, []string{accessibleLabels, ordering, "leaf-queue-template", "auto-queue-creation-v2", "intra-queue-preemption"}) != "" {
		return "", "" // more likely a misspelt setting than a queue
	}
	for ; more; _, rest, more = strings.Cut(rest, ".") {
		if k, found := lookUp(queueKeys, rest); found {
			return child, k.pattern
		}
	}
	return "", ""
}

func orphanNotice(parent *Queue, child string) string {
	return "there is no queue " + shown(parent.Path+"."+child) + "; list it in " + parent.key(children) + ", or remove its keys"
}

// A suggestion finds the key that was probably meant. It does so only when
// printed, so the search runs just for the few warnings that are shown.
type suggestion struct {
	cfg *Config
	key string
}

func (s suggestion) String() string {
	if meant := s.cfg.nearestKey(s.key); meant != "" {
		return "; did you mean " + shown(meant) + "?"
	}
	return "; remove it"
}

func (c *Config) nearestKey(key string) string {
	if template, setting := cutTemplate(key); template != "" {
		if meant := nearest(setting, spellings(queueKeys, setting)); meant != "" && meant != setting {
			return strings.TrimSuffix(key, setting) + meant
		}
	}
	if q, setting := c.splitKey(key); q != nil {
		if meant := nearest(setting, spellings(queueKeys, setting)); meant != "" {
			return q.key(meant)
		}
		if _, found := lookUp(clusterKeys, prefix+setting); found {
			return prefix + setting
		}
		return ""
	}
	// The prefix may be missing or misspelt, or root may be.
	rest := strings.TrimPrefix(key, prefix)
	if _, below, found := strings.Cut("."+rest, "."+rootPath+"."); found {
		rest = below
	}
	rooted := prefix + rootPath + "." + rest
	_, setting := c.splitKey(rooted)
	if _, found := lookUp(queueKeys, setting); found {
		return rooted
	}
	return nearest(key, spellings(clusterKeys, key))
}

// spellings lists a table's keys, with each * replaced by the part of name in the same place.
func spellings(table []knownKey, name string) (keys []string) {
	parts := strings.Split(name, ".")
	for _, k := range table {
		before, after, wild := strings.Cut(k.pattern, "*")
		from, to := strings.Count(before, "."), len(parts)-strings.Count(after, ".")
		if !wild {
			keys = append(keys, k.pattern)
		} else if strings.HasSuffix(before, ".") && from < to {
			keys = append(keys, before+strings.Join(parts[from:to], ".")+after)
		}
	}
	return keys
}
