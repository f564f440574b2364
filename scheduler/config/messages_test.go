package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	for extra, want := range map[string]string{
		"root.b.capacity=70":                         "children of root add up to 110%, not 100%; adjust " + prefix + "root.<child>.capacity for one of: a=40%, b=70%",
		"root.a.capacity=30; root.b.capacity=70.5":   "add up to 100.5%",
		"root.a.x.capacity=0; root.a.y.capacity=0":   "children of root.a add up to 0%",
		"root.a.capacity=0; root.b.capacity=100":     "but it has no capacity itself",
		"root.b.accessible-node-labels.g.capacity=5": "add up to 5% of label g",
		"root.accessible-node-labels.g.capacity=100": "add up to 0% of label g",
		"root.a.capacity=NaN":                        "root.a.capacity is NaN; give a number from 0 to 100",
		"root.b.capacity=60,0":                       "give a number from 0 to 100",
		"root.b.capacity=${env.SHARE}":               "refers to ${env.SHARE}, which has no value",
		"root.queues=a,b,a":                          "lists a twice",
		"root.queues=a,b,c d":                        `lists "c d"`,
		"root.queues=a,b,c.d":                        "lists c.d",
		"root.b.state=DRAINING":                      "give RUNNING or STOPPED",
		"root.state=STOPPED; root.a.x.state=RUNNING": "but root.a is STOPPED",
		"root.b.ordering-policy=drf":                 "a leaf queue takes fifo or fair",
		"root.a.ordering-policy=drf":                 "a parent queue takes utilization",
		"root.b.user-limit-factor=-2":                "or -1 for no cap",
		"resource-calculator=Dominant":               "give org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
		"maximum-applications=1e4":                   "give a whole number",
		"schedule-asynchronously.maximum-threads=65": "from 1 to 64",
		"root.b.maximum-allocation=memory=lots":      "holds memory=lots",
		"root.b.state=RUNNING\x00":                   "control characters",

		"root.a.accessible-node-labels=g; root.a.x.accessible-node-labels=*":            "root.a may not use every label",
		"root.a.accessible-node-labels=g; root.a.x.accessible-node-labels=h":            "lists h, which root.a may not use",
		"root.b.accessible-node-labels=g; root.b.default-node-label-expression=h":       "comes to h, which the queue may not use",
		"root.b.default-node-label-expression=g&&h":                                     "a label is one word",
		"yarn.scheduler.minimum-allocation-mb=0":                                        "from 1 to",
		"yarn.scheduler.maximum-allocation-mb=512":                                      "below the minimum allocation of 1024",
		"yarn.scheduler.maximum-allocation-mb=2048; root.b.maximum-allocation-mb=4096":  "above the cluster's maximum allocation of 2048",
		"root.b.maximum-allocation=a=1,b=1,c=1,d=1,e=1,f=1":                             "at most 8 types",
		"yarn.nm.liveness-monitor.expiry-interval-ms=10":                                "lost between heartbeats",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=99999999999999999999h": "up to a year",
	} {
		cfg, _, err := Parse(settings(nested + extra))
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", extra, err, want)
		}
		if cfg == nil || len(cfg.Queues) != 5 || cfg.MinimumAllocation["memory-mb"] < 1 || cfg.Async.Threads < 1 {
			t.Errorf("%s: no usable configuration beside the error", extra)
		}
	}
}

func TestEveryProblemIsListedOnceWithoutItsConsequences(t *testing.T) {
	_, _, err := Parse(settings(nested + "root.a.capacity=x; root.b.state=off; yarn.scheduler.minimum-allocation-mb=${small}"))
	if err == nil || strings.Count(err.Error(), "\n") != 3 {
		t.Errorf("got %v, want three problems", err)
	}
}

func TestNoQueuesGiveNoConfiguration(t *testing.T) {
	for _, text := range []string{"", "root.queues= , ", "root.default.capacity=100"} {
		if cfg, _, err := Parse(settings(text)); cfg != nil || !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), "root.queues") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestBounds(t *testing.T) {
	deep, labels := Properties{}, []string{}
	for i := range maxDepth + 1 {
		deep[prefix+"root"+strings.Repeat(".q", i)+".queues"] = "q"
	}
	for i := range maxLabels + 1 {
		labels = append(labels, fmt.Sprint("l", i))
	}
	for want, properties := range map[string]Properties{
		"past 10000 queues":   wide(maxQueues),
		"keep to 32 levels":   deep,
		"past 1000 labels":    settings(twoLeaves + keyNonExclusive + "=" + strings.Join(labels, ",")),
		"under 3 MiB":         settings(twoLeaves + "queue-mappings=" + strings.Repeat("x", 3<<20)),
		"use 1 to 1024 bytes": settings(twoLeaves + strings.Repeat("k", 2000) + "=1"),
	} {
		if _, _, err := Parse(properties); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 10_000 {
			t.Errorf("got %.500v, want a short message with %q", err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for extra, want := range map[string]string{
		"root.a.maximum-capactiy=75":                   "did you mean " + prefix + "root.a.maximum-capacity?",
		"root.b.accessible-node-labels.g.capacty=1":    "did you mean " + prefix + "root.b.accessible-node-labels.g.capacity?",
		"root.b.accessible-node-label.g.capacity=1":    "did you mean " + prefix + "root.b.accessible-node-labels.g.capacity?",
		"b.user-limit-factor=2":                        "did you mean " + prefix + "root.b.user-limit-factor?",
		"yarn.scheduler.capactiy.root.b.state=STOPPED": "did you mean " + prefix + "root.b.state?",
		"root.resource-calculator=x":                   "did you mean " + keyCalculator + "?",
		"yarn.scheduler.minimum-alocation-mb=1":        "did you mean " + keyMinimumMB + "?",
		"colour=blue":                                  "colour is not a known key, and has no effect; remove it",
		"root.c.capacity=5; root.c.d.state=RUNNING":    "there is no queue root.c; list it in " + prefix + "root.queues",
		"root.a.user-limit-factor=2":                   "no effect on a parent queue",
		"root.a.ordering-policy=fair":                  "no effect on a parent queue",
		"root.capacity=50":                             "root always has 100",
		"root.b.maximum-capacity=10":                   "guarantees 60% of the partition, but the queue may never use more than 10%",
		"maximum-am-resource-percent=10":               "10% is 0.1",
		"multi-node-placement-enabled=yes":             "counts as false",
		"maximum-applications=9":                       "root.a.x refuses every app: its app limit, 10% of 9, rounds to 0",
		"root.b.user-limit-factor=0.0001":              "app limit per user, 6000 x 100% x 0.0001, rounds to 0",

		"root.b.accessible-node-labels=; root.b.accessible-node-labels.g.capacity=100":                 "a label that it may not use",
		"root.b.accessible-node-labels.g.capacity=100; root.a.x.accessible-node-labels.g.capacity=100": "a share of nothing",
	} {
		_, warnings, err := Parse(settings(nested + extra))
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("%s:\n got %q, %v\nwant %s", extra, warnings, err, want)
		}
	}
}

func TestHarmlessSettingsPassInSilence(t *testing.T) {
	for _, extra := range []string{
		"root.a.capacity=30; root.b.capacity=70.005",
		"root.a.x.capacity=0; root.a.y.capacity=0; root.a.allow-zero-capacity-sum=true; root.a.state=STOPPED",
		"root.capacity=100.0; root.b.acl_submit_applications=*; queue-mappings=  ; node-locality-delay=40",
		"root.b.maximum-application-lifetime=-1; root.b.disable_preemption=FALSE; root.a.user-limit-factor=1.0",
		"schedule-asynchronously.scheduling-interval-ms=10; yarn.resource-types=yarn.io/gpu",
	} {
		if _, warnings, err := Parse(settings(nested + extra)); err != nil || len(warnings) > 0 {
			t.Errorf("%s: got %q, %v", extra, warnings, err)
		}
	}
}
