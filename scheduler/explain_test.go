package scheduler_test

import (
	"errors"
	"strings"
	"testing"

	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

func TestExplainNamesTheLimitItsArithmeticAndTheSetting(t *testing.T) {
	labelled := func(c *Cluster) uint32 {
		sub := JobOf("ana", "a", 1, Size(1, 1))
		sub.Label = "x"
		return c.Start(sub)
	}
	for name, test := range map[string]struct {
		settings []string
		setUp    func(*Cluster) uint32
		reason   scheduler.Reason
		words    []string
	}{
		"served": {nil, func(c *Cluster) uint32 { return c.Job("ana", "a", 1, 1) }, scheduler.NotWaiting, []string{"has all"}},
		"the AM limit": {
			nil, func(c *Cluster) uint32 { master(c, "ana", "a", 2); return master(c, "ben", "a", 2) },
			scheduler.MasterLimit, []string{"not yet", "hold 2G (ana 2G)", "AM limit of 2G", "root.a.maximum-am-resource-percent"},
		},
		"the user's AM limit": {
			[]string{"root.a.maximum-am-resource-percent=0.5", "root.a.user-limit-factor=0.2"},
			func(c *Cluster) uint32 { master(c, "ana", "a", 2); return master(c, "ana", "a", 2) },
			scheduler.UserMasterLimit, []string{"limit of 2G", "× 0.5 × user-limit-factor 0.2"},
		},
		"parallel apps": {
			[]string{"root.max-parallel-apps=1"}, func(c *Cluster) uint32 { c.Job("ana", "b", 1, 1); return c.Job("ana", "a", 1, 1) },
			scheduler.MaxParallelApps, []string{"queue root runs 1 apps", "root.max-parallel-apps"},
		},
		"the user limit, with an idle sibling": {
			[]string{"root.a.capacity=50", "root.b.capacity=50"}, func(c *Cluster) uint32 { return c.Job("ana", "a", 99, 1) },
			scheduler.UserLimit, []string{"ana holds 11G", "limit of 10G", "10G × user-limit-factor 1", "root.a.user-limit-factor"},
		},
		"the queue's maximum": {
			[]string{"root.b.maximum-capacity=20", "user-limit-factor=-1"}, func(c *Cluster) uint32 { return c.Job("ana", "b", 99, 1) },
			scheduler.QueueMaximum, []string{"not yet", "holds 4G (ana 4G)", "root.b.maximum-capacity"},
		},
		"larger than the queue": {
			[]string{"root.b.maximum-capacity=20"}, func(c *Cluster) uint32 { return c.Job("ana", "b", 1, 5) },
			scheduler.QueueMaximum, []string{"never", "5G", "4G of 20G"},
		},
		"a label without capacity": {
			[]string{"root.a.accessible-node-labels.x.maximum-capacity=0", "root.b.accessible-node-labels.x.capacity=100", "root.accessible-node-labels.x.capacity=100"},
			func(c *Cluster) uint32 { c.Node("l", Size(8, 8), "x"); return labelled(c) },
			scheduler.QueueMaximum, []string{"never", "root.a.accessible-node-labels.x.maximum-capacity"},
		},
		"a label without nodes": {[]string{"root.a.accessible-node-labels=x"}, labelled, scheduler.NoPartition, []string{"never", "with the label x"}},
		"a full cluster": {
			[]string{"user-limit-factor=-1"}, func(c *Cluster) uint32 { c.Job("ben", "b", 99, 1); c.Schedule(); return c.Job("ana", "a", 1, 1) },
			scheduler.ClusterFull, []string{"root.b 20G", "0M of its guaranteed", "scheduler.monitor.enable"},
		},
		"fragments": {
			nil, func(c *Cluster) uint32 { c.Job("ana", "a", 2, 6); c.Schedule(); return c.Job("ana", "a", 1, 5) },
			scheduler.NoNodeFits, []string{"not yet", "most on one is <4G", "is reserved for it"},
		},
		"the large node has gone": {
			nil, func(c *Cluster) uint32 {
				defer c.RemoveNode(c.Node("large", Size(64, 64), ""), modelpb.NodeState_NODE_STATE_LOST)
				return c.Job("ana", "a", 1, 30)
			},
			scheduler.NoNodeFits, []string{"never", "at most <10G"},
		},
		"silent nodes": {
			nil, func(c *Cluster) uint32 { c.NodeDied("n1"); c.NodeDetached(2); return c.Job("ana", "a", 1, 1) },
			scheduler.NodesSkipped, []string{"all 2 nodes", "n2 (its agent has disconnected)"},
		},
		"behind a larger ask": {
			[]string{"root.a.maximum-capacity=90"}, func(c *Cluster) uint32 { c.Job("ana", "a", 3, 7); return c.Job("ben", "a", 1, 1) },
			scheduler.QueueOrder, []string{"kept for application_"},
		},
	} {
		c := queueA(t, 90, test.settings...)
		c.Nodes(2, 10)
		app := test.setUp(c)
		c.Schedule()
		why := c.Explain(app)
		for _, word := range test.words {
			if why.Reason != test.reason || !strings.Contains(why.Message, word) || why.Never != (test.words[0] == "never") {
				t.Errorf("%s: got %+v, want %s with %q", name, why, test.reason, word)
			}
		}
	}
}

func try(c *Cluster, settings ...string) (scheduler.Diff, error) {
	properties := Properties(settings...)
	cfg, _, err := config.Parse(properties)
	c.Must(err)
	c.Drain()
	fork := c.Fork()
	c.Must(fork.Fill(c.State().Clone()))
	diff, err := fork.Try(properties, cfg)
	if len(c.Undrained()) > 0 {
		c.T.Fatal("the trial changed the live state")
	}
	return diff, err
}

func TestATrialTellsWhatAConfigurationWouldChange(t *testing.T) {
	live := []string{"root.queues=a,b,c", "root.a.capacity=80", "root.b.capacity=10", "root.c.capacity=10", "user-limit-factor=-1"}
	c := New(t, Properties(live...))
	c.Nodes(2, 10)
	running := c.Job("ana", "a", 20, 1)
	c.Schedule()
	waiting := c.Job("ben", "b", 20, 1)

	if diff, err := try(c, live...); err != nil || len(diff.Queues)+len(diff.Apps) > 0 || diff.Incomplete {
		t.Errorf("the live configuration gave %+v and %v", diff, err)
	}
	if _, err := try(c, "root.queues=a", "root.a.capacity=100"); !errors.Is(err, scheduler.ErrRefused) {
		t.Errorf("removing a queue with an app gave %v", err)
	}
	diff, err := try(c, "root.queues=a,b", "root.a.capacity=25", "root.b.capacity=75", "user-limit-factor=-1", "yarn.resourcemanager.scheduler.monitor.enable=true")
	c.Must(err)
	if len(diff.Queues) != 3 || diff.Queues[2].After != nil || diff.Queues[2].Before.Queue.Path != "root.c" {
		t.Fatalf("the queues change as %+v", diff.Queues)
	}
	wantGB(c, "b's new guarantee", diff.Queues[1].After.Guaranteed, 15)
	if a, b := diff.Apps[0], diff.Apps[1]; a.App.Number != running || a.Preempted != 15 || a.ContainersAfter != 5 || a.Starts ||
		b.App.Number != waiting || !b.Starts || b.ContainersBefore != 0 || b.ContainersAfter != 15 {
		t.Fatalf("the apps change as %+v", diff.Apps)
	}
}
