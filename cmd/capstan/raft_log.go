package main

import (
	"context"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
)

type logReader func(*apipb.ReadLogRequest) (*apipb.ReadLogResponse, error)

func raftLogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "log", Short: "Print entries of the Raft log, with arguments and variables hidden",
		Example: "capstan raft log --count 50\ncapstan raft log --from 1 --data-dir /var/lib/capstan", Args: takes(),
	}
	request := &apipb.ReadLogRequest{}
	cmd.Flags().Var(countFlag(&request.From, "", 1, math.MaxInt64), "from", "the first index (default that of the newest entries)")
	cmd.Flags().Var(countFlag(&request.Count, "20", 1, 10_000), "count", "how many entries")
	dir := cmd.Flags().String("data-dir", "", "read this `directory` of a stopped server, and call no cluster")
	format := addFormatFlag(cmd)
	live := calling(cmd, func(ctx context.Context, c call) error {
		return printLog(format, request, func(page *apipb.ReadLogRequest) (*apipb.ReadLogResponse, error) { return c.ReadLog(ctx, page) })
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flag("data-dir").Changed {
			return live(cmd, args)
		}
		return printLog(format, request, func(page *apipb.ReadLogRequest) (*apipb.ReadLogResponse, error) {
			return cluster.ReadStoredLog(*dir, page)
		})
	}
	return cmd
}

type entryReport struct {
	Index      uint64   `json:"index"`
	Term       uint64   `json:"term"`
	AppendedMS int64    `json:"appended_ms"`
	Kind       string   `json:"kind"`
	Items      []string `json:"items"`
}

func printLog(format *output.Format, request *apipb.ReadLogRequest, read logReader) (err error) {
	var page *apipb.ReadLogResponse
	entries := []entryReport{}
	for request.GetCount() > 0 {
		if page, err = read(request); err != nil {
			return err
		}
		if len(page.GetEntries()) == 0 {
			break
		}
		for _, e := range page.GetEntries() {
			entries = append(entries, entryReport{Index: e.GetIndex(), Term: e.GetTerm(), AppendedMS: e.GetAppendedMs(), Kind: e.GetKind(), Items: output.List(e.GetItems())})
			request.From, request.Count = e.GetIndex()+1, request.GetCount()-1
		}
	}
	report := map[string]any{"replica": page.GetReplica(), "first_index": page.GetFirstIndex(), "last_index": page.GetLastIndex(), "entries": entries}
	return format.Print(os.Stdout, report, func(t *output.Table) {
		t.Line("The log of %s holds entries %d to %d", page.GetReplica(), page.GetFirstIndex(), page.GetLastIndex())
		for _, e := range entries {
			appended := ""
			if e.AppendedMS != 0 {
				appended = time.UnixMilli(e.AppendedMS).Format(" at 2006-01-02 15:04:05.000")
			}
			t.Line("%d: %s in term %d%s", e.Index, e.Kind, e.Term, appended)
			for _, item := range e.Items {
				t.Line("    %s", item)
			}
		}
	})
}
