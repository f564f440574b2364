package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"capstan/cmd/capstan/home"
	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc/client"
)

// completionPatience is how long a press of Tab may wait for the cluster.
const completionPatience = 2 * time.Second

func completionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "completion SHELL", Short: "Print the completion script for bash, zsh or fish", Args: takes("SHELL"),
		Example: `source <(capstan completion bash)
capstan completion zsh > "${fpath[1]}/_capstan"
capstan completion fish > ~/.config/fish/completions/capstan.fish`,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch args[0] {
		case "bash":
			return cmd.Root().GenBashCompletionV2(os.Stdout, true)
		case "zsh":
			return cmd.Root().GenZshCompletion(os.Stdout)
		case "fish":
			return cmd.Root().GenFishCompletion(os.Stdout, true)
		}
		return usagef("the shells are bash, zsh and fish, not %q", args[0])
	}
	return cmd
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// argumentChoices is keyed by an argument's name in a command's Use, with the group before it where the name alone is not enough.
var argumentChoices = map[string]cobra.CompletionFunc{
	"app ID": fromCluster(appChoices), "QUEUE": fromCluster(queueChoices), "node NAME": fromCluster(nodeChoices), "raft NAME": fromCluster(replicaChoices),
	"ROLE": oneOf("server", "agent", "admin", "user"), "STEP": oneOf("start", "switch", "finish"), "SHELL": oneOf("bash", "zsh", "fish"),
}

var flagChoices = map[string]cobra.CompletionFunc{
	"queue": fromCluster(queueChoices), "output": oneOf("table", "json"),
	"log-level": oneOf("trace", "debug", "info", "warn", "error"), "log-format": oneOf("text", "json"),
}

// addCompletions goes by the names of a command's arguments and flags. What has no choices is completed as a file.
func addCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if choices := flagChoices[flag.Name]; choices != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, choices) // Fails only if the flag has its own.
		}
	})
	names := strings.Fields(cmd.Use)[1:]
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= len(names) {
			if strings.Contains(cmd.Use, "...") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		name := strings.Trim(names[len(args)], "[]")
		for _, key := range []string{cmd.Parent().Name() + " " + name, name} {
			if choices := argumentChoices[key]; choices != nil {
				return choices(cmd, args, begun)
			}
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}

// fromCluster asks the cluster that the command would call. If it cannot, there are no choices.
func fromCluster(list func(context.Context, *client.Client) []cobra.Completion) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		var flags home.Settings
		if servers := cmd.Flag("servers"); servers != nil {
			flags.Servers, _ = parseAddresses(servers.Value.String())
			flags.Credentials = cmd.Flag("credentials").Value.String()
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		if c, err := connect(ctx, flags, completionPatience); err == nil {
			defer c.Close()
			choices = list(ctx, c.Client)
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

func appChoices(ctx context.Context, c *client.Client) []cobra.Completion {
	apps, _ := c.AllApps(ctx, true)
	return output.Map(apps, func(app *apipb.App) cobra.Completion {
		return cobra.CompletionWithDesc(app.GetId(), output.Clean(output.State(app.GetState())+" "+output.Clip(app.GetName(), 40)))
	})
}

func queueChoices(ctx context.Context, c *client.Client) (choices []cobra.Completion) {
	reply, _ := c.ListQueues(ctx, &apipb.ListQueuesRequest{})
	for _, queue := range reply.GetQueues() {
		if queue.GetLeaf() {
			choices = append(choices, queue.GetPath())
		}
	}
	return plainWords(choices)
}

func nodeChoices(ctx context.Context, c *client.Client) []cobra.Completion {
	nodes, _ := c.AllNodes(ctx)
	return plainWords(output.Map(nodes, (*apipb.Node).GetName))
}

func replicaChoices(ctx context.Context, c *client.Client) []cobra.Completion {
	reply, _ := c.Status(ctx, &apipb.StatusRequest{})
	return output.Map(reply.GetReplicas(), (*apipb.Replica).GetName)
}

var shellSpecial = regexp.MustCompile(`[^\pL\pN_.:@-]`)

// plainWords leaves out names that a shell would read as more than a word. Users choose those of auto-created queues.
func plainWords(names []string) []string { return slices.DeleteFunc(names, shellSpecial.MatchString) }
