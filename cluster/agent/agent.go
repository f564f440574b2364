// Package agent is the daemon on each node: it runs the containers that the
// leader places there, and keeps their output.
//
// It decides nothing about placement, and needs no leader to keep containers
// running. The protocol is in package link, processes are in supervisor, limits in
// cgroup and gpu, and the disk is in datadir. Start with Run, then read container.go.
package agent

import (
	"context"
	"errors"
	"sync"

	"capstan/cluster/agent/datadir"
	"capstan/cluster/gossip"
	"capstan/cluster/link"
	"capstan/proto/apipb"
)

// Run is the agent. It returns nil after ctx has ended, or an error if it cannot
// start or the cluster refuses it. Once it has started, it stops its containers
// before it returns, unless Options.KeepContainers is set.
func Run(ctx context.Context, options Options) (err error) {
	if err := options.complete(); err != nil {
		return err
	}
	dir, err := datadir.Open(options.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	if !options.SameUser {
		if err := dir.AdmitOtherUsers(); err != nil {
			return err
		}
	}
	pool, err := gossip.Start(gossip.Options{
		Name: options.Name, Bind: options.GossipBind, Advertise: options.GossipAdvertise,
		Keys: options.GossipKeys, Seeds: options.GossipSeeds, Logger: options.Logger.Named("gossip"),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	if err := options.measure(ctx, dir); err != nil {
		return err
	}

	n := newNode(&options, dir)
	defer n.abandon()
	unenforced := n.openCgroups()
	adopted, err := n.adopt()
	if err != nil {
		return err
	}
	registration := &apipb.Registration{
		Name: options.Name, Incarnation: dir.Incarnation(), Capacity: resourcesOf(options.Capacity),
		Rack: options.Rack, Label: options.Label, Gossips: true, Unenforced: unenforced,
	}
	for c := range adopted {
		registration.Containers = append(registration.Containers, c.id.Proto())
	}
	n.link = link.New(link.Options{
		Conn: options.Conn, Diagnose: options.Diagnose, Logger: options.Logger,
		Host: n, Nodes: []*apipb.Registration{registration}, Position: dir.Position(),
	})
	for c, process := range adopted {
		n.running.Go(func() { n.watch(c, process) })
	}
	options.Logger.Info("agent started", "node", options.Name, "capacity", options.Capacity.String(),
		"gossip", pool.Address(), "adopted", len(adopted))
	return n.serve(ctx)
}

// serve obeys the cluster until ctx ends or the link fails, and then leaves it.
func (n *node) serve(ctx context.Context) (err error) {
	// Leaving needs the link and the janitor, so they outlast ctx.
	linkCtx, stopLink := context.WithCancel(context.WithoutCancel(ctx))
	janitorCtx, stopJanitor := context.WithCancel(context.WithoutCancel(ctx))
	linkEnded := make(chan struct{})
	go func() {
		defer close(linkEnded)
		err = n.link.Run(linkCtx)
	}()
	var janitor sync.WaitGroup
	janitor.Go(func() { n.keepTidy(janitorCtx) })

	select {
	case <-ctx.Done():
	case <-linkEnded:
	}
	n.leave(linkCtx)
	stopLink()
	<-linkEnded
	stopJanitor()
	janitor.Wait()
	return err
}
