package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	randomPrefix  = "random-"
	preemptionKey = "yarn.resourcemanager.monitor.capacity.preemption."
)

var users = []string{"ana", "ben", "cyd"}

// fields is one YAML mapping of a scenario.
type fields = map[string]any

// generator makes one random scenario.
type generator struct {
	*rand.Rand
	mode string
	// A scenario with preemption has containers of one size that run for ever, so that its end state does not depend on who is picked.
	preempts       bool
	dominant, gpus bool
	label          bool

	properties map[string]string
	leaves     []string
	// labelled holds the leaves that have a share of the label.
	labelled []string
	nodes    []string
	apps     []string
	steps    []fields
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// generate returns the scenario of a seed.
func generate(seed uint64) scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), properties: map[string]string{}}
	g.mode = oneOf(g, "percent", "percent", "percent", "weight", "absolute", "mixed")
	g.preempts, g.dominant, g.label = g.chance(25), g.chance(50), g.chance(25) && (g.mode == "percent" || g.mode == "weight")
	g.gpus = g.dominant && !g.preempts && g.mode == "percent" && g.chance(30)
	g.configure()
	s := scenario{Properties: g.properties}
	nodes := []fields{g.nodeGroup("n", 2+g.IntN(6), "")}
	if g.chance(40) {
		nodes = append(nodes, g.nodeGroup("m", 1+g.IntN(3), ""))
	}
	if g.label {
		nodes, s.Labels = append(nodes, g.nodeGroup("l", 1+g.IntN(3), "x")), map[string]fields{"x": {"exclusive": g.preempts || g.chance(50)}}
	}
	g.play()
	s.Nodes, s.Steps = nodes, g.steps
	return s.rewritten(fmt.Sprint(randomPrefix, seed, ".yaml"))
}

func (g *generator) configure() {
	p := g.properties
	if g.dominant {
		p["resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
	}
	if g.mode == "mixed" {
		p["legacy-queue-mode.enabled"] = "false"
	}
	if g.gpus {
		p["yarn.resource-types"] = "yarn.io/gpu"
	}
	p["yarn.scheduler.minimum-allocation-mb"] = oneOf(g, "1024", "1024", "512")
	p["yarn.cluster.max-application-priority"] = "5"
	p["maximum-am-resource-percent"] = oneOf(g, "0.1", "0.3", "1")
	p["per-node-heartbeat.maximum-offswitch-assignments"] = oneOf(g, "1", "1", "4")
	if g.chance(15) {
		p["user."+oneOf(g, users...)+".max-parallel-apps"] = "1"
	}
	if g.preempts {
		p["yarn.resourcemanager.scheduler.monitor.enable"] = "true"
		p[preemptionKey+"total_preemption_per_round"] = oneOf(g, "1", "0.5")
		p[preemptionKey+"natural_termination_factor"] = oneOf(g, "1", "1", "0.5")
		p[preemptionKey+"max_wait_before_kill"] = "3000"
		p[preemptionKey+"max_ignored_over_capacity"] = oneOf(g, "0.1", "0")
	} else if g.chance(15) {
		p["reservations-continue-look-all-nodes"] = "false"
	}
	if g.label {
		p["root.accessible-node-labels.x.capacity"] = map[string]string{"percent": "100", "weight": "1w"}[g.mode]
	}
	g.branch("root", 1, 96<<10, g.label)
}

// branch gives a parent children, which share some MB if capacities are absolute.
func (g *generator) branch(parent string, depth int, memory int, label bool) {
	shares := oneOf(g, []int{50, 50}, []int{70, 30}, []int{20, 80}, []int{50, 30, 20}, []int{25, 25, 50}, []int{10, 40, 35, 15})
	if !g.preempts && g.chance(20) {
		g.properties[parent+".ordering-policy"] = "priority-utilization"
	}
	var names []string
	for i, share := range shares {
		name := fmt.Sprintf("%s%c", strings.TrimPrefix(parent[strings.LastIndex(parent, ".")+1:], "root"), 'a'+i)
		path, own := parent+"."+name, memory*share/100/1024*1024
		names = append(names, name)
		g.properties[path+".capacity"] = g.capacity(share, own)
		g.properties[path+".priority"] = oneOf(g, "0", "0", "1")
		if g.mode != "absolute" && g.mode != "mixed" && g.chance(30) {
			g.properties[path+".maximum-capacity"] = fmt.Sprint(max(share, oneOf(g, 60, 75, 90)))
		}
		if label {
			g.properties[path+".accessible-node-labels.x.capacity"] = g.capacity(shares[len(shares)-1-i], 0)
		}
		if depth < 3 && g.chance(35-10*depth) {
			g.branch(path, depth+1, own, label)
		} else {
			g.leaf(path, label)
		}
	}
	g.properties[parent+".queues"] = strings.Join(names, ",")
}

func (g *generator) capacity(share, memory int) string {
	absolute := fmt.Sprintf("[memory=%d,vcores=%d]", memory, memory/1024)
	switch g.mode {
	case "weight":
		return fmt.Sprint(share/5, "w")
	case "absolute":
		return absolute
	case "mixed":
		return oneOf(g, fmt.Sprint(share), fmt.Sprint(share/5, "w"), fmt.Sprintf("[memory=%d,vcores=%dw]", memory/4, share/5), fmt.Sprintf("[memory=%d%%,vcores=%d%%]", share, share))
	default:
		return fmt.Sprint(share)
	}
}

func (g *generator) leaf(path string, label bool) {
	if g.leaves = append(g.leaves, path); label {
		g.labelled = append(g.labelled, path)
	}
	p := g.properties
	p[path+".user-limit-factor"] = oneOf(g, "1", "2", "10", "100", "-1")
	p[path+".minimum-user-limit-percent"] = oneOf(g, "100", "100", "50", "25")
	p[path+".ordering-policy"] = oneOf(g, "fifo", "fifo", "fair")
	if g.chance(15) && p[path+".minimum-user-limit-percent"] != "100" {
		p[path+".user-settings."+oneOf(g, users...)+".weight"] = oneOf(g, "2", "0.5")
	}
	if g.chance(10) {
		p[path+".max-parallel-apps"] = oneOf(g, "1", "2")
	}
	if g.preempts && g.chance(10) {
		p[path+".disable_preemption"] = "true"
	}
}

func (g *generator) nodeGroup(name string, count int, label string) fields {
	gb := oneOf(g, 8, 12, 16, 32)
	// Hadoop's memory-only calculator would over-commit cores, so there they are plenty.
	group := fields{"name": name, "count": count, "memory": fmt.Sprint(gb, "G"), "vcores": 256}
	if g.dominant && g.preempts {
		group["vcores"] = gb
	} else if g.dominant {
		group["vcores"] = oneOf(g, 8, 16, 32)
	}
	if g.gpus {
		group["resources"] = fields{"yarn.io/gpu": 32}
	}
	if label != "" {
		group["label"] = label
	}
	for i := range count {
		g.nodes = append(g.nodes, fmt.Sprint(name, "-", i+1))
	}
	return group
}

func (g *generator) play() {
	g.steps = append(g.steps, fields{"expect": fields{}})
	for range 3 + g.IntN(7) {
		switch {
		case len(g.apps) < 2 || g.chance(65):
			g.submit()
		case g.preempts:
			g.steps = append(g.steps, g.kill(oneOf(g, g.apps...)))
		default:
			g.steps = append(g.steps, g.upset())
		}
		if g.preempts {
			// Hadoop's preemption can take a grace period for each container, and both should come to rest.
			g.steps = append(g.steps, fields{"advance": "400s"})
		} else if g.chance(50) {
			g.steps = append(g.steps, fields{"advance": oneOf(g, "3s", "10s", "40s")}, fields{"expect": fields{}})
		}
	}
	g.steps = append(g.steps, fields{"advance": "240s"})
}

func (g *generator) submit() {
	name, queue := fmt.Sprint("app", len(g.steps)), oneOf(g, g.leaves...)
	g.apps = append(g.apps, name)
	submit := fields{"app": name, "user": oneOf(g, users...), "queue": queue, "priority": oneOf(g, 0, 0, 0, 3)}
	if !g.preempts && g.chance(50) {
		submit["am"] = fields{"memory": oneOf(g, "1G", "2G")}
	}
	var asks []fields
	for priority := range oneOf(g, 1, 1, 2) {
		ask := fields{"count": oneOf(g, 2, 5, 20, 100), "memory": "1G", "priority": priority + 1}
		if !g.preempts {
			ask["memory"] = oneOf(g, "1G", "1G", "2G", "1500M", "3G")
			if g.dominant {
				ask["vcores"] = oneOf(g, 1, 1, 2, 3)
			}
			if g.gpus && g.chance(50) {
				ask["resources"] = fields{"yarn.io/gpu": 1}
			}
			if g.chance(25) {
				ask["duration"] = oneOf(g, "5s", "20s")
			}
		}
		if slices.Contains(g.labelled, queue) && g.chance(40) {
			ask["label"] = "x"
		}
		asks = append(asks, ask)
	}
	submit["asks"] = asks
	g.steps = append(g.steps, fields{"submit": submit})
}

func (g *generator) upset() fields {
	app, leaf := oneOf(g, g.apps...), oneOf(g, g.leaves...)
	switch g.IntN(7) {
	case 0:
		return g.kill(app)
	case 1:
		return fields{"set_priority": fields{"app": app, "priority": 4}}
	case 2:
		return fields{"add_node": g.nodeGroup(fmt.Sprint("added", len(g.steps)), 1, "")}
	case 3:
		// The first node stays, so that the default partition is never empty.
		if len(g.nodes) > 1 {
			at := 1 + g.IntN(len(g.nodes)-1)
			gone := g.nodes[at]
			g.nodes = slices.Delete(g.nodes, at, at+1)
			return fields{"remove_node": gone}
		}
	case 4:
		return fields{"configure": fields{leaf + ".state": "STOPPED"}}
	}
	limits := slices.DeleteFunc(slices.Sorted(maps.Keys(g.properties)), func(key string) bool { return !strings.HasSuffix(key, "user-limit-factor") })
	return fields{"configure": fields{oneOf(g, limits...): oneOf(g, "1", "3")}}
}

func (g *generator) kill(app string) fields {
	g.apps = slices.DeleteFunc(g.apps, func(name string) bool { return name == app })
	return fields{"kill": app}
}
