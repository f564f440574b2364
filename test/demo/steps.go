package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

//go:embed capacity-scheduler.xml
var queues []byte

type demo struct {
	cli
	jobs      []job
	oldLeader string
}

type job struct {
	queue, id string
	tasks     int
}

func (d *demo) startCluster(ctx context.Context) error {
	heading("Start three servers and three agents")
	err := errors.Join(
		os.WriteFile(filepath.Join(d.dir, "capacity-scheduler.xml"), queues, 0o600),
		os.WriteFile(filepath.Join(d.dir, "task.sh"), []byte(taskScript), 0o600),
	)
	if err != nil {
		return err
	}
	return d.showAll(ctx, "dev up --agent-memory 10G --agent-vcores 10 --config capacity-scheduler.xml")
}

func (d *demo) borrow(ctx context.Context) error {
	heading("research is guaranteed 6G, and borrows what prod leaves idle")
	return d.submit(ctx, job{queue: "research", tasks: 48})
}

func (d *demo) compete(ctx context.Context) error {
	heading("prod arrives, and gets its 18G as research's tasks end")
	return d.submit(ctx, job{queue: "prod", tasks: 72})
}

// submit starts a job, and shows the queues once the job's has what it is guaranteed.
func (d *demo) submit(ctx context.Context, j job) (err error) {
	if j.id, err = d.show(ctx, fmt.Sprintf("run --detach --queue %s -n %d -- sh task.sh %[1]s", j.queue, j.tasks)); err != nil {
		return err
	}
	d.jobs = append(d.jobs, j)
	err = poll(ctx, func() (bool, error) {
		var report struct {
			Queues []struct {
				Path       string
				Guaranteed int `json:"guaranteed_mb"`
				Used       int `json:"used_mb"`
				Waiting    int `json:"pending_containers"`
			}
		}
		err := d.read(ctx, "queue list", &report)
		for _, q := range report.Queues {
			if q.Path == "root.teams."+j.queue {
				return q.Used >= q.Guaranteed || q.Waiting == 0, nil
			}
		}
		return false, errors.Join(fmt.Errorf("queue %s was not listed", j.queue), err)
	})
	if err != nil {
		return err
	}
	return d.showAll(ctx, "queue list")
}

func (d *demo) killLeader(ctx context.Context) error {
	heading("Kill the leader in mid-run")
	pid, err := d.findLeader(ctx)
	if err != nil {
		return err
	}
	say("$ kill -9 %d    # %s", pid, d.oldLeader)
	killed := time.Now()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		return err
	}
	if err := d.showAll(ctx, "run -- true"); err != nil {
		return err
	}
	failover := time.Since(killed).Round(time.Millisecond)
	fmt.Println()
	say("Failover took %v, from the kill until a new job had finished.\n", failover)
	return d.showAll(ctx, "app list")
}

func (d *demo) findLeader(ctx context.Context) (pid int, err error) {
	err = poll(ctx, func() (bool, error) {
		var status struct{ Leader string }
		err := d.read(ctx, "raft status", &status)
		d.oldLeader = status.Leader
		return status.Leader != "", err
	})
	if err != nil {
		return 0, err
	}
	var status struct {
		Processes []struct {
			Name    string
			PID     int
			Running bool
		}
	}
	err = d.read(ctx, "dev status", &status)
	for _, p := range status.Processes {
		if p.Name == d.oldLeader && p.Running && p.PID > 0 {
			return p.PID, nil
		}
	}
	return 0, errors.Join(fmt.Errorf("the leader, %s, is not running", d.oldLeader), err)
}

func (d *demo) finish(ctx context.Context) error {
	heading("Both jobs finish under the new leader")
	for _, j := range d.jobs {
		if err := d.showAll(ctx, "app wait "+j.id); err != nil {
			return err
		}
	}
	ledger, err := os.ReadFile(filepath.Join(d.dir, "ledger"))
	if err != nil {
		return err
	}
	tasks, err := audit(string(ledger), d.jobs)
	if err != nil {
		return err
	}
	fmt.Println()
	say("Each task wrote a line as it began and as it ended: all %d tasks ran exactly once.", tasks)
	return nil
}

func (d *demo) rejoin(ctx context.Context) error {
	heading("The old leader rejoins, and all replicas hold the same state")
	return d.showAll(ctx, "dev start "+d.oldLeader, "raft status", "raft verify")
}

func (d *demo) cleanUp(ctx context.Context) error {
	heading("Clean up")
	if err := d.showAll(ctx, "dev down --purge"); err != nil {
		return fmt.Errorf("%w; the cluster's CAPSTAN_HOME is %s", err, d.dir)
	}
	return os.RemoveAll(d.dir)
}
