package rest

import (
	"maps"
	"slices"
	"strings"

	"capstan/scheduler/config"
)

// maxAddedOrRemoved bounds the work under the leader's lock, where each of those goes over a list of siblings or all keys.
const maxAddedOrRemoved = 200

// maxPath bounds what is repeated in the key of each of a queue's settings.
const maxPath = 1 << 10

// A mutation is a change to the queues' settings.
type mutation struct {
	removed, added []string
	// settings is keyed by full names. An empty value unsets.
	settings config.Properties
}

// mutation reads the names of the REST API, and the other ones that `yarn schedulerconf` sends.
func (c call) mutation() (mutation, error) {
	body, err := c.body()
	if err != nil {
		return mutation{}, err
	}
	body = body.inside("sched-conf")
	m := mutation{removed: slices.Concat(body.texts("remove-queue"), body.texts("removeQueueInfo")), settings: config.Properties{}}
	added := slices.Concat(body.all("add-queue"), body.all("addQueueInfo"))
	for i, queue := range slices.Concat(added, body.all("update-queue"), body.all("updateQueueInfo")) {
		path := queue.text("queue-name") + queue.text("queue")
		if path == "" || len(path) > maxPath {
			return m, badRequest.with("give each queue's full path as its queue-name, as in root.eng")
		} else if i < len(added) {
			m.added = append(m.added, path)
		}
		m.set(keyOf(path, ""), queue.all("params"))
	}
	m.set("", slices.Concat(body.all("global-updates"), body.all("globalParams")))
	for key := range m.settings {
		if !strings.HasPrefix(key, config.QueuePrefix) {
			return m, badRequest.with("%.200q does not start with %s; change it with `capstan config apply`", key, config.QueuePrefix)
		}
	}
	if count := len(m.removed) + len(m.added); count > maxAddedOrRemoved {
		return m, badRequest.with("one request can add and remove %d queues; for more use `capstan config apply`", maxAddedOrRemoved)
	} else if count+len(m.settings) == 0 {
		return m, badRequest.with("the body asks for nothing; give add-queue, update-queue, remove-queue or global-updates")
	}
	return m, nil
}

// set takes in maps, whether they are lists of entries or plain objects.
func (m mutation) set(prefix string, all []*element) {
	for _, params := range all {
		for _, pair := range params.children {
			if pair.name == "entry" {
				m.settings[prefix+pair.text("key")] = pair.text("value")
			} else {
				m.settings[prefix+pair.name] = pair.value
			}
		}
	}
}

// over returns what the mutation makes of some properties. It validates none.
func (m mutation) over(live config.Properties) (config.Properties, error) {
	proposed := maps.Clone(live)
	for _, path := range m.removed {
		if err := enlist(proposed, path, false); err != nil {
			return nil, err
		}
		own := keyOf(path, "")
		maps.DeleteFunc(proposed, func(key, _ string) bool { return strings.HasPrefix(key, own) })
	}
	for _, path := range m.added {
		if err := enlist(proposed, path, true); err != nil {
			return nil, err
		}
	}
	for key, value := range m.settings {
		if proposed[key] = value; value == "" {
			delete(proposed, key)
		}
	}
	return proposed, nil
}

// enlist adds a queue to its parent's children, or removes it.
func enlist(properties config.Properties, path string, add bool) error {
	dot := strings.LastIndexByte(path, '.')
	if dot < 0 {
		return badRequest.with("%.200q cannot be added or removed; give a full path below root", path)
	}
	parent, name := path[:dot], path[dot+1:]
	key := keyOf(parent, "queues")
	before := config.Setting{Value: properties[key]}.Items()
	after := slices.DeleteFunc(slices.Clone(before), func(other string) bool { return other == name })
	switch listed := len(after) < len(before); {
	case add && listed:
		return badRequest.with("the queue %.200q exists; use update-queue", path)
	case add:
		after = append(after, name)
	case !listed:
		return badRequest.with("there is no queue %.200q to remove", path)
	}
	if properties[key] = strings.Join(after, ","); len(after) == 0 {
		delete(properties, key)
	}
	// Leaves and parents have no ordering policy in common.
	if len(before) == 0 || len(after) == 0 {
		delete(properties, keyOf(parent, "ordering-policy"))
	}
	return nil
}
