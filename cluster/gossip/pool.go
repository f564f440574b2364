// Package gossip tells which agents have died, from an encrypted memberlist
// pool of all servers and agents.
//
// What it says is a hint for the leader: it never decides Raft membership, and
// carries nothing but names and addresses. Start with pool.go.
package gossip

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/memberlist"

	"capstan/rpc/pki"
)

// leaveWait covers one round of gossip. Whoever hears it tells the rest.
const leaveWait = 300 * time.Millisecond

// Options configure one member of the pool.
type Options struct {
	// Name is the server's or the node's name.
	Name string
	// Server is false for an agent.
	Server bool
	// Bind is the host:port to listen on, for TCP and UDP. Port 0 picks a free one.
	Bind string
	// Advertise is the host:port at which others reach this member. Empty means
	// the bound address or, for a wildcard, a private address of this host.
	Advertise string
	// Keys gives the key to send with, and then any others to accept. It is asked with
	// Seeds. Until it has given one, the member speaks to nobody and understands nobody.
	Keys func() [][]byte
	// Seeds gives the gossip addresses to join. It is asked several times a second.
	Seeds func() []string
	// OnDeath, if set, hears of each agent that dies or leaves. It is called
	// from one goroutine, under no lock, and not after Close has returned.
	OnDeath func(node string)
	// Logger may be nil.
	Logger hclog.Logger
}

// A Pool is this process's membership of the gossip pool. It is safe for concurrent use.
type Pool struct {
	list    *memberlist.Memberlist
	roster  *roster
	address string
	logger  hclog.Logger
	output  *logWriter

	stop    context.CancelFunc
	workers sync.WaitGroup
	closing sync.Once
}

// Start listens, and from then on keeps joining the seeds in the background.
func Start(options Options) (*Pool, error) {
	return start(options, memberlist.DefaultLANConfig())
}

// start takes its timing from config, and sets everything else.
func start(options Options, config *memberlist.Config) (*Pool, error) {
	if options.Name == "" {
		return nil, errors.New("a gossip member needs a name")
	}
	if options.Logger == nil {
		options.Logger = hclog.NewNullLogger()
	}
	p := &Pool{roster: newRoster(), logger: options.Logger, output: &logWriter{logger: options.Logger}}
	config.Name = memberName(options.Name, options.Server)
	config.SecretKey = pki.NewGossipKey()
	config.Events = p.roster
	config.Logger = log.New(p.output, "", 0)
	if err := listen(config, options.Bind, options.Advertise); err != nil {
		return nil, err
	}
	var err error
	if p.list, err = memberlist.Create(config); err != nil {
		err = fmt.Errorf("cannot gossip on %s: %w; name the address to advertise", options.Bind, err)
		return nil, errors.Join(err, config.Transport.Shutdown())
	}
	p.address = p.list.LocalNode().Address()

	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	if options.Keys != nil {
		seeds := p.withKeys(config.Keyring, options.Keys, options.Seeds)
		seeds()
		p.workers.Go(func() { p.keepJoining(ctx, seeds) })
	}
	if options.OnDeath != nil {
		p.workers.Go(func() { p.roster.announceDeaths(ctx, options.OnDeath) })
	}
	return p, nil
}

// Address returns the host:port that this member advertises.
func (p *Pool) Address() string { return p.address }

// Alive reports whether the node's agent is a member. One that is merely suspected still is.
func (p *Pool) Alive(node string) bool { return p.roster.alive(node) }

// Dead returns, sorted, the agents that were seen to die or leave and have not
// come back. Beyond 100,000 the earliest deaths are forgotten.
func (p *Pool) Dead() []string { return p.roster.deadNodes() }

// Stats is the pool as one member sees it.
type Stats struct {
	Servers, Agents int
	// Deaths counts the agents that were seen to die or leave.
	Deaths uint64
	// HealthScore rises from 0 as this member's own probes go unanswered.
	HealthScore int
}

// Stats takes no longer in a large pool.
func (p *Pool) Stats() Stats {
	score := p.list.GetHealthScore()
	p.roster.mu.Lock()
	defer p.roster.mu.Unlock()
	return Stats{Servers: p.roster.servers, Agents: len(p.roster.agents), Deaths: p.roster.deaths, HealthScore: score}
}

// Close tells the others that this member leaves, and stops listening.
func (p *Pool) Close() (err error) {
	p.closing.Do(func() {
		p.stop()
		p.workers.Wait()
		// Leave fails only by timing out before the last repeat of its message.
		_ = p.list.Leave(leaveWait)
		p.output.muted.Store(true)
		err = p.list.Shutdown()
	})
	return err
}
