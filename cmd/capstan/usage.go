package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/job"
	"capstan/cmd/capstan/output"
	"capstan/cmd/capstan/settings"
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// execute runs the command line. Whatever fails before a command begins is wrong usage.
func execute(root *cobra.Command) error {
	cobra.EnableCommandSorting = false
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetHelpCommand(helpCommand())
	root.InitDefaultHelpCmd()
	begun := false
	forEachCommand(root, func(cmd *cobra.Command) {
		cmd.Example = "  " + strings.ReplaceAll(cmd.Example, "\n", "\n  ")
		addCompletions(cmd)
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			begun = true
			return run(cmd, args)
		}
	})
	cmd, err := root.ExecuteC()
	if err != nil && (!begun || errors.As(err, new(usageError))) {
		return usagef("%w; see `%s --help`", err, cmd.CommandPath())
	}
	return err
}

func forEachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		forEachCommand(child, visit)
	}
}

// group makes a command that only holds others.
func group(name, short, example string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Example: example,
		Args:                       noSubcommand,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usagef("name a command: %s", strings.Join(output.Map(cmd.Commands(), (*cobra.Command).Name), ", "))
		},
	}
	// After a misspelt command, its flags are not the mistake to report.
	cmd.Flags().SetInterspersed(false)
	cmd.AddCommand(children...)
	return cmd
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return usagef("unknown command %q; the nearest is %q", args[0], similar[0])
	}
	return usagef("unknown command %q", args[0])
}

// helpCommand differs from cobra's in that an unknown topic is wrong usage.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND]", Short: "Show a command's flags and an example", Example: "capstan help app logs",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err := errors.Join(err, noSubcommand(topic, rest)); err != nil {
				return err
			}
			return topic.Help()
		},
	}
}

// takes checks the arguments against their names, of which those in brackets are optional.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s is missing", names[len(args)])
		}
		return job.CheckText(args...)
	}
}

// argumentOr returns the one optional argument, or a default.
func argumentOr(args []string, fallback string) string {
	if len(args) > 0 {
		return args[0]
	}
	return fallback
}

// need refuses a command line that leaves out any of the flags, or gives it no value.
func need(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		switch {
		case cmd.Flag(name).Value.String() != "":
		case cmd.Flag(settings.FileFlag) != nil:
			return usagef("--%s is missing; give it as a flag, or as the key %[1]s in the --settings file", name)
		default:
			return usagef("--%s is missing", name)
		}
	}
	return nil
}
