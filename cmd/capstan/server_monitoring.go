package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/scheduler/resource"
)

func addMonitoringFlags(cmd *cobra.Command, options *cluster.Options) {
	cmd.Flags().Var(addressFlag(&options.HTTPListen, ""), "http-listen", "an address for /livez, /readyz and /metrics, in plain HTTP (default none)")
	cmd.Flags().Var(checked(&options.AuditBytes, "size", fmt.Sprint(cluster.DefaultAuditBytes>>20, "M"), func(text string) (int64, error) {
		mb, err := resource.ParseMemory(text)
		if err == nil && mb < 1 {
			err = errors.New("the least is 1M")
		}
		return mb << 20, err
	}), "audit-size", "how much of the audit trail to keep for each of admins, users, and callers on Hadoop's ports")
}
