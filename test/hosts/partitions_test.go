//go:build hosts && linux

package hosts

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"capstan/rpc/wire"
)

func TestPartitions(t *testing.T) {
	c := startCluster(t)
	// This task must outlast every failover.
	job := c.ok("run", "--detach", "sh", "-c", `echo $CAPSTAN_NODE $$ >> "$0"; exec sleep 600`, c.path("starts"))
	first := c.awaitStart(1)
	stopWriting := c.keepWriting()

	c.isolateLeader(inbound, outbound)
	c.isolateLeader(inbound)
	c.isolateLeader(outbound)
	if starts := c.starts(); len(starts) != 1 || !first.running() {
		t.Errorf("the task did not outlast the failovers; it started as %v", starts)
	}
	c.isolateAgent(first)

	acknowledged := stopWriting()
	c.ok("app", "kill", job)
	c.checkWrites(acknowledged)
	c.awaitWhole()
}

// isolateLeader cuts the leader off from servers and agents. Clients still reach it.
func (c *cluster) isolateLeader(ways ...direction) {
	old, others := c.split(c.leader())
	c.Logf("cutting off %s: %v", old.Name, ways)
	for _, way := range ways {
		drop(old, way, others)
	}
	c.eventually("another leader", func() bool { return c.leader() != old.Name })
	if printed := c.ok("run", "echo", "served"); printed != "served" {
		c.Errorf("a task printed %q", printed)
	}
	c.eventually("packets to be dropped", func() bool { return dropping(old) })
	heal(old)
	c.awaitWhole()
}

// isolateAgent cuts off the node of a task. Only if gossip loses it too is it given up before ten minutes are over.
func (c *cluster) isolateAgent(task start) {
	cutOff, others := c.split(task.node)
	c.Logf("cutting off %s", cutOff.Name)
	drop(cutOff, inbound, others)
	drop(cutOff, outbound, others)
	c.awaitNode(node{Name: cutOff.Name, State: "LOST"})
	second := c.awaitStart(2)
	if second.node == task.node || !task.running() {
		c.Errorf("the task should run on as %v, and elsewhere too; it started as %v", task, second)
	}
	heal(cutOff)
	c.awaitWhole()
	c.eventually("the old copy to be killed", func() bool { return !task.running() })
	if !second.running() {
		c.Errorf("the new copy, %v, was killed", second)
	}
}

// A start is what one process of the lasting task has recorded.
type start struct{ node, pid string }

func (s start) running() bool {
	_, err := os.Stat("/proc/" + s.pid)
	return err == nil
}

func (c *cluster) starts() (starts []start) {
	text, _ := os.ReadFile(c.path("starts")) // It is missing until the first.
	for line := range strings.Lines(string(text)) {
		node, pid, _ := strings.Cut(strings.TrimSpace(line), " ")
		starts = append(starts, start{node, pid})
	}
	return starts
}

func (c *cluster) awaitStart(n int) start {
	c.eventually(fmt.Sprint("start ", n, " of the task"), func() bool { return len(c.starts()) >= n })
	return c.starts()[n-1]
}

// keepWriting submits one job after another. The function that stops it returns the acknowledged ids, by name.
func (c *cluster) keepWriting() (stop func() map[string]string) {
	ctx, cancel := context.WithCancel(c.Context())
	acknowledged, done := map[string]string{}, make(chan struct{})
	go func() {
		defer close(done)
		for n := 0; wire.Pause(ctx, 100*time.Millisecond); n++ {
			name := fmt.Sprint("write-", n)
			// A quorum is always there, so none may fail.
			if id, err := c.try("run", "--detach", "--timeout", patience.String(), "--name", name, "--memory", "128M", "true"); err != nil {
				c.Error(err)
			} else {
				acknowledged[name] = id
			}
		}
	}()
	stop = func() map[string]string {
		cancel()
		<-done
		return acknowledged
	}
	c.Cleanup(func() { stop() })
	return stop
}

func (c *cluster) checkWrites(acknowledged map[string]string) {
	c.Logf("%d writes were acknowledged", len(acknowledged))
	c.eventually("all work to end", func() bool { return len(c.report("app", "list").Apps) == 0 })
	found := map[string][]string{}
	for _, app := range c.report("app", "list", "--all").Apps {
		found[app.Name] = append(found[app.Name], app.ID+" "+app.State)
	}
	for name, id := range acknowledged {
		if len(found[name]) != 1 || found[name][0] != id+" FINISHED" {
			c.Errorf("%s was acknowledged as %s, and the cluster has %q", name, id, found[name])
		}
	}
	if len(acknowledged) == 0 {
		c.Error("nothing was written")
	}
}
