package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"capstan/scheduler"
	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

// busy has an even split among some queues, and jobs that together want more than there is.
func busy(b *testing.B, nodes, queues, apps int) *Cluster {
	var shares []string
	for i := range queues {
		shares = append(shares, fmt.Sprint("q", i, "=", 100/float64(queues)))
	}
	properties, err := config.Starter(strings.Join(shares, ","))
	if err != nil {
		b.Fatal(err)
	}
	properties["yarn.scheduler.capacity.maximum-applications"] = "100000"
	c := New(b, properties)
	c.Nodes(nodes, 64)
	for i := range apps {
		c.Job(fmt.Sprint("user", i%1000), fmt.Sprint("q", i%queues/2), scheduler.MaxTasks, 1)
	}
	return c
}

func place(c *Cluster, n int) {
	for range n {
		if request, ok := c.Propose(c.Walker); !ok || c.Commit(request) != scheduler.Accepted {
			return
		}
	}
}

var sizes = [][3]int{{500, 2, 20}, {5000, 100, 1000}, {5000, 2000, 10_000}}

// BenchmarkAllocation times one container's search, commit and exit.
func BenchmarkAllocation(b *testing.B) {
	for _, size := range sizes {
		b.Run(fmt.Sprint("nodes, queues, apps=", size), func(b *testing.B) {
			c := busy(b, size[0], size[1], size[2])
			for n := 0; b.Loop(); n++ {
				if place(c, 1); n%1000 == 999 {
					for _, order := range c.TakeOrders() {
						c.ContainerExited(order.Node, scheduler.Exit{ID: order.ID})
					}
					c.Drain()
				}
			}
		})
	}
}

// BenchmarkOnAFullCluster times what holds the draft for longest, when half the queues have everything and the others begin to ask.
func BenchmarkOnAFullCluster(b *testing.B) {
	for _, size := range sizes {
		c := busy(b, size[0], size[1], size[2])
		place(c, 64*size[0])
		for i := size[1] / 2; i < size[1]; i++ {
			c.Job("late", fmt.Sprint("q", i), 1000, 4)
		}
		c.Amend("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=3600000")
		for _, work := range []struct {
			name string
			do   func()
		}{
			{"preemption round", func() {
				c.Advance(c.Now() + 3000)
				c.Heartbeat()
				c.Tick(func(string) bool { return true })
				c.Drain()
			}},
			{"explain", func() { c.Explain(c.State().LastApp) }},
			{"configure", func() { c.Must(c.Configure(c.State().Properties(), c.Config(), "")) }},
			{"takeover", c.Failover},
		} {
			b.Run(fmt.Sprint(work.name, size), func(b *testing.B) {
				for b.Loop() {
					work.do()
				}
			})
		}
	}
}
