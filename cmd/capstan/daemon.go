package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"capstan/cmd/capstan/output"
	"capstan/cmd/capstan/settings"
)

// A preparation reads and checks what a daemon needs, without changing anything or listening, and returns the daemon itself.
type preparation func(logger hclog.Logger, checking bool) (run func(context.Context) error, err error)

// daemon completes the command of the server or the agent, with its settings, its log and --check.
func daemon(cmd *cobra.Command, prepare preparation) *cobra.Command {
	prefix, logging := variablePrefix(cmd.Name()), addLogFlags(cmd)
	cmd.Long += fmt.Sprintf("\nA flag such as --data-dir can also be the variable %sDATA_DIR, or the key data-dir in the\n--settings file. Flags win over variables, and those over the file.", prefix)
	cmd.Flags().String(settings.FileFlag, "", "a YAML `file` whose keys are these flags' names")
	loader := settings.Loader{Prefix: prefix, Flags: pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)}
	loader.Flags.AddFlagSet(cmd.Flags())
	// These two are no settings.
	checking := cmd.Flags().Bool("check", false, "check the settings and the files that they name, list them, and exit")
	format := addFormatFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flag("output").Changed && !*checking {
			return usagef("--output is only for --check; for logs in JSON, use --log-format json")
		}
		loader.Load(os.Environ())
		logger := logging.start()
		for _, warning := range loader.Warnings {
			logger.Warn(warning)
		}
		if len(loader.Problems) > 0 {
			return logging.fatal(logger, usageError{errors.Join(loader.Problems...)})
		}
		ctx, stop := untilStopped(cmd)
		defer stop()
		run, err := prepare(logger, *checking)
		switch {
		case err == nil && *checking:
			err = printSettings(loader, format)
		case err == nil:
			err = run(ctx)
		}
		return logging.fatal(logger, err)
	}
	return cmd
}

func variablePrefix(daemon string) string { return "CAPSTAN_" + strings.ToUpper(daemon) + "_" }

func printSettings(loader settings.Loader, format *output.Format) error {
	type setting struct {
		Name   string `json:"name"`
		Value  string `json:"value"`
		Origin string `json:"origin"`
	}
	var all []setting
	loader.Flags.VisitAll(func(flag *pflag.Flag) {
		all = append(all, setting{flag.Name, flag.Value.String(), cmp.Or(loader.Origins[flag.Name], "default")})
	})
	return format.Print(os.Stdout, map[string]any{"settings": all}, func(t *output.Table) {
		t.Row("SETTING", "FROM", "VALUE")
		for _, s := range all {
			if loader.Origins[s.Name] != "" {
				t.Row(s.Name, s.Origin, s.Value)
			}
		}
	})
}

// withOwnDaemons keeps the variables of this host's server and agent from those that a command starts.
func withOwnDaemons(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentPreRunE = func(*cobra.Command, []string) (err error) {
		for _, entry := range os.Environ() {
			name, _, _ := strings.Cut(entry, "=")
			if slices.ContainsFunc([]string{"server", "agent"}, func(daemon string) bool { return strings.HasPrefix(name, variablePrefix(daemon)) }) {
				err = errors.Join(err, os.Unsetenv(name))
			}
		}
		return err
	}
	return cmd
}
