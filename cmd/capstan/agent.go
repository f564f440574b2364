package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"capstan/cluster/agent"
	"capstan/rpc/client"
	"capstan/rpc/pki"
	"capstan/scheduler"
)

func agentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "agent", Short: "Run a node's agent, in the foreground",
		Long:    "Run a node's agent until TERM or INT. Without --memory, --vcores and --gpus, the node offers all that the host has.",
		Example: "sudo capstan agent --data-dir /var/lib/capstan-agent --servers s1:7400,s2:7400,s3:7400 --credentials agent-n1\nsudo capstan agent --settings /etc/capstan/agent.yaml --check",
		Args:    takes(),
	}
	var options agent.Options
	flags := cmd.Flags()
	flags.Var(textFlag(&options.Name), "name", "the node's name (default the certificate's, or the host's if that is a pattern)")
	flags.StringVar(&options.DataDir, "data-dir", "", "the `directory` of the agent's state, and of the containers and their output")
	settings, size := addConnectionFlags(cmd), addSizeFlags(cmd, "", "", "that the node offers")
	flags.Var(textFlag(&options.Rack), "rack", "the node's rack, such as /r1")
	flags.Var(textFlag(&options.Label), "label", "the node's partition")
	flags.Var(addressFlag(&options.GossipBind, ":"+agentGossipPort), "gossip-listen", "the address for gossip, TCP and UDP")
	flags.Var(addressFlag(&options.GossipAdvertise, ""), "gossip-advertise", "where others reach this agent's gossip (default --gossip-listen, or for a wildcard a private address)")
	flags.BoolVar(&options.SameUser, "same-user", false, "run every task as the agent's own user, which lets tasks read the agent's keys")
	flags.BoolVar(&options.KeepContainers, "keep-containers", false, "leave containers running on exit, for the next agent to adopt")
	flags.Var(durationFlag(&options.KillGrace, agent.DefaultKillGrace.String()), "kill-grace", "a container's time from TERM to KILL")
	flags.BoolVar(&options.NoCgroups, "no-cgroups", false, "do not hold containers to their memory and vcores")
	flags.Var(memoryFlag(&options.MaxWorkMB, ""), "max-work-size", "the most that a container's own directory may hold (default a quarter of the disk)")
	flags.Var(memoryFlag(&options.MaxOutputMB, ""), "max-output-size", "the most of a container's stdout, and of its stderr, that is kept (default 1G, or less on a small disk)")
	flags.Var(memoryFlag(&options.MaxLogsMB, ""), "max-logs-size", "the most output of all containers that is kept (default a tenth of the disk)")

	return daemon(cmd, func(logger hclog.Logger, _ bool) (func(context.Context) error, error) {
		if err := need(cmd, "data-dir", "servers", "credentials"); err != nil {
			return nil, err
		}
		credentials, err := pki.Load(settings.Credentials)
		if err != nil {
			return nil, err
		}
		if options.Name, err = nodeName(options.Name, credentials.Identity); err != nil {
			return nil, fmt.Errorf("%s: %w", settings.Credentials, err)
		}
		options.Capacity, options.Logger = size.given(), logger.Named(options.Name)
		if err := scheduler.CheckNodeSettings(scheduler.Registration{Name: options.Name, Label: options.Label, Rack: options.Rack, Capacity: options.Capacity}); err != nil {
			return nil, err
		}
		return func(ctx context.Context) error {
			conn, err := client.Dial(client.Options{Servers: settings.Servers, Credentials: credentials})
			if err != nil {
				return err
			}
			defer conn.Close()
			options.Conn, options.GossipSeeds, options.GossipKeys, options.Diagnose = conn, conn.GossipAddresses, conn.GossipKeys, conn.Diagnose
			go credentials.Follow(ctx, options.Logger)
			return agent.Run(ctx, options)
		}, nil
	})
}

// nodeName defaults the node's name, and refuses one that the cluster would.
func nodeName(name string, identity pki.Identity) (_ string, err error) {
	switch {
	case identity.Role != pki.Agent:
		return "", fmt.Errorf("the credentials have the role %s; make an agent's with `capstan pki issue agent`", identity.Role)
	case name == "" && strings.HasSuffix(identity.Name, "*"):
		if name, err = os.Hostname(); err != nil {
			return "", err
		}
	case name == "":
		name = identity.Name
	}
	if !identity.SpeaksFor(name) {
		return "", fmt.Errorf("the credentials are for node %s, not %s; change --name, or issue others with `capstan pki issue agent`", identity.Name, name)
	}
	return name, nil
}
