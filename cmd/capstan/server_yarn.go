package main

import (
	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/rpc/hadoop/site"
)

// yarnFlags are those of a server's Hadoop ports.
type yarnFlags struct {
	on bool
	site.Options
}

func addYARNFlags(cmd *cobra.Command) *yarnFlags {
	y, flags := &yarnFlags{}, cmd.Flags()
	flags.BoolVar(&y.on, "yarn", false, "serve as a YARN ResourceManager, at the addresses in the folder that --config names")
	flags.StringVar(&y.ID, "yarn-id", "", "this replica's `rm-id` (default yarn.resourcemanager.ha.id, its name, or the one with an address on this host)")
	flags.Var(checked(&y.Allowed, "CIDR,...", "", site.ParseNetworks), "yarn-allow", "the networks that may use the Hadoop ports, as any user (default none, and only loopback is listened on)")
	flags.BoolVar(&y.Administration, "yarn-admin", false, "let 'yarn rmadmin' and the REST API change queues, nodes and labels")
	return y
}

func (y *yarnFlags) check(cmd *cobra.Command, folder string) error {
	if y.on && folder == "" {
		return usagef("--yarn needs --config, with a Hadoop configuration folder")
	}
	for _, name := range []string{"yarn-id", "yarn-allow", "yarn-admin"} {
		if !y.on && cmd.Flags().Changed(name) {
			return usagef("--%s has no effect without --yarn", name)
		}
	}
	return nil
}

// loadSite leaves the Hadoop ports closed unless they were asked for.
func (y *yarnFlags) loadSite(options *cluster.Options, folder string) (err error) {
	if !y.on {
		return nil
	}
	y.Name, y.Logger = options.Name, options.Logger.Named("yarn")
	if options.Site, err = site.Load(folder, y.Options); err != nil {
		return err
	}
	for _, warning := range options.Site.Warnings {
		options.Logger.Warn(warning)
	}
	return nil
}
