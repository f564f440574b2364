// Package mimic plays Hadoop's clients, masters and NodeManagers over the real protocols, without a JVM.
//
// It keeps to the rules that the stock ones keep, and checks what they check, so that
// a test can run thousands of containers through many failovers in seconds.
package mimic

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/site"
	"capstan/rpc/wire"
)

// The ports of a ResourceManager, in the order of site.AddressKeys.
const (
	clientPort = iota
	masterPort
	trackerPort
)

// Cluster is where the ResourceManagers are.
type Cluster struct {
	addresses [len(site.AddressKeys)][]string
	// A call that has been turned away twice or more pauses for about Sleep, doubled each time up to SleepCap. Slept counts such calls.
	Sleep, SleepCap time.Duration
	Slept           atomic.Int64
}

// Read finds the ResourceManagers of a configuration folder.
func Read(folder string) (*Cluster, error) {
	settings, err := site.ReadSettings(folder)
	if err != nil {
		return nil, err
	}
	sleep, err := time.ParseDuration(cmp.Or(settings.Get("yarn.client.failover-sleep-base-ms").Value, "30000") + "ms")
	limit, malformed := time.ParseDuration(cmp.Or(settings.Get("yarn.client.failover-sleep-max-ms").Value, "30000") + "ms")
	c := &Cluster{Sleep: sleep, SleepCap: limit}
	for port, key := range site.AddressKeys {
		for _, id := range settings.Get(site.KeyIDs).Items() {
			c.addresses[port] = append(c.addresses[port], settings.Get(key+"."+id).Value)
		}
	}
	return c, errors.Join(err, malformed)
}

// Caller stays with one ResourceManager for as long as that answers, and then goes on to the next.
type Caller struct {
	cluster   *Cluster
	addresses []string

	mu      sync.Mutex
	login   ipc.Login
	current int
	client  *ipc.Client
}

func (c *Cluster) caller(port int, login ipc.Login) *Caller {
	return &Caller{cluster: c, addresses: c.addresses[port], login: login}
}

// Call repeats a call until a ResourceManager answers it, or ctx ends.
func (c *Caller) Call(ctx context.Context, method string, request, reply proto.Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for misses := 1; ; misses++ {
		err := c.try(ctx, method, request, reply)
		if refusal, ok := errors.AsType[*ipc.Exception](err); err == nil || ctx.Err() != nil || ok && refusal.Class != ipc.StandbyClass {
			return err
		}
		c.hangUp()
		if c.current = (c.current + 1) % len(c.addresses); misses == 2 {
			c.cluster.Slept.Add(1)
		}
		if misses >= 2 {
			mean := min(c.cluster.Sleep<<min(misses-1, 10), c.cluster.SleepCap)
			wire.Pause(ctx, mean/2+rand.N(mean))
		}
	}
}

func (c *Caller) try(ctx context.Context, method string, request, reply proto.Message) (err error) {
	if c.client == nil {
		if c.client, err = ipc.Dial(ctx, c.addresses[c.current], c.login); err != nil {
			return err
		}
	}
	return c.client.Call(ctx, method, request, reply)
}

// Close ends the connection. A later call makes another.
func (c *Caller) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hangUp()
}

func (c *Caller) hangUp() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}
