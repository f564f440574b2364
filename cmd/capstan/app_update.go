package main

import (
	"context"
	"math"
	"os"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
)

func appMoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "move ID QUEUE", Short: "Move an app to another queue, with its containers",
		Example: "capstan app move " + exampleID + " etl",
		Args: cobra.MatchAll(takes("ID", "QUEUE"), func(_ *cobra.Command, args []string) error {
			if args[1] == "" {
				return usagef("QUEUE is empty")
			}
			return nil
		}),
	}
	return reporting(cmd, func(ctx context.Context, c call) error {
		app, err := c.UpdateApp(ctx, &apipb.UpdateAppRequest{AppId: c.args[0], Queue: c.args[1]})
		if err != nil {
			return err
		}
		return c.print(reportApp(app), func(t *output.Table) { t.Line("%s is in queue %s", app.GetId(), app.GetQueue()) })
	})
}

func appPriorityCommand() *cobra.Command {
	var priority *int32
	cmd := &cobra.Command{
		Use: "priority ID N", Short: "Change an app's priority within its queue; larger is more urgent",
		Example: "capstan app priority " + exampleID + " 10\ncapstan app priority -- " + exampleID + " -1",
		Args: cobra.MatchAll(takes("ID", "N"), func(_ *cobra.Command, args []string) (err error) {
			if priority, err = parsePriority(args[1]); err != nil {
				return usagef("N is %q: %w", args[1], err)
			}
			return nil
		}),
	}
	return reporting(cmd, func(ctx context.Context, c call) error {
		app, err := c.UpdateApp(ctx, &apipb.UpdateAppRequest{AppId: c.args[0], Priority: priority})
		if err != nil {
			return err
		}
		noteIfLowered(priority, app.GetPriority())
		return c.print(reportApp(app), func(t *output.Table) { t.Line("%s has priority %d", app.GetId(), app.GetPriority()) })
	})
}

func parsePriority(text string) (*int32, error) {
	priority, err := parseCount[int64](text, math.MinInt32, math.MaxInt32)
	return new(int32(priority)), err
}

func noteIfLowered(asked *int32, given int32) {
	if asked != nil && given < *asked {
		output.Note(os.Stderr, "priority %d was lowered to %d, the most that yarn.cluster.max-application-priority allows", *asked, given)
	}
}
