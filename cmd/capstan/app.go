package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cmd/capstan/job"
	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc/client"
	"capstan/scheduler"
)

const exampleID = "application_1767225600000_0001"

func appCommand() *cobra.Command {
	return group("app", "List, watch, explain, move and kill applications", "capstan app list\ncapstan app logs "+exampleID,
		appListCommand(),
		reporting(&cobra.Command{
			Use: "status ID", Short: "Show an app, and each task's node, tries and exit status",
			Example: "capstan app status " + exampleID, Args: takes("ID"),
		}, appStatus),
		reporting(&cobra.Command{
			Use: "why ID", Short: "Say why an app is waiting",
			Long:    "Name the limit that binds an app, with its arithmetic, who holds the capacity, and what to change.",
			Example: "capstan app why " + exampleID, Args: takes("ID"),
		}, appWhy),
		reporting(&cobra.Command{
			Use: "wait ID", Short: "Wait for an app to end, and exit 0 if it succeeded",
			Long:    "Wait for an app to end, and exit as `run` would. With --timeout, give up after that long and exit 3.",
			Example: "capstan app wait --timeout 10m " + exampleID, Args: takes("ID"),
		}, appWait),
		reporting(&cobra.Command{
			Use: "kill ID", Short: "Kill an app and all its containers",
			Example: "capstan app kill " + exampleID, Args: takes("ID"),
		}, appKill),
		appLogsCommand(),
		appMoveCommand(),
		appPriorityCommand(),
	)
}

func appListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the apps that have not ended", Example: "capstan app list --all -o json", Args: takes()}
	all := cmd.Flags().Bool("all", false, "include those that have ended")
	return reporting(cmd, func(ctx context.Context, c call) error {
		apps, err := c.AllApps(ctx, *all)
		if err != nil {
			return err
		}
		reports := output.Map(apps, reportApp)
		return c.print(map[string]any{"apps": reports}, func(t *output.Table) { fillApps(t, reports...) })
	})
}

func appStatus(ctx context.Context, c call) error {
	app, err := c.GetApp(ctx, &apipb.GetAppRequest{AppId: c.args[0]})
	if err != nil {
		return err
	}
	report := statusReport{appReport: reportApp(app), Warned: app.GetWarned(), Tasks: []taskReport{}}
	if app.GetTasks() > 0 {
		runs, err := c.AllTasks(ctx, app.GetId())
		switch {
		case status.Code(err) == codes.PermissionDenied:
			output.Note(os.Stderr, "only %s and admins may see the tasks of this app", app.GetUser())
		case err != nil:
			return err
		default:
			report.Tasks = reportTasks(runs, app.GetTasks())
		}
	}
	return c.print(report, report.fill)
}

func appWhy(ctx context.Context, c call) error {
	why, err := c.ExplainApp(ctx, &apipb.ExplainAppRequest{AppId: c.args[0]})
	if err != nil {
		return err
	}
	report := map[string]any{"reason": why.GetReason(), "message": why.GetMessage(), "never": why.GetNever()}
	return c.print(report, func(t *output.Table) { t.Line("%s", job.Why(why)) })
}

func appWait(ctx context.Context, c call) error {
	// The first call is apart, so that a cluster that does not answer is not taken for an app that does not end.
	ctx, cancel := withExplicitTimeout(ctx, c.cmd)
	defer cancel()
	app, err := c.GetApp(ctx, &apipb.GetAppRequest{AppId: c.args[0]})
	if err == nil && !client.Ended(app) {
		if app, err = c.WaitApp(ctx, c.args[0]); err != nil && ctx.Err() != nil {
			err = fmt.Errorf("%w within %s: %s was not seen to end, and has not been killed", client.ErrNoAnswer, c.cmd.Flag("timeout").Value, c.args[0])
		}
	}
	if err == nil {
		err = printState(c, app)
	}
	if err != nil {
		return err
	}
	return job.Outcome(app)
}

func appKill(ctx context.Context, c call) error {
	app, err := c.KillApp(ctx, &apipb.KillAppRequest{AppId: c.args[0]})
	if err != nil {
		return err
	}
	return printState(c, app)
}

func printState(c call, app *apipb.App) error {
	report := reportApp(app)
	return c.print(report, func(t *output.Table) { t.Line("%s %s", report.ID, report.State) })
}

func appLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs ID", Short: "Print what an app's tasks have written",
		Example: "capstan app logs --follow " + exampleID + "\ncapstan app logs --task 3 " + exampleID, Args: takes("ID"),
	}
	var options client.LogOptions
	var task uint32
	cmd.Flags().Var(countFlag(&task, "", 0, scheduler.MaxTasks-1), "task", "only this task's output, without a prefix; tasks count from 0")
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "go on until the app ends")
	return calling(cmd, func(ctx context.Context, c call) error {
		if cmd.Flag("task").Changed {
			options.Task = &task
		}
		app, err := c.GetApp(ctx, &apipb.GetAppRequest{AppId: c.args[0]})
		if err != nil {
			return err
		}
		printer := job.Printer{Stdout: os.Stdout, Stderr: os.Stderr, Prefix: options.Task == nil && app.GetTasks() != 1}
		if _, err = c.StreamLogs(ctx, app.GetId(), options, printer.Print); err == nil && printer.Gaps > 0 {
			err = fmt.Errorf("the output of %s is incomplete", app.GetId())
		}
		return err
	})
}
