package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"capstan/cmd/capstan/home"
	"capstan/cmd/capstan/output"
	"capstan/rpc/client"
	"capstan/rpc/pki"
)

// A call is one run of a command that talks to a cluster.
type call struct {
	*client.Client
	cmd      *cobra.Command
	args     []string
	settings home.Settings
	// format is nil unless the command is a reporting one.
	format *output.Format
}

// print writes a report in the format that the user chose.
func (c call) print(report any, fill func(*output.Table)) error {
	return c.format.Print(os.Stdout, report, fill)
}

// printJSON is for a command that has told people all there is on stderr.
func (c call) printJSON(report any) error {
	if c.format == nil || !c.format.JSON {
		return nil
	}
	return c.print(report, nil)
}

// calling completes a command that talks to a cluster: it adds the flags for that, and connects before run.
func calling(cmd *cobra.Command, run func(context.Context, call) error) *cobra.Command {
	flags := addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		timeout, err := answerTimeout(cmd)
		if err != nil {
			return err
		}
		c, err := connect(cmd.Context(), *flags, timeout)
		if err != nil {
			return err
		}
		defer c.Close()
		c.cmd, c.args = cmd, args
		return run(cmd.Context(), c)
	}
	return cmd
}

func connect(ctx context.Context, flags home.Settings, timeout time.Duration) (c call, err error) {
	if c.settings, err = resolveSettings(flags); err != nil {
		return c, err
	}
	credentials, err := pki.Load(c.settings.Credentials)
	if err != nil {
		return c, err
	}
	go credentials.Follow(ctx, hclog.NewNullLogger())
	c.Client, err = client.Dial(client.Options{Servers: c.settings.Servers, Credentials: credentials, Timeout: timeout})
	return c, err
}

// reporting is calling, with the -o flag too.
func reporting(cmd *cobra.Command, run func(context.Context, call) error) *cobra.Command {
	format := addFormatFlag(cmd)
	return calling(cmd, func(ctx context.Context, c call) error {
		c.format = format
		return run(ctx, c)
	})
}

func addConnectionFlags(cmd *cobra.Command) *home.Settings {
	settings := new(home.Settings)
	cmd.Flags().Var(serversFlag(&settings.Servers), "servers", "the address of one or more replicas")
	cmd.Flags().StringVar(&settings.Credentials, "credentials", "", "the `folder` of the certificate and its key")
	return settings
}

// resolveSettings lays the flags over the variables, and those over CAPSTAN_HOME.
func resolveSettings(flags home.Settings) (settings home.Settings, err error) {
	if text := os.Getenv("CAPSTAN_SERVERS"); text != "" && flags.Servers == nil {
		if flags.Servers, err = parseAddresses(text); err != nil {
			return settings, usagef("CAPSTAN_SERVERS: %w", err)
		}
	}
	flags.Credentials = cmp.Or(flags.Credentials, os.Getenv("CAPSTAN_CREDENTIALS"))
	return home.Complete(flags)
}

func addTimeoutFlag(root *cobra.Command) {
	root.PersistentFlags().Var(durationFlag(new(time.Duration), client.DefaultTimeout.String()), "timeout", "how long to wait for each answer of the cluster")
}

func answerTimeout(cmd *cobra.Command) (time.Duration, error) {
	flag := cmd.Flag("timeout")
	text := os.Getenv("CAPSTAN_TIMEOUT")
	if flag.Changed || text == "" {
		text = flag.Value.String()
	}
	timeout, err := parseDuration(text)
	if err != nil {
		return 0, usagef("CAPSTAN_TIMEOUT is %q: %w", text, err)
	}
	return timeout, nil
}

// withExplicitTimeout bounds the whole of a long wait, if the command line has --timeout.
func withExplicitTimeout(ctx context.Context, cmd *cobra.Command) (context.Context, context.CancelFunc) {
	if timeout, err := answerTimeout(cmd); err == nil && cmd.Flag("timeout").Changed {
		return context.WithTimeout(ctx, timeout)
	}
	return context.WithCancel(ctx)
}

// untilStopped returns a context that ends on INT or TERM.
func untilStopped(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
}
