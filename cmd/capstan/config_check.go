package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/rpc/hadoop/site"
	"capstan/scheduler/config"
)

// shareReport is a queue's part of the whole default partition.
type shareReport struct {
	Path            string  `json:"path"`
	Leaf            bool    `json:"leaf"`
	CapacityPercent float64 `json:"capacity_percent"`
	MaximumPercent  float64 `json:"maximum_percent"`
}

func reportShare(q *config.Queue) shareReport {
	percent := func(fraction float32) float64 { return math.Round(float64(fraction)*1e5) / 1e3 }
	return shareReport{Path: q.Path, Leaf: q.Leaf(), CapacityPercent: percent(q.Share("").Capacity), MaximumPercent: percent(q.Share("").Maximum)}
}

func configCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check PATH", Short: "Check a file or a Hadoop configuration folder, without a cluster",
		Long: `Check a file or a Hadoop configuration folder, without a cluster. Of a folder it also lists all that would keep
Capstan from taking the ResourceManager's place, and warns of what would differ. Exits 1 if anything blocks.`,
		Example: "capstan config check capacity-scheduler.xml\ncapstan config check /etc/hadoop/conf -o json", Args: takes("PATH"),
	}
	format := addFormatFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		file, err := checkConfig(args[0])
		if err != nil {
			// A misspelt key is often the cause of an error.
			warn(file.warnings...)
			return err
		}
		queues := output.Map(file.parsed.Queues, reportShare)
		return format.Print(os.Stdout, map[string]any{"queues": queues, "warnings": output.List(file.warnings)}, func(t *output.Table) {
			warn(file.warnings...)
			t.Row("QUEUE", "LEAF", "GUARANTEED", "MAXIMUM")
			for _, q := range queues {
				t.Row(q.Path, q.Leaf, fmt.Sprint(q.CapacityPercent, "%"), fmt.Sprint(q.MaximumPercent, "%"))
			}
		})
	}
	return cmd
}

// checkConfig is readConfig, with what a folder that has a site's files says about a move.
func checkConfig(path string) (configFile, error) {
	file, err := readConfig(path)
	if !site.IsFolder(path) {
		return file, err
	}
	move, unreadable := site.Check(path)
	if unreadable != nil {
		return file, unreadable
	}
	file.warnings = append(slices.DeleteFunc(file.warnings, func(warning string) bool {
		return slices.ContainsFunc(move.Blockers, func(b site.Blocker) bool { return strings.Contains(warning, ": "+b.Key+": ") })
	}), move.Warnings...)
	return file, slices.Concat(config.ProblemsOf(move.Err()), config.ProblemsOf(err)).Err()
}
