package gossip

import (
	"container/list"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/memberlist"
)

const (
	agentPrefix  = "agent/"
	serverPrefix = "server/"
	maxDead      = 100_000
)

// memberName gives each process a name of its own. Under a reused name,
// memberlist turns a restarted member away until the old one is known to be
// dead, and late news of that death would count against the new one.
func memberName(name string, server bool) string {
	prefix := agentPrefix
	if server {
		prefix = serverPrefix
	}
	return prefix + rand.Text()[:8] + "/" + name
}

// nodeOf returns the node whose agent the member is.
func nodeOf(member string) (node string, isAgent bool) {
	rest, isAgent := strings.CutPrefix(member, agentPrefix)
	_, node, _ = strings.Cut(rest, "/")
	return node, isAgent
}

// A roster is the membership as memberlist's events tell it. They arrive under
// memberlist's lock, so nothing here blocks or calls out while holding mu.
type roster struct {
	mu          sync.Mutex
	addresses   map[string]int // live members at each address
	agents      map[string]int // live members for each node; two just after a restart
	dead        map[string]*list.Element
	deathOrder  list.List // of node names, earliest first
	unannounced map[string]struct{}
	died        chan struct{}
	servers     int
	deaths      uint64
}

func newRoster() *roster {
	return &roster{
		addresses:   map[string]int{},
		agents:      map[string]int{},
		dead:        map[string]*list.Element{},
		unannounced: map[string]struct{}{},
		died:        make(chan struct{}, 1),
	}
}

// NotifyJoin implements memberlist.EventDelegate.
func (r *roster) NotifyJoin(member *memberlist.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addresses[member.Address()]++
	if node, isAgent := nodeOf(member.Name); isAgent {
		r.agents[node]++
		r.forgetDeath(node)
	} else {
		r.servers++
	}
}

// NotifyLeave implements memberlist.EventDelegate.
func (r *roster) NotifyLeave(member *memberlist.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	decrement(r.addresses, member.Address())
	node, isAgent := nodeOf(member.Name)
	if !isAgent {
		r.servers--
		return
	} else if decrement(r.agents, node) > 0 {
		return
	}
	r.deaths++
	r.dead[node] = r.deathOrder.PushBack(node)
	r.unannounced[node] = struct{}{}
	if len(r.dead) > maxDead {
		r.forgetDeath(r.deathOrder.Front().Value.(string))
	}
	select {
	case r.died <- struct{}{}:
	default:
	}
}

// NotifyUpdate implements memberlist.EventDelegate. Members have no metadata to update.
func (*roster) NotifyUpdate(*memberlist.Node) {}

func (r *roster) forgetDeath(node string) {
	if entry := r.dead[node]; entry != nil {
		r.deathOrder.Remove(entry)
		delete(r.dead, node)
		delete(r.unannounced, node)
	}
}

func decrement(counts map[string]int, key string) int {
	if counts[key]--; counts[key] <= 0 {
		delete(counts, key)
	}
	return counts[key]
}

func (r *roster) announceDeaths(ctx context.Context, onDeath func(node string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.died:
		}
		r.mu.Lock()
		nodes := r.unannounced
		r.unannounced = map[string]struct{}{}
		r.mu.Unlock()
		for node := range nodes {
			onDeath(node)
		}
	}
}

func (r *roster) alive(node string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.agents[node] > 0
}

func (r *roster) hasMemberAt(address string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.addresses[address] > 0
}

func (r *roster) deadNodes() []string {
	r.mu.Lock()
	nodes := slices.Collect(maps.Keys(r.dead))
	r.mu.Unlock()
	slices.Sort(nodes)
	return nodes
}
