package main

import (
	"github.com/spf13/cobra"

	"capstan/cluster"
)

// addConsoleFlags returns a function that completes the console's options, once the flags are parsed.
func addConsoleFlags(*cobra.Command, *cluster.Options) func() error {
	return func() error { return nil }
}
