package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	defaultName = "default"
	defaultPath = rootPath + "." + defaultName
)

// ErrRejected marks an app that a rule, an ACL or a limit on queues turns away.
var ErrRejected = errors.New("rejected")

// Placement is where an app goes.
type Placement struct {
	// Path is that of a parent, if the app asked for one.
	Path string
	// Create lists the queues to add first, parents before children.
	Create []Dynamic
}

// Place runs the placement rules, and finds or plans the queue. An empty request
// means default. The error wraps ErrUnknownQueue or ErrRejected.
func (c *Config) Place(who Caller, appName, requested string) (Placement, error) {
	requested = cmp.Or(requested, defaultName)
	if len(c.rules) == 0 || requested != defaultName && !c.rulesOverride {
		return c.placeAsAsked(requested)
	}
	app := newApplicant(c, who, appName, requested)
	for i := range c.rules {
		r := &c.rules[i]
		path, err := app.follow(r)
		switch {
		case err != nil:
			return Placement{}, fmt.Errorf("%w by %s: %w", ErrRejected, r, err)
		case path == "":
		case c.atPath(path) != nil:
			return Placement{Path: path}, nil
		default:
			create, err := c.plan(path)
			if err != nil {
				return Placement{}, fmt.Errorf("%w: %s leads to %s, which cannot be created: %w", ErrRejected, r, shown(path), err)
			}
			return Placement{path, create}, nil
		}
	}
	return c.placeAsAsked(requested)
}

func (c *Config) placeAsAsked(name string) (Placement, error) {
	q := c.Lookup(name)
	path, err := c.fullPath(name)
	if q == nil && err == nil {
		q = c.deepest(path)
		if q.Path != path && q.creates == flexibleQueues {
			create, err := c.plan(path)
			if err != nil {
				return Placement{}, fmt.Errorf("%w: %s cannot be created: %w", ErrRejected, shown(path), err)
			}
			return Placement{path, create}, nil
		}
		// A path that starts with a short name finds again only what it could have created.
		if missing := q.Path != path; missing && q.creates != rationedLeaves || !missing && !q.Dynamic {
			q = nil
		}
	}
	switch {
	case q == nil:
		_, err := c.Find(name)
		return Placement{}, err
	case q.Rationed || q.Path != path:
		return Placement{}, fmt.Errorf("%w: %s can be reached only through a placement rule; name no queue, or add a rule to %s", ErrRejected, shown(path), keyMappings)
	}
	return Placement{Path: path}, nil
}

// fullPath expands the first part of a name, which may be any queue's short name.
func (c *Config) fullPath(name string) (string, error) {
	if len(name) > maxPathBytes {
		return "", fmt.Errorf("the path %s is longer than %d bytes", shown(name), maxPathBytes)
	}
	if slices.Contains(strings.Split(name, "."), "") {
		return "", fmt.Errorf("the path %s has an empty part", shown(name))
	}
	first, _, _ := strings.Cut(name, ".")
	if q := c.Lookup(first); q != nil {
		return q.Path + name[len(first):], nil
	}
	return "", &missingQueue{c, first}
}

// A missingQueue puts off the search for a likely name, since most rules that miss are just skipped.
type missingQueue struct {
	cfg  *Config
	name string
}

func (m *missingQueue) Error() string {
	_, err := m.cfg.Find(m.name)
	return err.Error()
}

// leafPath resolves a rule's target to a leaf that exists, or that has a parent or grandparent to create it.
func (c *Config) leafPath(target string, create bool) (string, error) {
	path, err := c.fullPath(target)
	if err != nil {
		return "", err
	}
	q := c.deepest(path)
	switch missing := strings.Count(path[len(q.Path):], "."); {
	case missing == 0 && !q.Leaf():
		return "", fmt.Errorf("%s is a parent; name one of its leaves", path)
	case missing == 0:
	case q.creates == nothing || missing > 2 || missing > 1 && q.creates == rationedLeaves:
		return "", notCreatable(path, q)
	case !create:
		return "", fmt.Errorf("there is no queue %s, and the rule may not create it", shown(path))
	}
	return path, nil
}

func notCreatable(path string, deepest *Queue) error {
	return fmt.Errorf("there is no queue %s, and %s does not create it; list it in %s, or name another", shown(path), deepest.Path, deepest.key(children))
}
