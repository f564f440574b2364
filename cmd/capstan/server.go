package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

const (
	apiPort          = "7400"
	serverGossipPort = "7401"
	agentGossipPort  = "7402"
)

func serverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "server", Short: "Run a replica, in the foreground",
		Long: "Run a replica until TERM or INT. Start every replica of a new cluster with the same --peers.",
		Example: `capstan server --data-dir /var/lib/capstan --credentials server-s1 \
  --peers s1=10.0.0.1:7400,s2=10.0.0.2:7400,s3=10.0.0.3:7400
capstan server --settings /etc/capstan/server.yaml --check`,
		Args: takes(),
	}
	var options cluster.Options
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "this replica's name in --peers (default the certificate's)")
	flags.StringVar(&options.DataDir, "data-dir", "", "the `directory` of the Raft log and the snapshots")
	credentials := flags.String("credentials", "", "the `folder` of a server's certificate and keys")
	flags.Var(addressFlag(&options.Listen, ":"+apiPort), "listen", "the address of the API and of Raft")
	flags.Var(checked(&options.Peers, "name=host:port,...", "", parsePeers), "peers", "every replica of a new cluster, this one too (default this one alone)")
	flags.BoolVar(&options.Join, "join", false, "if the data directory is new, wait for 'capstan raft add' instead of forming a cluster")
	flags.Var(addressFlag(&options.GossipListen, ""), "gossip-listen", "the address for gossip, TCP and UDP (default port "+serverGossipPort+" on the host of --listen)")
	flags.Var(addressFlag(&options.GossipAdvertise, ""), "gossip-advertise", "where others reach this replica's gossip (default --gossip-listen, or for a wildcard its host in --peers)")
	addMonitoringFlags(cmd, &options)
	completeConsole := addConsoleFlags(cmd, &options)
	seedPath := flags.String("config", "", "the `path` of a new cluster's capacity-scheduler.xml, or of a Hadoop configuration folder")
	flags.Var(durationFlag(&options.ElectionTimeout, cluster.DefaultElectionTimeout.String()), "election-timeout", "the leader's silence after which another is elected")
	flags.Var(countFlag(&options.SnapshotEntries, fmt.Sprint(cluster.DefaultSnapshotEntries), 1, math.MaxInt32), "snapshot-entries", "how many log entries prompt a snapshot")
	yarn := addYARNFlags(cmd)

	return daemon(cmd, func(logger hclog.Logger, checking bool) (_ func(context.Context) error, err error) {
		if err := need(cmd, "data-dir", "credentials"); err != nil {
			return nil, err
		}
		if err := yarn.check(cmd, *seedPath); err != nil {
			return nil, err
		}
		if options.Credentials, err = pki.Load(*credentials); err != nil {
			return nil, err
		}
		options.Name = cmp.Or(options.Name, options.Credentials.Identity.Name)
		options.Logger = logger.Named(options.Name)
		defaultGossip(&options)
		if err := completeConsole(); err != nil {
			return nil, err
		}
		if err := yarn.loadSite(&options, *seedPath); err != nil {
			return nil, err
		}
		if loadSeed(&options, *seedPath); checking && options.SeedError != nil {
			return nil, options.SeedError
		}
		if _, err := options.Complete(); err != nil {
			return nil, err
		}
		return func(ctx context.Context) error {
			if !cmd.Flag("gossip-advertise").Changed && isAliasOfLoopback(ctx, options.GossipAdvertise) {
				options.GossipAdvertise = ""
			}
			go options.Credentials.Follow(ctx, options.Logger)
			go paceCollector(ctx)
			return cluster.Run(ctx, options)
		}, nil
	})
}

func loadSeed(options *cluster.Options, path string) {
	if path == "" {
		return
	}
	file, err := readConfig(path)
	if options.SeedError = err; err == nil {
		options.Seed = file.properties
	}
	for _, warning := range file.warnings {
		options.Logger.Warn(warning)
	}
}

func parsePeers(text string) (map[string]string, error) {
	peers := map[string]string{}
	for peer := range strings.SplitSeq(text, ",") {
		name, address, found := strings.Cut(strings.TrimSpace(peer), "=")
		if !found || name == "" {
			return nil, fmt.Errorf("%q is not name=host:port", peer)
		}
		if peers[name] != "" {
			return nil, fmt.Errorf("%s is listed twice", name)
		}
		var err error
		if peers[name], err = parseAddress(address); err != nil {
			return nil, err
		}
	}
	return peers, nil
}

// defaultGossip derives the gossip addresses that were not given from those of the API.
func defaultGossip(options *cluster.Options) {
	// The flags have checked the addresses, and a missing one gives an empty host.
	apiHost, _, _ := net.SplitHostPort(options.Listen)
	options.GossipListen = cmp.Or(options.GossipListen, net.JoinHostPort(apiHost, serverGossipPort))
	host, port, _ := net.SplitHostPort(options.GossipListen)
	peerHost, _, _ := net.SplitHostPort(options.Peers[options.Name])
	if options.GossipAdvertise == "" && wire.IsWildcard(host) && !wire.IsWildcard(peerHost) {
		options.GossipAdvertise = net.JoinHostPort(peerHost, port)
	}
}

// isAliasOfLoopback notices the entry in /etc/hosts by which Debian and Ubuntu give a host's own name the
// address 127.0.1.1. Others know the name by another address, so that one must not be advertised to them.
func isAliasOfLoopback(ctx context.Context, address string) bool {
	host, _, _ := net.SplitHostPort(address)
	if host == "" || host == "localhost" || net.ParseIP(host) != nil {
		return false
	}
	// Gossip reports a name that cannot be resolved.
	found, _ := net.DefaultResolver.LookupIPAddr(ctx, host)
	return slices.ContainsFunc(found, func(a net.IPAddr) bool { return a.IP.IsLoopback() })
}
