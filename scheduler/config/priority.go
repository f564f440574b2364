package config

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A priorityGrant is one entry of acl_application_max_priority.
type priorityGrant struct {
	acl
	highest, usual int32
}

// AppPriority returns the priority that an app gets in a leaf. Requested is
// nil if it asks for none. The error wraps ErrRejected.
func (c *Config) AppPriority(q *Queue, who Caller, requested *int32) (int32, error) {
	priority, highest, granted := q.defaultPriority, int32(0), false
	if c.checksACLs {
		for _, grant := range q.priorityGrants {
			if !grant.admits(who) {
				continue
			}
			if !granted {
				highest, granted = grant.highest, true
			}
			priority = grant.usual // so that of the lowest entry holds
		}
	}
	if requested != nil {
		priority = *requested
	}
	priority = min(priority, c.highestPriority)
	switch {
	case who.Admin || !c.checksACLs || len(q.priorityGrants) == 0 || granted && priority <= highest:
		return priority, nil
	case granted:
		return 0, fmt.Errorf("%w: %s may use priorities up to %d in %s, not %d; ask for less, or change %s",
			ErrRejected, shown(who.User), highest, q.Path, priority, priorityACL)
	}
	return 0, fmt.Errorf("%w: %s may use no priority in %s; add the user or a group to its %s", ErrRejected, shown(who.User), q.Path, priorityACL)
}

var grantPattern = regexp.MustCompile(`\[[^\]]+`)

func (p *parser) readAppPriorities(q *Queue) {
	key := p.key(q, defaultPriority)
	q.defaultPriority = int32(p.integer(key, 0, math.MinInt32, math.MaxInt32))
	if p.read[key] && q.defaultPriority > p.cfg.highestPriority {
		p.note("app priorities are lowered to the cluster's highest; raise "+keyHighestPriority, defaultPriority, key)
	}

	key = p.key(q, priorityACL)
	value, _ := p.text(key)
	entries := grantPattern.FindAllString(value, -1)
	if len(entries) == 0 && value != "" && value != "*" {
		p.warn(key, "has no entry, and so no effect; write each like [user=ana group=ops max_priority=5 default_priority=2]")
	}
	for _, entry := range entries {
		fields := strings.Fields(entry[1:])
		if grant, ok := parseGrant(fields, q.defaultPriority); ok {
			q.priorityGrants = append(q.priorityGrants, grant)
		} else if len(fields) > 0 {
			p.refuse(key, "holds %s; write each entry like [user=ana group=ops max_priority=5 default_priority=2]", shown(entry+"]"))
		}
	}
	slices.SortStableFunc(q.priorityGrants, func(a, b priorityGrant) int {
		return cmp.Compare(min(b.highest, p.cfg.highestPriority), min(a.highest, p.cfg.highestPriority))
	})
}

func parseGrant(fields []string, queueDefault int32) (priorityGrant, bool) {
	values := map[string]string{}
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		if name = strings.ToLower(name); !slices.Contains([]string{"user", "group", "max_priority", "default_priority"}, name) {
			return priorityGrant{}, false
		}
		values[name] = value
	}
	highest, err := strconv.ParseInt(values["max_priority"], 10, 32)
	grant := priorityGrant{newACL(values["user"], values["group"]), int32(highest), min(queueDefault, int32(highest))}
	if text, set := values["default_priority"]; set && err == nil {
		var usual int64
		usual, err = strconv.ParseInt(text, 10, 32)
		grant.usual = int32(max(usual, 0))
	}
	return grant, err == nil && len(grant.users)+len(grant.groups) > 0
}
