package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/scheduler/config"
)

func configCommand() *cobra.Command {
	return group("config", "Write, check, try, apply and roll back the queue configuration",
		"capstan config init --queues a=50,b=30,c=20\ncapstan config apply capacity-scheduler.xml",
		configInitCommand(),
		configCheckCommand(),
		configShowCommand(),
		reporting(&cobra.Command{
			Use: "diff PATH", Short: "Show what applying a file or a Hadoop configuration folder would do",
			Long: `Try a configuration on a copy of the cluster's live state, and change nothing. It shows the properties, guarantees and
maximums that would change, the waiting apps that would start, and what would be preempted. Exits 1 if apply would be refused.`,
			Example: "capstan config diff capacity-scheduler.xml", Args: takes("PATH"),
		}, configDiff),
		reporting(&cobra.Command{
			Use: "apply PATH", Short: "Replace the cluster's configuration with a file or a Hadoop configuration folder",
			Example: "capstan config apply capacity-scheduler.xml", Args: takes("PATH"),
		}, configApply),
		reporting(&cobra.Command{
			Use: "history", Short: "List the versions of the configuration that the cluster keeps",
			Example: "capstan config history", Args: takes(),
		}, configHistory),
		configRollbackCommand(),
	)
}

// A configFile is a valid configuration that was read from disk.
type configFile struct {
	properties config.Properties
	parsed     *config.Config
	warnings   []string
}

func loadConfig(path string) (file configFile, err error) {
	if path == "" {
		return file, usagef("the configuration's path is empty")
	}
	if path, err = filepath.Abs(path); err != nil {
		return file, err
	}
	source, err := config.Load(thisHost, strings.TrimPrefix(path, "/"))
	if err != nil {
		return file, err
	}
	file.properties = source.Properties
	file.parsed, file.warnings, err = source.Parse()
	if err != nil {
		// A misspelt key is often the cause of an error.
		warn(file.warnings...)
	}
	return file, err
}

var thisHost = config.Host{FS: os.DirFS("/"), LookupEnv: os.LookupEnv}

// warningsWith adds those of the cluster's warnings that the file's own, which name lines, do not cover.
func (file configFile) warningsWith(remote []string) []string {
	warnings := output.List(file.warnings)
	for _, warning := range remote {
		if !slices.ContainsFunc(file.warnings, func(local string) bool { return strings.HasSuffix(local, warning) }) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func warn(warnings ...string) {
	for _, warning := range warnings {
		output.Note(os.Stderr, "warning: %s", warning)
	}
}

func configInitCommand() *cobra.Command {
	var properties config.Properties
	cmd := &cobra.Command{
		Use: "init [FILE]", Short: "Write a first configuration, with borrowing, preemption and fair ordering",
		Long:    "Write a first configuration to FILE: capacity-scheduler.xml by default, or - for stdout. It never overwrites.",
		Example: "capstan config init --queues a=50,b=30,c=20\ncapstan config init --queues eng=60,eng.ml=50,eng.etl=50,ops=40 -",
		Args:    takes("[FILE]"),
		RunE: func(_ *cobra.Command, args []string) error {
			path := argumentOr(args, "capacity-scheduler.xml")
			if path == "-" {
				_, err := os.Stdout.Write(properties.XML())
				return err
			}
			if err := writeNewFile(path, properties.XML()); err != nil {
				return err
			}
			output.Note(os.Stderr, "wrote %s; use it with `capstan config apply` or `capstan dev up --config`", path)
			return nil
		},
	}
	cmd.Flags().Var(checked(&properties, "NAME=PERCENT,...", "default=100", config.Starter), "queues", "the queues, each with its share of its parent")
	return cmd
}

func writeNewFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; remove it, or name another file", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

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
		Example: "capstan config check capacity-scheduler.xml\ncapstan config check /etc/hadoop/conf -o json", Args: takes("PATH"),
	}
	format := addFormatFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		file, err := loadConfig(args[0])
		if err != nil {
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
