package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc/wire"
)

const drainPoll = 500 * time.Millisecond

func nodeDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drain NAME", Short: "Close a node to new containers, and wait until it is empty",
		Long:    "Close a node to new containers, and wait until it is empty. What still runs at the deadline is\nstopped, and runs again elsewhere. The drain lasts until `node undrain`, through restarts too.",
		Example: "capstan node drain worker-7 --deadline 10m\ncapstan node drain worker-7 --now", Args: takes("NAME"),
	}
	var grace time.Duration
	cmd.Flags().Var(durationFlag(&grace, "1h"), "deadline", "how long its containers may go on")
	now := cmd.Flags().Bool("now", false, "stop its containers at once")
	detach := cmd.Flags().Bool("detach", false, "do not wait")
	return reporting(cmd, func(ctx context.Context, c call) error {
		if *now && cmd.Flag("deadline").Changed {
			return usagef("give either --now or --deadline")
		} else if *now {
			grace = 0
		}
		node, err := c.DrainNode(ctx, &apipb.DrainNodeRequest{Node: c.args[0], GraceMs: new(grace.Milliseconds())})
		if err == nil && !*detach {
			node, err = awaitDrained(ctx, c, node)
		}
		if err != nil {
			return err
		}
		return printNode(c, node)
	})
}

func awaitDrained(ctx context.Context, c call, node *apipb.Node) (*apipb.Node, error) {
	name := node.GetName()
	for told := uint32(0); node.GetContainers() > 0; {
		if node.GetContainers() != told {
			told = node.GetContainers()
			output.Note(os.Stderr, "%s has %d containers, which are stopped at %s", name, told, time.UnixMilli(node.GetDrainDeadlineMs()).Format(time.DateTime))
		}
		wire.Pause(ctx, drainPoll)
		nodes, err := c.AllNodes(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w; the drain goes on", err)
		}
		at := slices.IndexFunc(nodes, func(n *apipb.Node) bool { return n.GetName() == name })
		if at < 0 || nodes[at].GetDrainDeadlineMs() == 0 {
			return nil, fmt.Errorf("node %s has been undrained or removed meanwhile", name)
		}
		node = nodes[at]
	}
	return node, nil
}

func nodeUndrain(ctx context.Context, c call) error {
	node, err := c.DrainNode(ctx, &apipb.DrainNodeRequest{Node: c.args[0]})
	if err != nil {
		return err
	}
	return printNode(c, node)
}

func nodeRemove(ctx context.Context, c call) error {
	if _, err := c.RemoveNode(ctx, &apipb.RemoveNodeRequest{Node: c.args[0]}); err != nil {
		return err
	}
	output.Note(os.Stderr, "removed node %s", c.args[0])
	return c.printJSON(map[string]any{"name": c.args[0], "removed": true})
}
