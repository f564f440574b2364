package config

import (
	"errors"
	"fmt"
	"strings"
)

// ErrUnknownQueue marks a name that stands for no queue, or for several.
var ErrUnknownQueue = errors.New("unknown queue")

// Find returns the queue with a path, or the only one whose path ends in a name.
func (c *Config) Find(name string) (*Queue, error) {
	matches := c.byName[name]
	if len(matches) == 1 {
		return matches[0], nil
	}
	if len(matches) > 1 {
		return nil, fmt.Errorf("%w: %s is ambiguous; use one of %s", ErrUnknownQueue, name, paths(matches))
	}
	var names []string
	var leaves []*Queue
	for _, q := range c.Queues {
		if q.Leaf() {
			names, leaves = append(names, q.Name), append(leaves, q)
		}
	}
	if len(leaves) == 0 {
		return nil, fmt.Errorf("%w %s; there is no leaf yet, so give the full path of one to create", ErrUnknownQueue, shown(name))
	}
	if meant := nearest(name[strings.LastIndex(name, ".")+1:], names); meant != "" {
		return nil, fmt.Errorf("%w %s; did you mean %s?", ErrUnknownQueue, shown(name), paths(c.byName[meant]))
	}
	return nil, fmt.Errorf("%w %s; the queues that take apps are %s", ErrUnknownQueue, shown(name), paths(leaves))
}

// Lookup is Find without the search for what was meant. It returns nil in place of an error.
func (c *Config) Lookup(name string) *Queue {
	if matches := c.byName[name]; len(matches) == 1 {
		return matches[0]
	}
	return nil
}

// atPath is Find for full paths only, and returns nil where there is no queue.
func (c *Config) atPath(path string) *Queue {
	if q := c.Lookup(path); q != nil && q.Path == path {
		return q
	}
	return nil
}

func paths(queues []*Queue) string {
	var all []string
	for _, q := range queues {
		all = append(all, q.Path)
	}
	return some(all)
}
