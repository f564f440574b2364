package e2e

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/ipc"
	"capstan/test/hadoop/mimic"
)

// yarnCluster is a dev cluster with its Hadoop ports open, and NodeManagers that need no JVM.
type yarnCluster struct {
	shell
	*mimic.Cluster
	ctx      context.Context
	nodes    []*mimic.Node
	launches chan mimic.Launch
}

func newYarnCluster(t *testing.T, nodes int, settings string, flags ...string) *yarnCluster {
	t.Parallel()
	s := newShell(t)
	s.writeConfig("queues.xml", `root.queues=default
		root.default.capacity=100
		maximum-am-resource-percent=1
		yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=50
		yarn.scheduler.skip.node.multiplier=100
		`+settings)
	s.devUp(append([]string{"--yarn", "--config", "queues.xml"}, flags...)...)
	folder := report[struct {
		Folder string `json:"hadoop_conf_dir"`
	}](s, "dev", "status").Folder
	cluster, err := mimic.Read(folder)
	s.check(err)
	cluster.SleepCap = 50 * time.Millisecond
	ctx, stop := context.WithTimeout(t.Context(), 3*patience)
	c := &yarnCluster{shell: s, Cluster: cluster, ctx: ctx, launches: make(chan mimic.Launch, 1000)}
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	for range nodes {
		node, err := cluster.Node("127.0.0.1", mimic.Size(8192), c.launches)
		s.check(err)
		c.nodes = append(c.nodes, node)
		running.Go(func() {
			if err := node.Run(ctx); err != nil {
				t.Errorf("a NodeManager stopped: %v", err)
			}
		})
	}
	return c
}

func (c *yarnCluster) as(user string) mimic.Client {
	client := c.Client(user)
	c.Cleanup(client.Close)
	return client
}

// submit does so as ana.
func (c *yarnCluster) submit(adjust func(*hadooppb.ApplicationSubmissionContext)) *hadooppb.ApplicationId {
	c.Helper()
	id, err := c.as("ana").Submit(c.ctx, adjust)
	c.check(err)
	return id
}

func (c *yarnCluster) nextLaunch() mimic.Launch {
	c.Helper()
	select {
	case launch := <-c.launches:
		return launch
	case <-time.After(patience):
		c.Fatal("no master was launched")
		return mimic.Launch{}
	}
}

func (c *yarnCluster) register(own *hadooppb.Token) *mimic.Master {
	c.Helper()
	master := c.Master(own)
	c.Cleanup(master.Close)
	_, err := master.Register(c.ctx, "")
	c.check(err)
	return master
}

func (c *yarnCluster) awaitReport(user string, id *hadooppb.ApplicationId, what string, holds func(*hadooppb.ApplicationReport) bool) (report *hadooppb.ApplicationReport) {
	c.Helper()
	client := c.as(user)
	c.eventually(what, func() bool {
		var err error
		report, err = client.Report(c.ctx, id)
		c.check(err)
		return holds(report)
	})
	return report
}

// obtain asks for one container, and waits for it.
func (c *yarnCluster) obtain(master *mimic.Master) (granted *hadooppb.Container) {
	c.Helper()
	request := &hadooppb.AllocateRequest{Ask: []*hadooppb.ResourceRequest{mimic.Ask(0, 1, 1024)}}
	c.eventually("a container", func() bool {
		reply, err := master.Allocate(c.ctx, request)
		c.check(err)
		for _, granted = range reply.GetAllocatedContainers() {
			return true
		}
		request = &hadooppb.AllocateRequest{}
		return false
	})
	return granted
}

func (c *yarnCluster) raises(err error, class string, parts ...string) {
	c.Helper()
	if refusal, ok := errors.AsType[*ipc.Exception](err); !ok || !strings.HasSuffix(refusal.Class, class) {
		c.Fatalf("want %s, got %v", class, err)
	}
	c.contains(err.Error(), parts...)
}

func (c *yarnCluster) seen() (sum mimic.Seen) {
	for _, node := range c.nodes {
		seen := node.Seen()
		sum = mimic.Seen{
			Registrations: sum.Registrations + seen.Registrations, Starts: sum.Starts + seen.Starts, Stops: sum.Stops + seen.Stops, NewKeys: sum.NewKeys + seen.NewKeys,
			PeakMB: max(sum.PeakMB, seen.PeakMB), Containers: sum.Containers + seen.Containers, Apps: sum.Apps + seen.Apps,
		}
	}
	return sum
}
