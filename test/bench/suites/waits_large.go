package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"capstan/cluster/dev"
	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/site"
	"capstan/rpc/wire"
	"capstan/scheduler/config"
	"capstan/test/bench/plan"
	"capstan/test/hadoop/mimic"
)

func (s *session) waitsOnALargeCluster(ctx context.Context) error {
	const room = 100_000
	p := withRoomFor(room, plan.Deep())
	return s.withFleet(ctx, p, dev.Shape{YARN: true}, sharedStream, func(ctx context.Context, c *servers, f *fleet) error {
		if err := c.fill(ctx, p, f); err != nil {
			return err
		}
		reads, err := s.reads(ctx, c, p)
		apply := c.command(ctx, "config-apply", 1, "applied as version", "config", "apply", s.file("changed.xml"))
		for _, read := range append(reads, apply, wait{"nothing", func() error { wire.Pause(ctx, time.Second); return nil }}) {
			gap, failure := f.gapDuring(read.do)
			if err = cmp.Or(err, failure, s.printAlone(read.name, "stall_ms", milliseconds(gap)...)); err != nil {
				return err
			}
		}
		if err := os.WriteFile(s.file("changed.xml"), changed(p, 0), 0o600); err != nil {
			return err
		}
		f.look(f.books.HoldAll)
		if err := plan.Await(ctx, "the cluster to fill", func() (bool, error) { held, err := c.containers(ctx); return held == room, err }); err != nil {
			return err
		}
		return cmp.Or(s.rest(ctx, c, "full-cluster"), s.time(5, reads...), s.changes(ctx, c, p))
	})
}

func (s *session) reads(ctx context.Context, c *servers, p *plan.Plan) ([]wait, error) {
	apps, err := c.admin.AllApps(ctx, false)
	hadoop, unread := mimic.Read(c.HadoopConfDir())
	settings, unparsed := site.ReadSettings(c.HadoopConfDir())
	if err = errors.Join(err, unread, unparsed, os.WriteFile(s.file("changed.xml"), changed(p, 1), 0o600)); err != nil {
		return nil, err
	}
	get := func(name string, count int, text, path string) wait {
		return wait{name, func() error {
			reply, err := http.Get("http://" + settings.Get("yarn.resourcemanager.webapp.address.rm1").Value + path) //nolint:noctx // The server bounds it.
			if err != nil {
				return err
			}
			defer func() { _ = reply.Body.Close() }()
			body, err := io.ReadAll(reply.Body)
			return cmp.Or(err, holds(body, count, text))
		}}
	}
	return []wait{
		c.command(ctx, "app-list", len(apps), "application_", "app", "list"),
		get("rest-apps", len(apps), `"id":"application_`, "/ws/v1/cluster/apps"),
		{"hadoop-apps", func() error {
			client, reply := hadoop.Client("reader"), &hadooppb.GetApplicationsResponse{}
			defer client.Close()
			if err := client.Call(ctx, "getApplications", &hadooppb.GetApplicationsRequest{}, reply); err != nil || len(reply.GetApplications()) != len(apps) {
				return cmp.Or(err, fmt.Errorf("%d apps are listed", len(reply.GetApplications())))
			}
			return nil
		}},
		c.command(ctx, "node-list", len(p.Nodes), "sim-", "node", "list"),
		c.command(ctx, "queue-list", len(p.Queues), "\n", "queue", "list"),
		get("rest-scheduler", len(p.Queues), `"queuePath"`, "/ws/v1/cluster/scheduler"),
		get("jmx", len(p.Queues), "QueueMetrics", "/jmx"),
		c.command(ctx, "app-why", 1, "]\n", "app", "why", apps[len(apps)/2].GetId()),
		c.command(ctx, "config-diff", 1, "maximum-applications", "config", "diff", s.file("changed.xml")),
		c.command(ctx, "snapshot-save", 1, "\n", "snapshot", "save", s.file("backup")),
	}, nil
}

func (s *session) file(name string) string { return filepath.Join(s.dir, name) }

// changed returns a plan's configuration, with a setting that differs for each step.
func changed(p *plan.Plan, step int) []byte {
	properties := config.Properties(maps.Clone(p.Properties))
	properties["yarn.scheduler.capacity.maximum-applications"] = fmt.Sprint(1_000_000 + step)
	return properties.XML()
}

func (s *session) changes(ctx context.Context, c *servers, p *plan.Plan) error {
	step := 1
	apply := c.command(ctx, "config-apply", 1, "applied as version", "config", "apply", s.file("changed.xml"))
	restore := c.command(ctx, "snapshot-restore", 1, "\n", "snapshot", "restore", s.file("backup"), "--name", serverName(0), "--data-dir", s.file("restored"))
	return s.time(3,
		c.command(ctx, "config-check", len(p.Queues), "root.", "config", "check", s.file("changed.xml")),
		wait{apply.name, func() error {
			step++
			return cmp.Or(os.WriteFile(s.file("changed.xml"), changed(p, step), 0o600), apply.do())
		}},
		wait{restore.name, func() error { return cmp.Or(restore.do(), os.RemoveAll(s.file("restored"))) }},
		wait{"restart-all", func() error {
			for position := range 3 {
				if err := c.killer(serverName(position))(); err != nil {
					return err
				}
			}
			return cmp.Or(c.Down(), c.Up(ctx))
		}})
}

// rest measures what a cluster does while nothing can be placed.
func (s *session) rest(ctx context.Context, c *servers, name string) error {
	const window = 10 * time.Second
	wire.Pause(ctx, 3*time.Second)
	before, err := c.leader(ctx)
	began, unread := cpuOf(c.process(before.GetName()).PID)
	wire.Pause(ctx, window)
	ended, gone := cpuOf(c.process(before.GetName()).PID)
	after, lost := c.leader(ctx)
	return cmp.Or(err, unread, gone, lost,
		s.printAlone(name, "leader_cpu_percent", 100*float64(ended-began)/float64(window)),
		s.printAlone(name, "log_entries", float64(after.GetLastIndex()-before.GetLastIndex())))
}

// cpuOf reads utime and stime, which Linux gives in hundredths of a second.
func cpuOf(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	return (user + system) * 10 * time.Millisecond, err
}
