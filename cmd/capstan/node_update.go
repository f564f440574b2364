package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"capstan/proto/apipb"
)

func nodeUpdateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "update NAME", Short: "Change a running node's label or resources",
		Long: `Override the label or resources that a node's agent declares. What you leave out stays as it is.
The change lasts through the agent's restarts, until --reset. Running containers stay.`,
		Example: "capstan node update agent-1 --memory 16G --gpus 2\ncapstan node update agent-1 --label gpu\ncapstan node update agent-1 --reset",
	}
	request, flags := &apipb.UpdateNodeRequest{}, cmd.Flags()
	var label string
	flags.Var(textFlag(&label), "label", "move the node to this partition")
	noLabel := flags.Bool("no-label", false, "move the node to the default partition")
	size := addSizeFlags(cmd, "", "", "that the node offers")
	flags.BoolVar(&request.ResetOverrides, "reset", false, "first go back to what the agent declares")

	cmd.Args = cobra.MatchAll(takes("NAME"), func(_ *cobra.Command, args []string) error {
		if request.Node, request.Capacity = args[0], size.given(); label != "" || *noLabel {
			request.Label = &label
		}
		switch {
		case flags.Changed("label") && (label == "" || *noLabel):
			return errors.New("give either --label with a name, or --no-label")
		case request.Label == nil && len(request.Capacity) == 0 && !request.ResetOverrides:
			return errors.New("say what to change: --label, --no-label, --memory, --vcores, --gpus, --resource or --reset")
		}
		return nil
	})
	return reporting(cmd, func(ctx context.Context, c call) error {
		node, err := c.UpdateNode(ctx, request)
		if err != nil {
			return err
		}
		return printNode(c, node)
	})
}
