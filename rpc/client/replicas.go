package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"google.golang.org/grpc"

	"capstan/proto/apipb"
	"capstan/rpc/wire"
)

const (
	// silenceLimit is for the first view of WatchLeader. Later, three missed beats count.
	silenceLimit = 3 * time.Second
	// leaderPatience is how long a first connection to the leader is awaited, before a follower will do.
	leaderPatience = 200 * time.Millisecond
	// electionPatience is how long calls wait here when their leader has gone, rather than crowd the replicas that are electing the next.
	electionPatience = time.Second
	rewatchPause     = 50 * time.Millisecond
)

var (
	errSilent   = errors.New("it has gone silent")
	errUnsure   = errors.New("it has had no quorum since it started")
	errStranger = errors.New("it is of another cluster")
	errOutdated = errors.New("the cluster has been restored without it")
)

// replica is what the client knows of one server. The client's mutex guards all but address and conn.
type replica struct {
	address string
	conn    *grpc.ClientConn
	// view is nil unless the replica is answering.
	view *apipb.LeaderView
	// clock is the cluster's time in its latest view, and heard ours when that came.
	clock, heard time.Time
	// err is why it is not answering.
	err error
	// awaited is true while its first connection is given time, and mourned while its successor is.
	awaited, mourned bool
}

// target is the replica that calls go to. Its context ends when they should go elsewhere.
type target struct {
	*replica
	ctx     context.Context
	abandon context.CancelFunc
}

func (c *Client) clusterNow(r *replica) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return r.clock.Add(time.Since(r.heard))
}

// add starts watching an address, unless it is known. The caller holds the mutex.
func (c *Client) add(address string) error {
	if slices.ContainsFunc(c.replicas, func(r *replica) bool { return r.address == address }) {
		return nil
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("server address %q must be host:port", address)
	}
	conn, err := wire.Dial(address, c.options.Credentials)
	if err != nil {
		return err
	}
	r := &replica{address: address, conn: conn, awaited: true}
	c.replicas = append(c.replicas, r)
	c.watches.Go(func() {
		defer time.AfterFunc(leaderPatience, func() { c.update(func() { r.awaited = false }) }).Stop()
		for c.ctx.Err() == nil {
			err := c.watch(r)
			c.update(func() {
				if r.view != nil && r.view.GetLeader() == r.view.GetName() && !errors.Is(err, errSilent) {
					r.mourned = true
					time.AfterFunc(electionPatience, func() { c.update(func() { r.mourned = false }) })
				}
				r.view, r.err, r.awaited = nil, err, false
			})
			wire.Pause(c.ctx, rewatchPause)
		}
		_ = conn.Close() // Fails only if it is closed already.
	})
	return nil
}

// watch takes in a replica's views until it fails or goes silent.
func (c *Client) watch(r *replica) error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	silence := time.AfterFunc(silenceLimit, func() { cancel(errSilent) })
	defer silence.Stop()
	stream, err := apipb.NewRaftClient(r.conn).WatchLeader(ctx, &apipb.WatchLeaderRequest{})
	for err == nil {
		var view *apipb.LeaderView
		if view, err = stream.Recv(); err == nil {
			silence.Reset(max(silenceLimit, 3*time.Duration(view.GetNextMs())*time.Millisecond))
			c.update(func() { c.learn(r, view) })
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *Client) learn(r *replica, view *apipb.LeaderView) {
	r.view, r.err, r.awaited, r.mourned = view, nil, false, false
	r.clock, r.heard = time.UnixMilli(view.GetNow()), time.Now()
	for _, name := range slices.Sorted(maps.Keys(view.GetReplicas())) {
		if name != view.GetName() {
			// A replica whose address cannot be dialled is still reached through the others.
			_ = c.add(view.GetReplicas()[name])
		}
	}
}

// update changes what is known, and moves the calls if another replica would now serve better.
func (c *Client) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if c.target != nil {
		c.cluster = cmp.Or(c.cluster, c.target.view.GetCluster())
	}
	for _, r := range c.replicas {
		if c.cluster == 0 || r.view.GetCluster() == c.cluster {
			c.epoch = max(c.epoch, r.view.GetEpoch())
		}
	}
	for _, r := range c.replicas {
		switch other := r.view.GetCluster(); {
		case r.view == nil:
		case other != 0 && r.view.GetEpoch() < c.epoch:
			r.view, r.err = nil, errOutdated
		case c.cluster == 0 || other == c.cluster:
		case other == 0:
			r.view, r.err = nil, errUnsure
		default:
			r.view, r.err = nil, errStranger
		}
	}
	var best *replica
	if c.target != nil && c.target.view != nil {
		best = c.target.replica
	}
	for _, r := range c.replicas {
		if r.view != nil && (best == nil || r.rank() > best.rank()) {
			best = r
		}
	}
	if c.target != nil && c.target.replica != best {
		c.target.abandon()
		c.target = nil
	}
	if c.target == nil && best != nil && !c.awaitsLeaderOf(best) {
		c.target = &target{replica: best}
		c.target.ctx, c.target.abandon = context.WithCancel(c.ctx)
		c.cluster = cmp.Or(c.cluster, best.view.GetCluster())
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// rank prefers the newest term, then a replica that knows the leader, and then the leader itself.
func (r *replica) rank() uint64 {
	rank := 3 * r.view.GetTerm()
	switch r.view.GetLeader() {
	case "":
		return rank
	case r.view.GetName():
		return rank + 2
	default:
		return rank + 1
	}
}

// awaitsLeaderOf reports whether calls should still wait for news: of the replica's leader or, if it knows none, of any other.
func (c *Client) awaitsLeaderOf(r *replica) bool {
	address := r.view.GetReplicas()[r.view.GetLeader()]
	return r.view.GetLeader() != r.view.GetName() &&
		slices.ContainsFunc(c.replicas, func(other *replica) bool {
			return (other.awaited || other.mourned) && (address == "" || other.address == address)
		})
}

func (c *Client) awaitTarget(ctx context.Context) (*target, error) {
	for {
		c.mu.Lock()
		target, changed, rejection := c.target, c.changed, c.rejection()
		c.mu.Unlock()
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case c.ctx.Err() != nil:
			return nil, net.ErrClosed
		case target != nil:
			return target, nil
		case rejection != nil:
			return nil, rejection
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-c.ctx.Done():
		}
	}
}

// GossipAddresses returns those of the replicas that are answering.
func (c *Client) GossipAddresses() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var addresses []string
	for _, r := range c.replicas {
		if address := r.view.GetGossipAddress(); address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// GossipKeys returns those that the cluster gives an agent, or none while no replica answers.
func (c *Client) GossipKeys() [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.target == nil {
		return nil
	}
	return c.target.view.GetGossipKeys()
}
