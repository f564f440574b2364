package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	for extra, want := range map[string]string{
		"root.b.capacity=70":                          "children of root add up to 110%, not 100%; adjust " + prefix + "root.<child>.capacity for one of: a=40%, b=70%",
		"root.a.capacity=30; root.b.capacity=70.5":    "add up to 100.5%",
		"root.a.x.capacity=0; root.a.y.capacity=0":    "children of root.a add up to 0%",
		"root.a.capacity=0; root.b.capacity=100":      "but it has no capacity itself",
		"root.b.accessible-node-labels.g.capacity=5":  "add up to 5% of label g",
		"root.accessible-node-labels.g.capacity=100":  "add up to 0% of label g",
		"root.a.capacity=NaN":                         "root.a.capacity is NaN; give a number from 0 to 100",
		"root.b.capacity=60,0":                        "give a number from 0 to 100",
		"root.b.capacity=${env.SHARE}":                "refers to ${env.SHARE}, which has no value",
		"root.queues=a,b,a":                           "lists a twice",
		"root.queues=a,b,c d":                         `lists "c d"`,
		"root.queues=a,b,c.d":                         "lists c.d",
		"root.b.state=DRAINING":                       "give RUNNING or STOPPED",
		"root.state=STOPPED; root.a.x.state=RUNNING":  "but root.a is STOPPED",
		"root.b.ordering-policy=drf":                  "a leaf queue takes fifo or fair",
		"root.a.ordering-policy=drf":                  "a parent queue takes utilization",
		"root.b.user-limit-factor=-2":                 "or -1 for no cap",
		"resource-calculator=Dominant":                "give org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
		"maximum-applications=1e4":                    "give a whole number",
		"schedule-asynchronously.maximum-threads=65":  "from 1 to 64",
		"root.b.maximum-allocation=memory=lots":       "holds memory=lots",
		"root.b.capacity=3w":                          "mix percentages, weights or amounts among siblings",
		"root.b.capacity=10001w":                      "a weight up to 10000w",
		"root.b.capacity=[memory=50%,vcores=2w]":      "give amounts only, or set " + keyLegacyMode,
		"root.b.capacity=[memory=8GB]":                "holds memory=8GB",
		"root.b.capacity=[memory=1,vcores=2Gi]":       "holds vcores=2Gi",
		"root.b.maximum-capacity=2w":                  "a maximum cannot be a weight",
		"root.b.user-settings.ana.k.weight=2":         "is 2, above the 1 that root.b allows",
		"root.user-settings.ana.weight=2":             "above the 1 that root.a.x allows",
		"root.b.max-parallel-apps=-1":                 "from 0 to",
		"multi-node-sorting.policy=tight":             "names the policy tight, which has no class",
		"multi-node-sorting.policy.x.class=my.Sorter": "is my.Sorter, which Capstan does not have",
		"mapping-rule-format=yaml":                    "give legacy or json",
		"queue-mappings=u:ana":                        "write each rule as u:USER:QUEUE",
		"queue-mappings=u:ana:bb":                     "rule u:ana:bb, which cannot place an app: unknown queue bb; did you mean root.b?",
		"queue-mappings=u:ana:a":                      "root.a is a parent",
		"queue-mappings=u:ana:a.z":                    "root.a does not create it",
		"queue-mappings=u:%user:b.%user":              "root.b is a leaf",
		keyAppMappings + "=etl":                       "write each rule as NAME:QUEUE",
		keyIntraQueueOrder + "=oldest":                "give userlimit_first or priority_first",
		"root.b.state=RUNNING\x00":                    "control characters",

		"root.a.accessible-node-labels=g; root.a.x.accessible-node-labels=*":                                        "root.a may not use every label",
		"root.a.accessible-node-labels=g; root.a.x.accessible-node-labels=h":                                        "lists h, which root.a may not use",
		"root.b.accessible-node-labels=g; root.b.default-node-label-expression=h":                                   "comes to h, which the queue may not use",
		"root.b.default-node-label-expression=g&&h":                                                                 "a label is one word",
		"root.a.x.capacity=[memory=1]; root.a.y.capacity=[memory=1]":                                                "only one side has absolute capacities",
		"root.b.accessible-node-labels.g.capacity=[memory=1]":                                                       "absolute on only some of its partitions",
		"root.b.capacity=[memory=9]; root.b.maximum-capacity=[memory=8]":                                            "above the queue's maximum",
		"root.a.maximum-capacity=[memory=8]; root.a.x.maximum-capacity=[memory=9]":                                  "above the 8M, 0 vcores of root.a",
		"root.a.capacity=[memory=9]; root.b.capacity=0; root.a.x.capacity=[memory=5]; root.a.y.capacity=[memory=5]": "the children add up to 10M",
		"root.a.maximum-application-lifetime=60; root.a.x.default-application-lifetime=61":                          "above the queue's maximum lifetime of 1m0s",
		"root.b.acl_application_max_priority=[user=ana]":                                                            "write each entry like",
		"root.b.auto-queue-creation-v2.enabled=true; root.*.auto-queue-creation-v2.leaf-template.state=off":         "leaf-template.state is off",
		"root.b.auto-queue-creation-v2.enabled=true; root.b.team.ana.user-limit-factor=x":                           "ana.user-limit-factor is x",
		"root.b.auto-create-child-queue.enabled=true; root.b.leaf-queue-template.capacity=[memory=1]":               "use the same kind for both",
		"root.b.auto-create-child-queue.enabled=true; root.b.auto-create-child-queue.management-policy=x":           "which Capstan does not have",
		"mapping-rule-format=json; mapping-rule-json={":                                                             "is not JSON",
		"mapping-rule-format=json; mapping-rule-json-file=/etc/rules.json":                                          "which servers do not read",
		`mapping-rule-format=json; mapping-rule-json={"rules": [{"type": "group", "matches": "*"}]}`:                "rule 1: * cannot match groups",
		`mapping-rule-format=json; mapping-rule-json={"rules": [{"type": "user", "matches": "*", "policy": "x"}]}`:  "rule 1: policy is x",
		"yarn.scheduler.minimum-allocation-mb=0":                                                                    "from 1 to",
		"yarn.scheduler.maximum-allocation-mb=512":                                                                  "below the minimum allocation of 1024",
		"yarn.scheduler.maximum-allocation-mb=2048; root.b.maximum-allocation-mb=4096":                              "above the cluster's maximum allocation of 2048",
		"root.b.maximum-allocation=a=1,b=1,c=1,d=1,e=1,f=1":                                                         "at most 8 types",
		"yarn.nm.liveness-monitor.expiry-interval-ms=10":                                                            "lost between heartbeats",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=99999999999999999999h":                             "up to a year",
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

		"root.b.maximum-capacity=101":                                          "is above 100",
		"root.b.maximum-capacity=80":                                           "one user cannot reach this maximum",
		"root.b.maximum-capacity=[memory=1024]":                                "no effect unless the capacity is absolute too",
		"root.b.capacity=[memory=1024]":                                        "is a percentage beside absolute capacities",
		"legacy-queue-mode.enabled=false; root.b.capacity=70":                  "children add up to more than 100%",
		"root.b.accessible-node-labels=g":                                      "where root.b has no capacity",
		"root.b.default-node-label-expression=g":                               "asks for it would wait for ever",
		"root.a.accessible-node-labels=g":                                      "its nodes stay idle",
		"root.b.acl_submit_applications=ana":                                   "keeps nobody out, because root admits everyone",
		"root.b.acl_submit_applications=ana; yarn.acl.enable=false":            "ACLs have no effect while",
		"root.b.acl_administer_queue=ana, bo":                                  "makes groups of bo",
		"root.b.priority=1":                                                    "unless its parent's ordering-policy is priority-utilization",
		"root.b.default-application-priority=1":                                "lowered to the cluster's highest",
		"root.a.default-application-lifetime=60":                               "does not reach queues without a maximum lifetime",
		"user.ana.max-parallel-apps=0":                                         "no app that it covers ever starts",
		keyPerRound + "=0.5":                                                   "nothing is preempted, until " + keyMonitors,
		keyMonitorPolicies + "=my.Monitor":                                     "names my.Monitor, which Capstan does not run",
		PreemptionPrefix + "observe-only=true":                                 "did you mean " + keyObserveOnly,
		"root.b.reservable=true":                                               "advance booking",
		"workflow-priority-mappings=w:root.b:2":                                "priorities are not supported",
		"yarn.resourcemanager.placement-constraints.handler=scheduler":         "placement constraints are not supported",
		"yarn.resourcemanager.opportunistic-container-allocation.enabled=true": "opportunistic containers",
		"mapping-rule-json={}":                                                 "has no effect while " + keyRuleFormat + " is legacy",
		"queue-mappings=u:%user:%default":                                      "there is no queue root.default",
		"root.a.auto-queue-creation-v2.enabled=true":                           "beside children without weights",
		"root.b.auto-queue-creation-v2.template.capacity=2w":                   "no queue is auto-created there",
		"root.b.auto-queue-creation-v2.template.capacty=2w":                    "did you mean " + prefix + "root.b.auto-queue-creation-v2.template.capacity?",
		"root.b.auto-queue-creation-v2.queue-auto-removal.enable=false":        "no effect on a static queue",
		"root.b.auto-queue-creation-v2.enabled=true; root.b.auto-queue-creation-v2.template.capacity=20": "counts as 1w",
		"root.b.auto-queue-creation-v2.enabled=true; queue-mappings=u:%user:b.%usr":                      "a % is taken literally",
		"multi-node-sorting.policy=p; multi-node-sorting.policy.p.class=capstan.BinPacking":              "nodes are sorted only if",
		"root.b.accessible-node-labels=; root.b.accessible-node-labels.g.capacity=100":                   "a label that it may not use",
		"root.b.accessible-node-labels.g.capacity=100; root.a.x.accessible-node-labels.g.capacity=100":   "a share of nothing",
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
		"root.b.ordering-policy=fifo-for-pending-apps; root.a.x.disable_preemption=true; root.b.maximum-capacity=100",
		keyMonitors + "=true;" + PreemptionPrefix + "conservative-drf=true;" + keyPreemptionWait + "=0",
		"root.b.auto-queue-creation-v2.enabled=true; root.b.auto-queue-creation-v2.template.ordering-policy=fair; root.b.ana.capacity=3w",
		"schedule-asynchronously.scheduling-interval-ms=10; yarn.resource-types=yarn.io/gpu",
	} {
		if _, warnings, err := Parse(settings(nested + extra)); err != nil || len(warnings) > 0 {
			t.Errorf("%s: got %q, %v", extra, warnings, err)
		}
	}
}
