// Package importer learns the queues and labels of a running ResourceManager from its REST API.
//
// It only reads, and keeps nothing but the Capacity Scheduler's known keys, so no secret is
// carried over. Start with Import; queues.go rebuilds settings from the scheduler's report.
package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"capstan/scheduler/config"
)

const (
	prefix       = "yarn.scheduler.capacity."
	keyLegacy    = prefix + "legacy-queue-mode.enabled"
	keyRulesFile = prefix + "mapping-rule-json-file"

	// maxNamed bounds the keys that one gap names.
	maxNamed = 8
)

// Result is a capacity-scheduler.xml, which may yet be invalid.
type Result struct {
	Properties config.Properties
	// Gaps say what could not be learnt, and what to do about it.
	Gaps []string
}

// Import asks the ResourceManager at a base URL, in the name of a user.
func Import(ctx context.Context, address, user string) (*Result, error) {
	rm, err := newManager(address, user)
	if err != nil {
		return nil, err
	}
	report, err := rm.scheduler(ctx)
	if err != nil {
		return nil, err
	}
	// Either may be closed to this user, and the stored settings exist only with a mutable store.
	site, _ := rm.settings(ctx, "/conf")
	stored, unstored := rm.settings(ctx, api+"scheduler-conf")
	r := &Result{Properties: stored}
	if unstored != nil || stored[prefix+"root.queues"] == "" {
		r.rebuild(report, site)
		r.gap("the ResourceManager does not give out its settings (%v), so they were rebuilt from its report on the queues", unstored)
		r.gap("that report lacks the resource calculator, placement rules, users' weights and limits on parallel apps, ACLs for priorities, " +
			"size-based weights, limits on auto-created queues, wildcard templates, and cluster-wide keys such as legacy-queue-mode.enabled and maximum-applications; copy them from its capacity-scheduler.xml")
	}
	r.keepKnown()
	if err := r.addLabels(ctx, rm, site); err != nil {
		r.gap("no labels were taken: %v", err)
	}
	return r, ctx.Err()
}

func (r *Result) gap(format string, args ...any) {
	r.Gaps = append(r.Gaps, fmt.Sprintf(format, args...))
}

func (r *Result) rebuild(report *queue, site config.Properties) {
	// Some releases show the scheduler's keys here, as they were at the start. The report is newer on queues.
	r.Properties = config.Properties{}
	for key, value := range site {
		if strings.HasPrefix(key, prefix) && !strings.HasPrefix(key, prefix+"root.") {
			r.Properties[key] = value
		}
	}
	newRebuilder(r.Properties, report, site).add(report, nil, "root")
	// The report does not give the mode, but a mix of capacities betrays it, and so does an empty cluster.
	computed := report.anyLeaf(func(q *queue) bool { return slices.ContainsFunc(q.Partitions, partition.computed) })
	if _, _, err := config.Parse(r.Properties); err == nil && !computed {
		return
	}
	flexible := maps.Clone(r.Properties)
	flexible[keyLegacy] = "false"
	if _, _, err := config.Parse(flexible); err == nil {
		r.Properties = flexible
		r.gap("the queues seem to run with %s set to false; in that mode the report gives maximums as they come out now, so compare them with the file", keyLegacy)
	}
}

// keepKnown drops every other key, since anything may have been put beside the queues.
func (r *Result) keepKnown() {
	maps.DeleteFunc(r.Properties, func(key, _ string) bool { return !strings.HasPrefix(key, prefix) })
	if file := r.Properties[keyRulesFile]; file != "" {
		r.gap("the placement rules are in %s on the ResourceManager's host; copy it, and set %s", config.Shown(file), keyRulesFile)
		delete(r.Properties, keyRulesFile)
	}
	cfg, _, _ := config.Parse(r.Properties)
	var dropped []string
	for key := range r.Properties {
		if cfg != nil && !cfg.Knows(key) {
			dropped = append(dropped, config.Shown(key))
			delete(r.Properties, key)
		}
	}
	if slices.Sort(dropped); len(dropped) > 0 {
		r.gap("left out %d keys that are unknown or of no queue, such as %s", len(dropped), strings.Join(dropped[:min(len(dropped), maxNamed)], ", "))
	}
}

func (r *Result) addLabels(ctx context.Context, rm *manager, site config.Properties) error {
	var known struct {
		Labels []label `xml:"nodeLabelInfo"`
	}
	var placed struct {
		Nodes []struct {
			ID    string `xml:"key"`
			Label string `xml:"value>nodeLabelInfo>name"`
		} `xml:"nodeToLabels>entry"`
	}
	if err := rm.get(ctx, api+"get-node-labels", &known); err != nil {
		return err
	}
	// NodeManagers that report their own labels will report them again.
	if site["yarn.node-labels.configuration-type"] != "distributed" {
		if err := rm.get(ctx, api+"get-node-to-labels", &placed); err != nil {
			return err
		}
	}
	labels := config.NodeLabels{Exclusive: map[string]bool{}, Hosts: map[string]string{}}
	for _, l := range known.Labels {
		labels.Exclusive[l.Name] = l.Exclusive == nil || *l.Exclusive
	}
	for _, node := range placed.Nodes {
		labels.Hosts[strings.TrimSuffix(node.ID, ":0")] = node.Label
	}
	r.Properties = r.Properties.WithLabels(labels)
	return nil
}

type label struct {
	Name      string `xml:"name"`
	Exclusive *bool  `xml:"exclusivity"`
}
