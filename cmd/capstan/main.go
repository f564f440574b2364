// Command capstan is the server, the node agent and the CLI of a Capstan cluster.
//
// It parses flags, calls and prints, with one file for each group of commands.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cmd/capstan/output"
	"capstan/rpc/client"
)

const (
	exitFailed   = 1
	exitUsage    = 2
	exitNoAnswer = 3
)

func main() {
	if err := execute(rootCommand()); err != nil {
		if !errors.As(err, new(loggedError)) {
			output.Error(os.Stderr, err)
		}
		os.Exit(exitStatus(err))
	}
}

func rootCommand() *cobra.Command {
	root := group("capstan", "A cluster scheduler with YARN's capacity queues, replicated by Raft",
		"capstan dev up\ncapstan run -n 3 -- hostname\ncapstan dev down",
		runCommand(),
		appCommand(),
		nodeCommand(),
		queueCommand(),
		configCommand(),
		raftCommand(),
		snapshotCommand(),
		uiCommand(),
		auditCommand(),
		debugCommand(),
		withOwnDaemons(devCommand()),
		simCommand(),
		withOwnDaemons(benchCommand()),
		withOwnDaemons(chaosCommand()),
		clusterCommand(),
		pkiCommand(),
		serverCommand(),
		agentCommand(),
		versionCommand(),
		completionCommand(),
	)
	root.Version = thisBuild().Version
	addTimeoutFlag(root)
	return root
}

func exitStatus(err error) int {
	answer, fromServer := status.FromError(err)
	switch {
	case errors.As(err, new(usageError)):
		return exitUsage
	case errors.Is(err, client.ErrNoAnswer), errors.Is(err, context.DeadlineExceeded), fromServer && answer.Code() == codes.Unknown:
		return exitNoAnswer
	default:
		return exitFailed
	}
}
