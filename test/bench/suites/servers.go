package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"capstan/cluster/dev"
	"capstan/proto/apipb"
	"capstan/rpc/client"
	"capstan/rpc/pki"
	"capstan/scheduler/config"
	"capstan/test/bench/plan"
)

// servers are three real replicas with their default settings.
type servers struct {
	*dev.Cluster
	admin  *client.Client
	binary string
}

// withServers runs work on a new cluster, whose replicas must agree afterwards.
func (s *session) withServers(ctx context.Context, properties config.Properties, shape dev.Shape, work func(*servers) error) (err error) {
	dir, err := s.newDir()
	own, missing := os.Executable()
	seed := filepath.Join(dir, "queues.xml")
	if err = errors.Join(err, missing, os.WriteFile(seed, properties.XML(), 0o600)); err != nil {
		return err
	}
	binary := filepath.Join(filepath.Dir(own), "capstan")
	shape.Replicas = 3
	cluster, err := dev.Create(ctx, filepath.Join(dir, "cluster"), dev.Options{
		Shape: shape, Seed: properties, SeedPath: seed,
		Harness: func(_ dev.Process, cmd *exec.Cmd) (func(error), error) {
			cmd.Path = binary
			return func(error) {}, nil
		},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Purge()) }()
	admin, err := cluster.Dial(plan.Patience)
	if err != nil {
		return err
	}
	defer admin.Close()
	if err := work(&servers{cluster, admin, binary}); err != nil {
		return err
	}
	verdict, err := admin.Verify(ctx, &apipb.VerifyRequest{})
	if err == nil && !verdict.GetAgree() {
		err = fmt.Errorf("the replicas differ: %v", verdict.GetReplicas())
	}
	return err
}

func (c *servers) dialAs(holder pki.Identity) (*client.Client, error) {
	authority, err := c.Authority()
	if err != nil {
		return nil, err
	}
	credentials, err := authority.Issue(holder, nil, 0)
	if err != nil {
		return nil, err
	}
	return client.Dial(client.Options{Servers: c.Servers(), Credentials: credentials, Timeout: plan.Patience})
}

func serverName(position int) string { return fmt.Sprint("server-", position%3+1) }

// lead makes a server the leader.
func (c *servers) lead(ctx context.Context, name string) error {
	return plan.Await(ctx, name+" to lead", func() (bool, error) {
		status, err := c.admin.Status(ctx, &apipb.StatusRequest{})
		if err == nil && status.GetLeader() != name {
			// It is refused while that server is catching up.
			_, _ = c.admin.Transfer(ctx, &apipb.TransferRequest{To: name})
		}
		return status.GetLeader() == name, err
	})
}

func (c *servers) leader(ctx context.Context) (*apipb.Replica, error) {
	status, err := c.admin.Status(ctx, &apipb.StatusRequest{})
	for _, replica := range status.GetReplicas() {
		if replica.GetName() == status.GetLeader() {
			return replica, nil
		}
	}
	return nil, errors.Join(err, errors.New("there is no leader"))
}

func (c *servers) process(name string) dev.Process {
	processes := c.Status()
	return processes[slices.IndexFunc(processes, func(p dev.Process) bool { return p.Name == name })]
}

// killer looks a server up now, so that the function which it returns takes no time.
func (c *servers) killer(name string) func() error {
	victim := c.process(name)
	return func() error {
		if !victim.Running {
			return fmt.Errorf("%s is not running", name)
		}
		return syscall.Kill(victim.PID, syscall.SIGKILL)
	}
}

func (c *servers) containers(ctx context.Context) (count int64, err error) {
	nodes, err := c.admin.AllNodes(ctx)
	for _, node := range nodes {
		count += int64(node.GetContainers())
	}
	return count, err
}
