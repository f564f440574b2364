package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/rpc/hadoop/site"
	"capstan/scheduler/config"
)

func configCommand() *cobra.Command {
	return group("config", "Write, check, try, apply and roll back the queue configuration",
		"capstan config init --queues a=50,b=30,c=20\ncapstan config apply capacity-scheduler.xml",
		configInitCommand(),
		configImportCommand(),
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

func loadConfig(path string) (configFile, error) {
	file, err := readConfig(path)
	if err != nil {
		// A misspelt key is often the cause of an error.
		warn(file.warnings...)
	}
	return file, err
}

func readConfig(path string) (file configFile, err error) {
	if path == "" {
		return file, usagef("the configuration's path is empty")
	}
	source, err := site.ReadSource(path)
	if err != nil {
		return file, err
	}
	file.properties = source.Properties
	file.parsed, file.warnings, err = source.Parse()
	return file, err
}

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
			return writeConfig(argumentOr(args, config.SchedulerFile), properties)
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
