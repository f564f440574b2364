package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"capstan/cluster/agent"
)

const (
	// agentPatience allows for the containers' grace, and for telling the cluster.
	agentPatience  = killGrace + 3*time.Second
	serverPatience = 3 * time.Second
	killPatience   = 10 * time.Second
)

// Down stops the agents and all containers, and then the servers. It needs no quorum, and keeps the data.
func (c *Cluster) Down() error { return c.exclusively(context.Background(), c.down) }

// Purge is Down, and then removes the cluster's files. Anything else in the directory stays.
func (c *Cluster) Purge() error { return c.exclusively(context.Background(), c.purge) }

func (c *Cluster) down() error {
	// A suspended process can neither act on TERM nor hear that the agents are leaving.
	signalAll(c.members(Server, Agent), syscall.SIGCONT)
	agents := c.members(Agent)
	patience := agentPatience
	if !c.hasQuorum() {
		// They would only wait for a leader to take leave of.
		patience = 0
	}
	return errors.Join(stop(agents, patience), stopContainers(agents), stop(c.members(Server), serverPatience))
}

// stop sends TERM, and KILL to what is left after a while.
func stop(processes []process, patience time.Duration) error {
	signalAll(processes, syscall.SIGTERM)
	if !awaitExit(processes, patience) {
		signalAll(processes, syscall.SIGKILL)
		awaitExit(processes, killPatience)
	}
	var err error
	for _, p := range processes {
		if pid, running := p.probe(); running {
			err = errors.Join(err, fmt.Errorf("%s, pid %d, has not stopped on KILL", p.Name, pid))
		}
	}
	return err
}

// stopContainers ends those that an agent left behind when it was killed.
func stopContainers(agents []process) error {
	failures := make([]error, len(agents))
	var stopping sync.WaitGroup
	for i, p := range agents {
		stopping.Go(func() { failures[i] = agent.StopContainers(p.dataDir()) })
	}
	stopping.Wait()
	return errors.Join(failures...)
}

func (c *Cluster) purge() error {
	if err := c.down(); err != nil {
		return err
	}
	for _, path := range c.ownPaths() {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	// This fails, as it should, if the directory holds somebody else's files. Unlike os.Remove, it spares a link.
	_ = syscall.Rmdir(c.dir)
	return nil
}
