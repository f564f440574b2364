package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/job"
	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/scheduler"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [--] COMMAND [ARG...]",
		Short: "Run a command on the cluster, once or as many tasks",
		Long: `Run a command as a job of one or more tasks, and stream their output.
The command is executed directly, not by a shell. Exits 0 if every task did.
Ctrl-C kills the job; a dropped connection or a closed terminal does not.`,
		Example: `capstan run -- python train.py --epochs 3
capstan run --queue etl -n 10 --memory 4G -- sh -c 'echo shard $CAPSTAN_TASK_INDEX'
id=$(capstan run --detach -- sleep 600)`,
	}
	var (
		spec    = &apipb.JobSpec{}
		request = &apipb.SubmitAppRequest{Kind: &apipb.SubmitAppRequest_Job{Job: spec}}
		flags   = cmd.Flags()
	)
	flags.SetInterspersed(false)
	flags.Var(textFlag(&request.Queue), "queue", `the queue's path, or its last part (default "default")`)
	flags.Var(textFlag(&request.Name), "name", "the job's name in lists (default the command's)")
	flags.VarP(countFlag(&spec.Tasks, "1", 1, scheduler.MaxTasks), "tasks", "n", "how many copies to run")
	flags.Var(countFlag(&spec.Retries, "0", 0, math.MaxUint32), "retries", "how often to run a failed task again")
	flags.Var(textFlag(&spec.Label), "label", "run on the nodes with this label")
	flags.Var(checked(&request.Priority, "int", "", parsePriority), "priority", "within the queue; larger is more urgent (default the queue's)")
	flags.Var(checked(&request.LifetimeSeconds, "duration", "", parseLifetime), "lifetime", "kill the job this long after its submission (default the queue's)")
	size := addSizeFlags(cmd, "1G", "1", "for each task")
	env := flags.StringArray("env", nil, "a variable for the tasks, as `KEY=VALUE`, or KEY to pass your own value; may be repeated")
	workdir := flags.String("workdir", "", "the `directory` on the node in which tasks start (default an empty one)")
	detach := flags.Bool("detach", false, "print the job's id, and do not wait")

	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		if len(args) == 0 || args[0] == "" {
			return errors.New("the command to run is missing")
		}
		if !*detach && flags.Lookup("output").Value.String() == "json" {
			return errors.New("-o json needs --detach, because the tasks' output goes to stdout")
		}
		request.Name = cmp.Or(request.Name, scheduler.DefaultName(args[0]))
		spec.Size = &apipb.Resources{MemoryMb: size.memoryMB, Vcores: size.vcores, Named: nonZero(size.named)}
		spec.Command, err = job.Command(args, *env, *workdir)
		return err
	}
	return reporting(cmd, func(ctx context.Context, c call) error { return runJob(ctx, c, request, *detach) })
}

// parseLifetime rounds up to seconds, since 0 would mean no limit.
func parseLifetime(text string) (uint32, error) {
	lifetime, err := parseDuration(text)
	return uint32(min(math.Ceil(lifetime.Seconds()), math.MaxUint32)), err
}

func runJob(ctx context.Context, c call, request *apipb.SubmitAppRequest, detach bool) error {
	if c.settings.IsDev() {
		if err := job.Localize(request.GetJob().GetCommand()); err != nil {
			return err
		}
	}
	runner := job.Runner{Client: c.Client, Stdout: os.Stdout, Stderr: os.Stderr, Signals: job.CatchSignals()}
	accepted, err := runner.Submit(ctx, request)
	if err != nil {
		return err
	}
	id, queue := accepted.GetAppId(), accepted.GetQueue()
	if named := request.GetQueue(); named != "" && !strings.HasSuffix("."+queue, "."+named) {
		output.Note(os.Stderr, "the placement rules put %s in queue %s, not %s", id, queue, named)
	}
	noteIfLowered(request.Priority, accepted.GetPriority())
	if !detach {
		return runner.Follow(ctx, id, request.GetJob().GetTasks())
	}
	report := map[string]any{"id": id, "queue": queue, "priority": accepted.GetPriority()}
	if err := c.print(report, func(t *output.Table) { t.Line("%s", id) }); err != nil {
		return job.GoesOn(id, err)
	}
	runner.Detach(ctx, id)
	return nil
}
