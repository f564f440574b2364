package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc/wire"
)

const (
	// silenceLimit is three missed beats of WatchLeader.
	silenceLimit = 3 * time.Second
	// leaderPatience is how long a first connection to the leader is awaited, before a follower will do.
	leaderPatience = 200 * time.Millisecond
	rewatchPause   = 50 * time.Millisecond
)

var errSilent = errors.New("it has gone silent")

// replica is what the client knows of one server. The client's mutex guards all but address and conn.
type replica struct {
	address string
	conn    *grpc.ClientConn
	// view is nil unless the replica is answering, and heard is when it came.
	view  *apipb.LeaderView
	heard time.Time
	// err is why it is not answering.
	err error
	// awaited is true while its first connection is given time.
	awaited bool
}

// target is the replica that calls go to. Its context ends when they should go elsewhere.
type target struct {
	*replica
	ctx     context.Context
	abandon context.CancelFunc
	// clock is a time on the cluster's clock, which was read at clockRead on ours.
	clock, clockRead time.Time
}

func (t *target) clusterNow() time.Time { return t.clock.Add(time.Since(t.clockRead)) }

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
			c.update(func() { r.view, r.err, r.awaited = nil, err, false })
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
			silence.Reset(silenceLimit)
			c.update(func() { c.learn(r, view) })
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *Client) learn(r *replica, view *apipb.LeaderView) {
	r.view, r.heard, r.err, r.awaited = view, time.Now(), nil, false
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
		c.target = &target{replica: best, clock: time.UnixMilli(best.view.GetNow()), clockRead: best.heard}
		c.target.ctx, c.target.abandon = context.WithCancel(c.ctx)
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

func (c *Client) awaitsLeaderOf(r *replica) bool {
	address := r.view.GetReplicas()[r.view.GetLeader()]
	return r.view.GetLeader() != r.view.GetName() &&
		slices.ContainsFunc(c.replicas, func(other *replica) bool { return other.address == address && other.awaited })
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

// rejection is an error if TLS has failed with every replica, which waiting will not cure.
func (c *Client) rejection() error {
	for _, r := range c.replicas {
		// gRPC keeps only the text of a handshake's error.
		if r.err == nil || !strings.Contains(r.err.Error(), "tls: ") {
			return nil
		}
	}
	return status.Errorf(codes.Unauthenticated, "TLS with %s failed; use credentials from this cluster's CA: %s",
		c.replicas[0].address, status.Convert(c.replicas[0].err).Message())
}

// diagnose says why no answer comes.
func (c *Client) diagnose() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var silent []string
	var newest *replica
	for _, r := range c.replicas {
		if r.view == nil {
			silent = append(silent, r.address)
		} else if newest == nil || r.rank() > newest.rank() {
			newest = r
		}
	}
	switch {
	case newest == nil:
		return fmt.Sprintf("no server answers at %s; check that the servers run, and their addresses", strings.Join(silent, ", "))
	case newest.view.GetLeader() != "":
		return fmt.Sprintf("the leader, %s, did not finish the call; see `capstan raft status`", newest.view.GetLeader())
	case len(silent) == 0:
		return "the replicas have no quorum, and so no leader; see `capstan raft status`"
	default:
		return fmt.Sprintf("the replicas have no quorum, and so no leader; start the servers at %s, and see `capstan raft status`", strings.Join(silent, ", "))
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
