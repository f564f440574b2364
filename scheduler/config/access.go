package config

import (
	"slices"
	"strings"
)

// Caller is who asks for something.
type Caller struct {
	User string
	// Groups starts with the primary group.
	Groups []string
	// Admin passes every ACL.
	Admin bool
}

// An acl is a list of users and of groups, both sorted.
type acl struct {
	everyone      bool
	users, groups []string
}

func newACL(users, groups string) acl {
	return acl{
		everyone: strings.TrimSpace(users) == "*" || strings.TrimSpace(groups) == "*",
		users:    slices.Sorted(slices.Values(items(users))),
		groups:   slices.Sorted(slices.Values(items(groups))),
	}
}

func (a *acl) names(who Caller) bool {
	listed := func(sorted []string, name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found && name != "*"
	}
	return listed(a.users, who.User) || slices.ContainsFunc(who.Groups, func(group string) bool { return listed(a.groups, group) })
}

func (a *acl) admits(who Caller) bool { return a.everyone || a.names(who) }

// MaySubmit reports whether the submit or administer ACL of the queue, or of any above it, admits the caller.
func (c *Config) MaySubmit(q *Queue, who Caller) bool {
	return who.Admin || !c.checksACLs || q.orAbove(func(at *Queue) bool { return at.submitters.admits(who) || at.administrators.admits(who) })
}

// MayAdminister reports whether the caller may control other users' apps in the queue.
// That takes being named: *, which is root's default, is not enough.
func (c *Config) MayAdminister(q *Queue, who Caller) bool {
	return who.Admin || c.checksACLs && q.orAbove(func(at *Queue) bool { return at.administrators.names(who) })
}

// MayAdministerYARN is MayAdminister for YARN applications, by Hadoop's rule: * counts, and without ACLs everyone may.
func (c *Config) MayAdministerYARN(q *Queue, who Caller) bool {
	return who.Admin || !c.checksACLs || q.orAbove(func(at *Queue) bool { return at.administrators.admits(who) })
}

// IsYARNAdmin reports whether the caller may see and control every YARN application. Without ACLs everyone may.
func (c *Config) IsYARNAdmin(who Caller) bool { return !c.checksACLs || c.InAdminACL(who) }

// InAdminACL reports whether yarn.admin.acl admits the caller. Hadoop asks that of rmadmin even without ACLs.
func (c *Config) InAdminACL(who Caller) bool { return who.Admin || c.yarnAdmins.admits(who) }

// ACLAdmits reports whether an app's own ACL, "users groups", admits the caller. Without ACLs each does.
func (c *Config) ACLAdmits(acl string, who Caller) bool {
	users, groups, _ := strings.Cut(acl, " ")
	parsed := newACL(users, groups)
	return who.Admin || !c.checksACLs || parsed.admits(who)
}

func (q *Queue) orAbove(holds func(*Queue) bool) bool {
	for ; q != nil; q = q.Parent {
		if holds(q) {
			return true
		}
	}
	return false
}

func (p *parser) readACLs(q *Queue) {
	submitKey := p.key(q, submitACL)
	q.submitters, q.administrators = p.acl(submitKey, q.Parent == nil), p.acl(p.key(q, administerACL), q.Parent == nil)
	if !p.read[submitKey] || q.submitters.everyone {
		return
	}
	if !p.cfg.checksACLs {
		p.note("ACLs have no effect while "+keyACLs+" is false", submitACL, submitKey)
		return
	}
	for at := q; at != nil; at = at.Parent {
		if at.submitters.everyone || at.administrators.everyone {
			p.note("keeps nobody out, because "+at.Path+" admits everyone, there and below; narrow both its "+submitACL+" and its "+administerACL, submitACL, submitKey)
			return
		}
	}
}

// acl reads "users groups". The first space parts the two, so the value is not trimmed.
func (p *parser) acl(key string, openByDefault bool) acl {
	if _, set := p.text(key); !set {
		return acl{everyone: openByDefault && !p.read[key]}
	}
	users, groups, _ := strings.Cut(p.properties[key], " ")
	if strings.HasSuffix(users, ",") && strings.TrimSpace(groups) != "" {
		p.warn(key, "has a space after a comma, which makes groups of %s; remove the space, or the comma", shown(groups))
	}
	return newACL(users, groups)
}
