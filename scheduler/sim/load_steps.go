package sim

import (
	"math"

	"go.yaml.in/yaml/v3"

	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/state"
)

const stepKinds = "submit, ask, finish, kill, move, set_priority, add_node, remove_node, relabel, configure, failover, advance or expect"

func (l *loader) readStep(item value) action {
	entries := item.entries()
	if len(entries) != 1 {
		item.fail("has %d keys, and a step has one: %s; start each step with a dash, and indent what belongs to it", len(entries), stepKinds)
		return nil
	}
	switch v := entries[0].required(); v.name {
	case "submit":
		return l.readSubmit(v)
	case "ask":
		field := v.fields("app", "asks")
		name, asks := l.appName(field("app")), l.readAsks(field("asks").required())
		return onApp(name, func(w *world, a *app) { w.addAsks(a, asks) })
	case "finish":
		return onApp(l.appName(sole(v, "app")), (*world).finish)
	case "kill":
		return onApp(l.appName(sole(v, "app")), func(w *world, a *app) { w.Kill(a.Number, "killed by the scenario") })
	case "move":
		field := v.fields("app", "queue")
		name, queue := l.appName(field("app")), field("queue").required().text("")
		return onApp(name, func(w *world, a *app) { w.update(a, queue, nil) })
	case "set_priority":
		field := v.fields("app", "priority")
		name, priority := l.appName(field("app")), readPriority(field("priority").required())
		return onApp(name, func(w *world, a *app) { w.update(a, "", priority) })
	case "add_node":
		nodes := l.readNodes(v)
		return func(w *world) error { return w.addNodes(nodes) }
	case "remove_node":
		name := l.nodeName(sole(v, "name", "node"))
		l.running[name] = false
		return func(w *world) error { w.removeNode(name); return nil }
	case "relabel":
		field := v.fields("node", "label")
		name, label := l.nodeName(field("node")), field("label").text("")
		l.labelSet[label] = true
		return func(w *world) error { return w.relabel(name, label) }
	case "configure":
		changes := readOverlay(v)
		return func(w *world) error { w.configure(changes); return nil }
	case "failover":
		if !v.flag(true) {
			v.fail("can only be true; remove the step")
		}
		return (*world).failover
	case "advance":
		span := v.duration(0)
		if l.advanced += span; l.advanced > MaxDuration {
			v.fail("takes the scenario past %d days; shorten it", MaxDuration/day)
		}
		return func(w *world) error { return w.advance(span) }
	case "expect":
		return l.readExpect(v).check
	default:
		v.fail("is not a kind of step; use %s", stepKinds)
		return nil
	}
}

func onApp(name string, do func(*world, *app)) action {
	return func(w *world) error {
		do(w, w.appNamed[name])
		return nil
	}
}

// sole reads a name that stands alone, or is the only entry of a map.
func sole(v value, keys ...string) value {
	if v.is(yaml.MappingNode) && len(v.node.Content) == 2 {
		v.fields(keys...)
		if entries := v.entries(); len(entries) == 1 {
			return entries[0]
		}
	}
	return v
}

func (l *loader) appName(v value) string {
	name := v.required().text("")
	if !l.apps[name] {
		v.fail("names the app %.80q, which no earlier step submits; correct the name, or move the step", name)
	}
	return name
}

func (l *loader) nodeName(v value) string {
	name := v.required().text("")
	if !l.running[name] {
		v.fail("names the node %.80q, which is not in the cluster at this step; with count, the names are NAME-1, NAME-2 and so on", name)
	}
	return name
}

func (l *loader) readSubmit(v value) action {
	field := v.fields("app", "name", "user", "groups", "queue", "priority", "lifetime", "attempts", "am", "asks")
	name := field("app").required().text("")
	if l.apps[name] {
		field("app").fail("%.80q has been submitted before; choose another name", name)
	}
	l.apps[name] = true
	sub := scheduler.Submission{
		Caller: config.Caller{User: field("user").text("user"), Groups: field("groups").texts()},
		Name:   field("name").text(name), Queue: field("queue").text("default"),
		Priority: readPriority(field("priority")), Lifetime: field("lifetime").duration(0),
		Master: scheduler.Master{Attempts: uint32(field("attempts").integer(1, 0, math.MaxInt32))},
	}
	if field("am").present() {
		master := field("am").fields("memory", "vcores", "resources", "label")
		sub.Master.Command, sub.Size, sub.Label = command, readSize(master, 1), master("label").text("")
	}
	asks := l.readAsks(field("asks"))
	return func(w *world) error {
		w.addAsks(w.submit(name, sub), asks)
		return nil
	}
}

func readPriority(v value) *int32 {
	if !v.present() {
		return nil
	}
	return new(int32(v.integer(0, math.MinInt32, math.MaxInt32)))
}

func (l *loader) readAsks(v value) (asks []ask) {
	for _, item := range v.items() {
		field := item.fields("count", "memory", "vcores", "resources", "priority", "label", "hosts", "racks", "relax_locality", "duration")
		l.hosts = append(l.hosts, field("hosts").items()...)
		asks = append(asks, ask{
			count: uint32(field("count").integer(1, 0, state.MaxCount)), size: readSize(field, 1),
			priority: int32(field("priority").integer(1, math.MinInt32, math.MaxInt32)), label: field("label").text(""),
			hosts: field("hosts").texts(), racks: field("racks").texts(), strict: !field("relax_locality").flag(true),
			duration: field("duration").duration(forever),
		})
	}
	return asks
}
