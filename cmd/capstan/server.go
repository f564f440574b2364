package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/rpc/pki"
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
  --peers s1=10.0.0.1:7400,s2=10.0.0.2:7400,s3=10.0.0.3:7400`,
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
	newLogger := addLogFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := need(cmd, "data-dir", "credentials"); err != nil {
			return err
		}
		if err := yarn.check(cmd, *seedPath); err != nil {
			return err
		}
		ctx, stop := untilStopped(cmd)
		defer stop()
		if options.Credentials, err = pki.Load(*credentials); err != nil {
			return err
		}
		options.Name = cmp.Or(options.Name, options.Credentials.Identity.Name)
		options.Logger = newLogger(options.Name)
		go options.Credentials.Follow(ctx, options.Logger)
		go paceCollector(ctx)
		defaultGossip(&options)
		if err := completeConsole(); err != nil {
			return err
		}
		if err := yarn.loadSite(&options, *seedPath); err != nil {
			return err
		}
		if *seedPath != "" {
			var file configFile
			if file, options.SeedError = loadConfig(*seedPath); options.SeedError == nil {
				options.Seed = file.properties
				for _, warning := range file.warnings {
					options.Logger.Warn(warning)
				}
			}
		}
		return cluster.Run(ctx, options)
	}
	return cmd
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
	if options.GossipAdvertise == "" && isWildcard(host) && !isWildcard(peerHost) {
		options.GossipAdvertise = net.JoinHostPort(peerHost, port)
	}
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// addLogFlag returns a function that makes a daemon's logger, once the flags are parsed.
func addLogFlag(cmd *cobra.Command) func(name string) hclog.Logger {
	var level hclog.Level
	cmd.Flags().Var(checked(&level, "level", "info", func(text string) (hclog.Level, error) {
		if parsed := hclog.LevelFromString(text); parsed != hclog.NoLevel {
			return parsed, nil
		}
		return 0, errors.New("write trace, debug, info, warn or error")
	}), "log-level", "trace, debug, info, warn or error")
	return func(name string) hclog.Logger { return hclog.New(&hclog.LoggerOptions{Name: name, Level: level}) }
}
