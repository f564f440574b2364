package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"capstan/proto/apipb"
	"capstan/rpc/client"
	"capstan/rpc/wire"
)

const (
	// readyPatience bounds a start whose context has no deadline.
	readyPatience = time.Minute
	// dyingPatience covers a process that has been killed but is not quite gone.
	dyingPatience = 300 * time.Millisecond
	checkTimeout  = 3 * time.Second
	// killGrace is shorter than an agent's default, which would hold up Down.
	killGrace = 3 * time.Second
	// agentStarted is what an agent logs once it has its directory and ports.
	agentStarted = "agent started"
)

// Up starts what is not running, on the same data and ports. It returns once a leader is
// serving and every agent is schedulable, or with the error of a process that has stopped.
func (c *Cluster) Up(ctx context.Context) error {
	return c.exclusively(ctx, func() error { return c.bringUp(ctx, c.members(Server, Agent)) })
}

// Start starts one process unless it is running. It waits for it to rejoin, or
// only for it to be up if too few servers run for a quorum.
func (c *Cluster) Start(ctx context.Context, name string) error {
	p, err := c.named(name)
	if err != nil {
		return err
	}
	return c.exclusively(ctx, func() error { return c.bringUp(ctx, []process{p}) })
}

// Launch starts one process unless it is running, and does not wait for it.
func (c *Cluster) Launch(ctx context.Context, name string) error {
	p, err := c.named(name)
	if err != nil {
		return err
	}
	return c.exclusively(ctx, func() error {
		_, err := c.launch([]process{p}, func(error) {})
		return err
	})
}

func (c *Cluster) bringUp(ctx context.Context, wanted []process) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readyPatience)
		defer cancel()
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	awaitExit(wanted, dyingPatience)
	launches, err := c.launch(wanted, fail)
	if err != nil {
		return err
	}
	return c.awaitReady(ctx, wanted, launches)
}

func (c *Cluster) launch(wanted []process, onExit func(error)) ([]launch, error) {
	var launches []launch
	for _, p := range wanted {
		if p.running() {
			continue
		}
		l, err := p.start(c.arguments(p), c.harness, onExit)
		if err != nil {
			return nil, fmt.Errorf("cannot start %s: %w", p.Name, err)
		}
		launches = append(launches, l)
	}
	return launches, nil
}

func (c *Cluster) arguments(p process) []string {
	args := []string{string(p.Kind), "--name", p.Name, "--data-dir", p.dataDir(), "--credentials", p.credentialsDir(), "--gossip-listen", p.Gossip}
	if p.Kind == Agent {
		args = append(args, "--servers", strings.Join(c.Servers(), ","), "--same-user", "--kill-grace", killGrace.String())
		if p.Name != c.members(Agent)[0].Name {
			// The agents share one host, and a GPU must not go to two tasks.
			args = append(args, "--gpus", "0")
		}
		if memory := c.Shape().AgentMemoryMB; memory != 0 {
			args = append(args, "--memory", fmt.Sprint(memory))
		}
		if vcores := c.Shape().AgentVCores; vcores != 0 {
			args = append(args, "--vcores", fmt.Sprint(vcores))
		}
		return args
	}
	var peers []string
	for _, server := range c.members(Server) {
		peers = append(peers, server.Name+"="+server.API)
	}
	args = append(args, "--listen", p.API, "--http-listen", p.HTTP, "--console-listen", cmp.Or(p.Console, "off"), "--peers", strings.Join(peers, ","))
	if c.Shape().YARN {
		return append(args, "--config", c.HadoopConfDir(), "--yarn", "--yarn-id", p.rmID(), "--yarn-admin")
	}
	if _, err := os.Stat(c.path(seedFile)); err == nil {
		args = append(args, "--config", c.path(seedFile))
	}
	return args
}

func (c *Cluster) awaitReady(ctx context.Context, wanted []process, launches []launch) error {
	api, err := c.Dial(checkTimeout)
	if err != nil {
		return err
	}
	defer api.Close()
	for {
		lack := c.checkLaunches(ctx, api, launches)
		if lack == nil && c.hasQuorum() {
			lack = checkServing(ctx, api, wanted)
		}
		if lack == nil && ctx.Err() == nil {
			return nil
		}
		if !wire.Pause(ctx, 2*pollPause) {
			if cause := context.Cause(ctx); lack == nil || !errors.Is(cause, context.DeadlineExceeded) {
				return cause
			}
			return fmt.Errorf("the dev cluster is not ready (%w): %w", ctx.Err(), lack)
		}
	}
}

func (c *Cluster) hasQuorum() bool {
	running := slices.DeleteFunc(c.members(Server), func(p process) bool { return !p.running() })
	return len(running) > len(c.Servers())/2
}

// checkLaunches says which of the processes that were just started is not up yet.
func (c *Cluster) checkLaunches(ctx context.Context, api *client.Client, launches []launch) error {
	var status *apipb.StatusResponse
	for _, l := range launches {
		if l.Kind == Agent {
			// The cluster cannot tell: to it, an agent that was killed a moment ago is still schedulable.
			if !strings.Contains(l.logged(), agentStarted) {
				return fmt.Errorf("%s has not started", l.Name)
			}
			continue
		}
		if status == nil {
			var err error
			if status, err = api.Status(ctx, &apipb.StatusRequest{}); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(status.GetReplicas(), func(r *apipb.Replica) bool {
			return r.GetName() == l.Name && (r.GetHealthy() || r.GetError() == "" && !c.hasQuorum())
		}) {
			return fmt.Errorf("%s has not joined the other replicas", l.Name)
		}
	}
	return nil
}

// checkServing asks what only a leader can answer, and says which wanted agent cannot take work.
func checkServing(ctx context.Context, api *client.Client, wanted []process) error {
	nodes, err := api.AllNodes(ctx)
	if err != nil {
		return err
	}
	for _, p := range wanted {
		if p.Kind == Agent && !slices.ContainsFunc(nodes, func(n *apipb.Node) bool { return n.GetName() == p.Name && n.GetSchedulable() }) {
			return fmt.Errorf("%s is not schedulable", p.Name)
		}
	}
	return nil
}
