package config

import (
	"fmt"
	"slices"
	"strings"
)

// checkRules refuses the targets that Hadoop refuses, and warns of other rules that cannot work.
func (p *parser) checkRules() {
	defaultChanged := false
	for i := range p.cfg.rules {
		r := &p.cfg.rules[i]
		if r.subject == byApplication && r.matches == wildcard {
			p.warn(r.key, "has rule %s, which matches only an app that is named *; to match every name, give %s", r.name, varApplication)
		}
		switch {
		case r.action == setDefault:
			defaultChanged = true
			if !strings.Contains(r.target, "%") {
				p.warnIfMissing(r, r.target)
			}
		case r.action != place:
		case r.target == varDefault && !defaultChanged:
			p.warnIfMissing(r, defaultPath)
		default:
			p.checkTarget(r)
		}
	}
}

func (p *parser) warnIfMissing(r *rule, target string) {
	if _, err := p.cfg.leafPath(target, false); err != nil {
		p.warn(r.key, "has rule %s, which cannot place an app: %v", r.name, err)
	}
}

func (p *parser) checkTarget(r *rule) {
	parts := strings.Split(r.target, ".")
	isVariable := func(part string) bool { return slices.Contains(variableNames, part) }
	var err error
	switch fixed := slices.IndexFunc(parts, isVariable); {
	case fixed > 0:
		err = p.cfg.checkRuleParent(strings.Join(parts[:fixed], "."))
	case fixed < 0:
		if _, err = p.cfg.leafPath(r.target, true); err == nil && !r.create {
			p.warnIfMissing(r, r.target)
		}
	}
	if err != nil {
		p.refuse(r.key, "has rule %s, which cannot place an app: %v", r.name, err)
	} else if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(part, "%") && !isVariable(part) }) {
		p.warn(r.key, "has rule %s, where a %% is taken literally; a whole part of the path may be one of %s", r.name, some(variableNames))
	}
}

// checkRuleParent checks the part of a target that comes before its first variable.
func (c *Config) checkRuleParent(name string) error {
	path, err := c.fullPath(name)
	if err != nil {
		return err
	}
	q := c.deepest(path)
	above, _ := splitPath(path)
	switch {
	case q.Path == path && q.Leaf():
		return fmt.Errorf("%s is a leaf; give it children, or set %s", path, q.key(flexibleEnabled))
	case q.Path == path || q.Path == above && q.creates != nothing:
		return nil
	}
	return notCreatable(path, q)
}
