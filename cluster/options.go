// Package cluster runs one replica: Raft, its storage and transport, the API,
// gossip, and the leader's work for as long as this replica leads.
//
// Start with replica.go.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"capstan/fsm"
	"capstan/rpc/hadoop/site"
	"capstan/rpc/pki"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
)

const (
	// DefaultElectionTimeout suits replicas in one data centre.
	DefaultElectionTimeout = 200 * time.Millisecond
	// DefaultSnapshotEntries is about half a minute of full load.
	DefaultSnapshotEntries = 8192
	// maxAddress holds the longest DNS name, and a port.
	maxAddress = 260
)

// Options configure a replica.
type Options struct {
	// Name is how the other replicas and `raft status` know it.
	Name    string
	DataDir string
	// Credentials must be a server's.
	Credentials *pki.Credentials

	// Listen is the host:port of the API and of Raft.
	Listen string
	// Peers gives every replica's host:port by name, this one's too. It forms a new
	// cluster, and is not needed afterwards. Empty means a cluster of one, at Listen.
	Peers map[string]string
	// Join makes a new replica wait to be added to a cluster, instead of forming one.
	Join bool
	// GossipListen and GossipAdvertise are as in the gossip package.
	GossipListen, GossipAdvertise string
	// HTTPListen, if set, serves /livez, /readyz and /metrics in plain HTTP.
	HTTPListen string
	// AuditBytes bounds each journal of the audit trail. Zero means the default.
	AuditBytes int64

	Console ConsoleOptions

	// Site opens the Hadoop ports. Nil leaves them closed.
	Site *site.Site

	// Seed is the configuration of a new cluster. Nil means config.Default.
	Seed config.Properties
	// SeedError is why the seed could not be read. It stops only a replica whose cluster is new.
	SeedError error
	// ElectionTimeout is also Raft's heartbeat timeout and the leader's lease. Zero means the default.
	ElectionTimeout time.Duration
	// SnapshotEntries is how many entries prompt a snapshot of a small state, and are kept behind it. Zero means the default.
	SnapshotEntries uint64
	// CompareInterval is how often the replicas compare their states. Zero means five minutes.
	CompareInterval time.Duration
	Logger          hclog.Logger

	// Tests set these, to play a later release, to be quick, and to plant faults.
	newestFormat uint32
	stallLimit   time.Duration
	started      func(*replica)
}

var namePattern = ids.NewPattern(`^[A-Za-z0-9][A-Za-z0-9._-]*$`, 128)

// Complete checks the options, and fills in the defaults.
func (o Options) Complete() (Options, error) {
	o.ElectionTimeout = cmp.Or(o.ElectionTimeout, DefaultElectionTimeout)
	o.SnapshotEntries = cmp.Or(o.SnapshotEntries, DefaultSnapshotEntries)
	o.CompareInterval = cmp.Or(o.CompareInterval, 5*time.Minute)
	o.AuditBytes = cmp.Or(o.AuditBytes, DefaultAuditBytes)
	o.newestFormat, o.stallLimit = cmp.Or(o.newestFormat, fsm.Format), cmp.Or(o.stallLimit, stallLimit)
	if o.Seed == nil {
		o.Seed = config.Default()
	}
	if len(o.Peers) == 0 {
		o.Peers = map[string]string{o.Name: o.Listen}
	}
	if role := o.Credentials.Identity.Role; role != pki.Server {
		return o, fmt.Errorf("the credentials have the role %s; make a server's with `capstan pki issue server`", role)
	}
	if o.DataDir == "" {
		return o, errors.New("a server needs a data directory")
	}
	if o.ElectionTimeout < 20*time.Millisecond {
		return o, fmt.Errorf("an election timeout of %v is too short; the least is 20ms", o.ElectionTimeout)
	}
	if o.Peers[o.Name] == "" {
		return o, fmt.Errorf("the peers %v do not include this server, %q; list every replica, itself too", o.peerNames(), o.Name)
	}
	seen := map[string]string{}
	for _, name := range o.peerNames() {
		address := o.Peers[name]
		if err := checkPeer(name, address, len(o.Peers) > 1); err != nil {
			return o, err
		}
		if other := seen[address]; other != "" {
			return o, fmt.Errorf("%s and %s have the same address, %s", other, name, address)
		}
		seen[address] = name
	}
	if o.Console.Listen != "" && o.Console.CertFile != "" {
		if _, err := o.Console.loadCertificate(); err != nil {
			return o, err
		}
	}
	if o.SeedError == nil {
		_, _, o.SeedError = config.Parse(o.Seed)
	}
	return o, nil
}

func checkPeer(name, address string, dialled bool) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("server name %.130q must be up to 128 letters, digits, dots, hyphens and underscores", name)
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil || len(address) > maxAddress || dialled && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return fmt.Errorf("the address of %s, %.260q, must be a host:port at which the others can reach it", name, address)
	}
	return nil
}

func (o Options) peerNames() []string { return slices.Sorted(maps.Keys(o.Peers)) }
