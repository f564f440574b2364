package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/rpc/hadoop/importer"
	"capstan/scheduler/config"
)

// importPatience allows for a ResourceManager that takes its time over thousands of queues.
const importPatience = 2 * time.Minute

func configImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import URL", Short: "Write a capacity-scheduler.xml with the queues and labels of a running ResourceManager",
		Long: `Ask a ResourceManager's REST API for its queues, its labels and the labels of its hosts, and write them as a
capacity-scheduler.xml. It changes nothing there, never overwrites, and warns of what it could not learn.`,
		Example: "capstan config import http://rm1:8088 --output capacity-scheduler.xml", Args: takes("URL"),
	}
	path := cmd.Flags().String("output", "-", "the `file` to write, or - for stdout")
	user := cmd.Flags().String("user", "", "the `name` to ask in, which its stored settings need to be an administrator's (default none)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := withExplicitTimeout(cmd.Context(), cmd)
		defer cancel()
		if _, bounded := ctx.Deadline(); !bounded {
			ctx, cancel = context.WithTimeout(ctx, importPatience)
			defer cancel()
		}
		imported, err := importer.Import(ctx, args[0], *user)
		if err != nil {
			return err
		}
		warn(imported.Gaps...)
		if err := writeConfig(*path, imported.Properties); err != nil {
			return err
		}
		if _, _, err := config.Parse(imported.Properties); err != nil {
			return fmt.Errorf("what was written needs correcting: %w", err)
		}
		return nil
	}
	return cmd
}

// writeConfig writes to a new file, or for - to stdout.
func writeConfig(path string, properties config.Properties) error {
	if path == "-" {
		_, err := os.Stdout.Write(properties.XML())
		return err
	}
	if err := writeNewFile(path, properties.XML()); err != nil {
		return err
	}
	output.Note(os.Stderr, "wrote %s; use it with `capstan config apply` or `capstan dev up --config`", path)
	return nil
}
