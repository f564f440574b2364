package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"capstan/cluster/dev"
	"capstan/cmd/capstan/home"
	"capstan/cmd/capstan/output"
	"capstan/scheduler/resource"
)

func devCommand() *cobra.Command {
	return group("dev", "Run a whole cluster on this host", "capstan dev up\ncapstan dev status\ncapstan dev down --purge",
		devUpCommand(),
		onDevCluster(&cobra.Command{
			Use: "status", Short: "List the dev cluster's processes", Example: "capstan dev status -o json", Args: takes(),
		}, func(context.Context, *dev.Cluster, []string) error { return nil }),
		onDevCluster(&cobra.Command{
			Use: "start NAME", Short: "Start one process again, and wait for it to rejoin", Example: "capstan dev start server-2", Args: takes("NAME"),
		}, func(ctx context.Context, cluster *dev.Cluster, args []string) error {
			return cluster.Start(ctx, args[0])
		}),
		devDownCommand(),
	)
}

// onDev completes a command that gets hold of the dev cluster, and then lists its processes.
func onDev(cmd *cobra.Command, get func(context.Context, home.Home, []string) (*dev.Cluster, error)) *cobra.Command {
	format := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilStopped(cmd)
		defer stop()
		ctx, cancel := withExplicitTimeout(ctx, cmd)
		defer cancel()
		folder, err := home.Find()
		if err != nil {
			return err
		}
		cluster, err := get(ctx, folder, args)
		if err != nil {
			return err
		}
		processes := cluster.Status()
		report := map[string]any{"processes": processes, "credentials": cluster.CredentialsDir(), "ca": cluster.AuthorityDir(), "hadoop_conf_dir": cluster.HadoopConfDir()}
		return format.Print(os.Stdout, report, func(t *output.Table) {
			fillProcesses(t, processes)
			if dir := cluster.HadoopConfDir(); dir != "" {
				t.Line("HADOOP_CONF_DIR=%s", dir)
			}
		})
	}
	return cmd
}

// onDevCluster is onDev for a cluster that must exist already.
func onDevCluster(cmd *cobra.Command, act func(context.Context, *dev.Cluster, []string) error) *cobra.Command {
	return onDev(cmd, func(ctx context.Context, folder home.Home, args []string) (*dev.Cluster, error) {
		cluster, err := dev.Open(folder.DevDir())
		if err != nil {
			return nil, err
		}
		return cluster, act(ctx, cluster, args)
	})
}

func fillProcesses(t *output.Table, processes []dev.Process) {
	t.Row("NAME", "RUNNING", "PID", "ADDRESS", "CONSOLE", "LOG")
	for _, p := range processes {
		var pid any = ""
		if p.Running {
			pid = p.PID
		}
		t.Row(p.Name, p.Running, pid, p.Address, p.Console, p.Log)
	}
}

func devUpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "up", Short: "Start a dev cluster, or the processes of it that are not running",
		Long: `Start servers and agents as separate processes on free loopback ports, and return when they
are ready. Run again, it starts those that are not running, on the same data and ports.`,
		Example: "capstan dev up\ncapstan dev up --replicas 5 --agents 2 --config capacity-scheduler.xml\ncapstan dev up --yarn --agents 0", Args: takes(),
	}
	var options dev.Options
	flags := cmd.Flags()
	flags.Var(countFlag(&options.Replicas, "3", 1, math.MaxInt32), "replicas", "how many servers: 1, 3, 5 or 7")
	flags.Var(countFlag(&options.Agents, "3", 0, math.MaxInt32), "agents", "how many agents")
	flags.Var(memoryFlag(&options.AgentMemoryMB, "8G"), "agent-memory", "the memory that each agent offers")
	flags.Var(countFlag(&options.AgentVCores, "8", 1, resource.MaxAmount), "agent-vcores", "the cores that each agent offers")
	seedPath := flags.String("config", "", "the `path` of the first capacity-scheduler.xml, or of a Hadoop configuration folder")
	flags.BoolVar(&options.YARN, "yarn", false, "open the Hadoop ports with administration on, so that any local user can change the queues, and write a configuration folder for NodeManagers and clients")
	cmd.PreRunE = func(*cobra.Command, []string) error { return options.Validate() }
	return onDev(cmd, func(ctx context.Context, folder home.Home, _ []string) (*dev.Cluster, error) {
		if err := folder.AdmitDev(); err != nil {
			return nil, err
		}
		if flags.Changed("config") {
			file, err := loadConfig(*seedPath)
			if err != nil {
				return nil, err
			}
			warn(file.warnings...)
			options.Seed, options.SeedPath = file.properties, *seedPath
		}
		for _, name := range []string{"CAPSTAN_SERVERS", "CAPSTAN_CREDENTIALS"} {
			if os.Getenv(name) != "" {
				warn(name + " is set, and overrides the dev cluster's settings in other commands")
			}
		}
		return devUp(ctx, cmd, folder.DevDir(), options)
	})
}

func devUp(ctx context.Context, cmd *cobra.Command, dir string, options dev.Options) (*dev.Cluster, error) {
	cluster, err := dev.Create(ctx, dir, options)
	if !errors.Is(err, dev.ErrExists) {
		return cluster, err
	}
	if cluster, err = dev.Open(dir); err != nil {
		return nil, err
	}
	has := cluster.Shape()
	if cmd.Flags().Changed("yarn") && has.YARN != options.YARN {
		return nil, fmt.Errorf("the dev cluster was made with --yarn=%t; start afresh after `capstan dev down --purge`, or set CAPSTAN_HOME to make a second one", has.YARN)
	}
	for _, setting := range []struct {
		flag        string
		has, wanted any
	}{
		{"replicas", has.Replicas, options.Replicas},
		{"agents", has.Agents, options.Agents},
		{"agent-memory", resource.FormatMemory(has.AgentMemoryMB), resource.FormatMemory(options.AgentMemoryMB)},
		{"agent-vcores", has.AgentVCores, options.AgentVCores},
	} {
		if cmd.Flags().Changed(setting.flag) && setting.has != setting.wanted {
			return nil, fmt.Errorf("the dev cluster was made with --%s %v, not %v; leave the flag out, or start afresh after `capstan dev down --purge`",
				setting.flag, setting.has, setting.wanted)
		}
	}
	if options.Seed != nil && !cluster.SeededWith(options.Seed) {
		return nil, errors.New("--config only seeds a new dev cluster; leave it out, and change this one with `capstan config apply`")
	}
	return cluster, cluster.Up(ctx)
}

func devDownCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "down", Short: "Stop the dev cluster and its containers", Example: "capstan dev down\ncapstan dev down --purge", Args: takes()}
	purge := cmd.Flags().Bool("purge", false, "remove its data, logs and credentials too")
	cmd.RunE = func(*cobra.Command, []string) error {
		folder, err := home.Find()
		if err != nil {
			return err
		}
		cluster, err := dev.Open(folder.DevDir())
		switch {
		case errors.Is(err, dev.ErrNoCluster):
			output.Note(os.Stderr, "there is no dev cluster in %s to stop", folder)
			return nil
		case err != nil:
			return err
		case *purge:
			return cluster.Purge()
		default:
			return cluster.Down()
		}
	}
	return cmd
}
