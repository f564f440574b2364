package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc/audit"
)

type auditQuery struct {
	since                time.Duration
	user, action, target string
	format               *output.Format
}

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "Show who submitted, killed or changed what",
		Long:    "Merge the audit trails of all replicas. It needs an admin's certificate but no quorum, and exits 1 if a replica's part is missing.",
		Example: "capstan audit --since 1h --action app.kill\ncapstan audit --data-dir /var/lib/capstan", Args: takes(),
	}
	query := auditQuery{format: addFormatFlag(cmd)}
	cmd.Flags().Var(durationFlag(&query.since, "24h"), "since", "how far back to go")
	cmd.Flags().Var(textFlag(&query.user), "user", "only the calls of this user")
	cmd.Flags().Var(textFlag(&query.action), "action", "only the actions of which a part starts so, such as app, kill or config.apply")
	cmd.Flags().Var(textFlag(&query.target), "target", "only the calls about this app, node, replica or holder")
	dirs := cmd.Flags().StringArray("data-dir", nil, "read this `directory` of a server, and call no cluster; can be repeated")
	live := calling(cmd, query.ask).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(*dirs) == 0 {
			return live(cmd, args)
		}
		trail := &audit.Merger{Since: time.Now().Add(-query.since)}
		for _, dir := range *dirs {
			if err := audit.Copy(trail.Source(), dir, trail.Since); err != nil {
				return err
			}
		}
		return query.print(trail, nil)
	}
	return cmd
}

func (q *auditQuery) ask(ctx context.Context, c call) error {
	replicas, err := newSweep(ctx, c)
	if err != nil {
		return err
	}
	trail, sources := &audit.Merger{Since: time.Now().Add(-q.since)}, map[string]io.Writer{}
	missing := replicas.each(ctx, func(ctx context.Context, replica apipb.DiagnosticsClient) (pieceStream, error) {
		return replica.ReadAudit(ctx, &apipb.ReadAuditRequest{SinceMs: trail.Since.UnixMilli()})
	}, func(replica string, piece *apipb.FilePiece) {
		if sources[replica] == nil {
			sources[replica] = trail.Source()
		}
		_, _ = sources[replica].Write(piece.GetData()) // It counts what it cannot read.
	})
	slices.Sort(missing)
	if err := q.print(trail, missing); err != nil || len(missing) == 0 {
		return err
	}
	return fmt.Errorf("the trail lacks the calls that were made to %s; read that part with --data-dir", strings.Join(missing, "; and to "))
}

func (q *auditQuery) print(trail *audit.Merger, missing []string) error {
	records, dropped := []*audit.Record{}, map[string]string{}
	for _, r := range trail.Records() {
		if r.Name == audit.Dropped {
			if until, _ := time.Parse(time.RFC3339Nano, r.Detail["until"]); until.After(trail.Since) {
				dropped[r.Replica+" has dropped its journal of "+r.Target] = until.Local().Format(time.DateTime)
			}
		} else if (q.user == "" || r.User == q.user) && strings.Contains("."+r.Name, "."+q.action) && (q.target == "" || slices.Contains(strings.Split(r.Target, ","), q.target)) {
			records = append(records, r)
		}
	}
	var warnings []string
	for _, what := range slices.Sorted(maps.Keys(dropped)) {
		warnings = append(warnings, fmt.Sprintf("%s up to %s; --audit-size keeps more", what, dropped[what]))
	}
	if trail.Unreadable > 0 {
		warnings = append(warnings, fmt.Sprintf("%d lines could not be read, as after a power cut", trail.Unreadable))
	}
	for _, warning := range warnings {
		output.Note(os.Stderr, "warning: %s", warning)
	}
	return q.format.Print(os.Stdout, map[string]any{"events": records, "missing": output.List(missing), "warnings": output.List(warnings)}, func(t *output.Table) {
		t.Row("TIME", "USER", "ROLE", "SOURCE", "VIA", "ACTION", "TARGET", "OUTCOME", "TRIES", "DETAIL")
		for _, r := range records {
			var detail []string
			for _, key := range slices.Sorted(maps.Keys(r.Detail)) {
				detail = append(detail, fmt.Sprintf("%s=%q", key, output.Clip(r.Detail[key], 60)))
			}
			t.Row(r.Time.Local().Format(time.DateTime), output.Clip(r.User, 40), r.Role, r.Source, r.Protocol, r.Name, output.Clip(r.Target, 60), string(r.Outcome), r.Tries,
				strings.TrimSpace(strings.Join(detail, " ")+" "+output.Clip(r.Result, 120)))
		}
	})
}
