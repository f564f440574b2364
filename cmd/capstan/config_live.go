package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/scheduler/config"
)

func parseVersion(text string) (uint64, error) { return parseCount[uint64](text, 1, math.MaxInt64) }

func configShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show", Short: "Print the live configuration or an earlier one, as XML that apply takes back",
		Example: "capstan config show > live.xml\ncapstan config show --version 3", Args: takes(),
	}
	request := &apipb.GetConfigRequest{}
	cmd.Flags().Var(checked(&request.Version, "int", "", parseVersion), "version", "one of the versions in the history (default the live one)")
	return reporting(cmd, func(ctx context.Context, c call) error {
		reply, err := c.GetConfig(ctx, request)
		if err != nil {
			return err
		}
		if c.format.JSON {
			return c.print(map[string]any{"version": reply.GetVersion(), "properties": reply.GetProperties()}, nil)
		}
		_, err = os.Stdout.Write(config.Properties(reply.GetProperties()).XML())
		return err
	})
}

func configApply(ctx context.Context, c call) error {
	// The cluster checks it again, but cannot name files and lines.
	file, err := loadConfig(c.args[0])
	if err != nil {
		return err
	}
	reply, err := c.ApplyConfig(ctx, &apipb.ApplyConfigRequest{Properties: file.properties})
	if err != nil {
		return err
	}
	warnings := file.warningsWith(reply.GetWarnings())
	return c.print(map[string]any{"version": reply.GetVersion(), "warnings": warnings}, func(t *output.Table) {
		warn(warnings...)
		t.Line("applied as version %d", reply.GetVersion())
	})
}

type versionReport struct {
	Version   uint64 `json:"version"`
	AppliedMs int64  `json:"applied_ms"`
	User      string `json:"user"`
	Live      bool   `json:"live"`
}

func configHistory(ctx context.Context, c call) error {
	live, err := c.GetConfig(ctx, &apipb.GetConfigRequest{})
	if err != nil {
		return err
	}
	versions := output.Map(live.GetHistory(), func(v *apipb.ConfigVersion) versionReport {
		return versionReport{Version: v.GetVersion(), AppliedMs: v.GetApplied(), User: v.GetUser(), Live: v.GetVersion() == live.GetVersion()}
	})
	return c.print(map[string]any{"versions": versions}, func(t *output.Table) {
		t.Row("VERSION", "APPLIED", "BY", "LIVE")
		for _, v := range versions {
			t.Row(v.Version, localTime(v.AppliedMs), v.User, v.Live)
		}
	})
}

func configRollbackCommand() *cobra.Command {
	var version uint64
	cmd := &cobra.Command{
		Use: "rollback [VERSION]", Short: "Apply an earlier configuration again, as a new version",
		Long: `Apply an earlier configuration again, as a new version: by default the one before the live one.
It is refused if somebody else changes the configuration meanwhile.`,
		Example: "capstan config rollback\ncapstan config rollback 3",
		Args: cobra.MatchAll(takes("[VERSION]"), func(_ *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				return nil
			}
			if version, err = parseVersion(args[0]); err != nil {
				return usagef("VERSION is %q: %w", args[0], err)
			}
			return nil
		}),
	}
	return reporting(cmd, func(ctx context.Context, c call) error { return configRollback(ctx, c, version) })
}

func configRollback(ctx context.Context, c call, version uint64) error {
	live, err := c.GetConfig(ctx, &apipb.GetConfigRequest{})
	if err != nil {
		return err
	}
	switch version = cmp.Or(version, live.GetVersion()-1); version {
	case 0:
		return fmt.Errorf("version %d is the cluster's first configuration, so there is none to go back to", live.GetVersion())
	case live.GetVersion():
		return fmt.Errorf("version %d is the live one; choose an earlier one from `capstan config history`", version)
	}
	earlier, err := c.GetConfig(ctx, &apipb.GetConfigRequest{Version: version})
	if err != nil {
		return err
	}
	reply, err := c.ApplyConfig(ctx, &apipb.ApplyConfigRequest{Properties: config.Properties(earlier.GetProperties()).Exactly(), Replaces: live.GetVersion()})
	if err != nil {
		return err
	}
	report := map[string]any{"version": reply.GetVersion(), "restored_version": version, "warnings": output.List(reply.GetWarnings())}
	return c.print(report, func(t *output.Table) {
		warn(reply.GetWarnings()...)
		t.Line("applied version %d again, as version %d", version, reply.GetVersion())
	})
}
