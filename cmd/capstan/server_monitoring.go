package main

import (
	"github.com/spf13/cobra"

	"capstan/cluster"
)

func addMonitoringFlags(cmd *cobra.Command, options *cluster.Options) {
	cmd.Flags().Var(addressFlag(&options.HTTPListen, ""), "http-listen", "an address for /livez and /readyz, in plain HTTP (default none)")
}
