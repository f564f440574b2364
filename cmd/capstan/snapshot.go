package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/cmd/capstan/output"
	"capstan/fsm"
	"capstan/rpc/durable"
)

func snapshotCommand() *cobra.Command {
	return group("snapshot", "Save, inspect and restore backups of the cluster's state", "capstan snapshot save monday.backup\ncapstan snapshot inspect monday.backup",
		snapshotSaveCommand(), snapshotInspectCommand(), snapshotRestoreCommand())
}

func snapshotSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "save FILE", Short: "Save a backup, which holds jobs' commands and environments",
		Example: "capstan snapshot save monday.backup\ncapstan snapshot save last.backup --data-dir /var/lib/capstan", Args: takes("FILE"),
	}
	dir := cmd.Flags().String("data-dir", "", "read a stopped server's `directory`, instead of calling the cluster")
	format := addFormatFlag(cmd)
	live := calling(cmd, func(ctx context.Context, c call) error {
		return saveBackup(c.args[0], format, func(file *os.File) error { return c.SaveBackup(ctx, file) })
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flag("data-dir").Changed {
			return live(cmd, args)
		}
		backup, _, err := cluster.ReadStoredBackup(*dir)
		if err != nil {
			return err
		}
		return saveBackup(args[0], format, func(file *os.File) error { return backup.Write(file) })
	}
	return cmd
}

// saveBackup replaces an earlier backup only with one that it has read back, and replaces nothing else.
func saveBackup(path string, format *output.Format, write func(*os.File) error) error {
	if path == "-" {
		return usagef("a backup is read back before it counts, so it cannot go to stdout; name a file")
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	if _, err := inspectFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fsm.ErrUnreadable) {
		if old, statErr := os.Stat(path); statErr != nil || !old.Mode().IsRegular() || old.Size() > 0 {
			return fmt.Errorf("%s exists and is not a backup; choose another name", path)
		}
	}
	var report backupReport
	err := durable.WriteFile(path, func(file *os.File) (err error) {
		if err = write(file); err == nil {
			_, report, err = readBackup(file)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	report.File = path
	return format.Print(os.Stdout, report, report.fill)
}

func snapshotInspectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "inspect FILE", Short: "Verify a backup and say what it holds, without a cluster", Example: "capstan snapshot inspect monday.backup", Args: takes("FILE")}
	format := addFormatFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		report, err := inspectFile(args[0])
		if err != nil {
			return err
		}
		return format.Print(os.Stdout, report, report.fill)
	}
	return cmd
}

func inspectFile(path string) (backupReport, error) {
	_, report, err := loadBackup(path)
	return report, err
}

func loadBackup(path string) (*fsm.Backup, backupReport, error) {
	if found, err := os.Stat(path); err == nil && !found.Mode().IsRegular() {
		return nil, backupReport{}, fmt.Errorf("%s is not a file; name one that `capstan snapshot save` has written", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, backupReport{}, err
	}
	defer func() { _ = file.Close() }()
	backup, report, err := readBackup(file)
	if err != nil {
		return nil, report, fmt.Errorf("%s: %w", path, err)
	}
	return backup, report, nil
}

type backupReport struct {
	File           string   `json:"file"`
	Bytes          int64    `json:"bytes"`
	Checksum       string   `json:"checksum"`
	Format         uint32   `json:"format"`
	Cluster        int64    `json:"cluster"`
	Epoch          int64    `json:"epoch"`
	Index          uint64   `json:"index"`
	SavedMs        int64    `json:"saved_ms"`
	Replicas       []string `json:"replicas"`
	Nodes          int      `json:"nodes"`
	Apps           int      `json:"apps"`
	UnfinishedApps int      `json:"unfinished_apps"`
	Containers     int      `json:"containers"`
}

func readBackup(file *os.File) (*fsm.Backup, backupReport, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, backupReport{}, err
	}
	backup, checksum, err := fsm.ReadBackup(file, info.Size())
	if err != nil {
		return nil, backupReport{}, err
	}
	report := reportBackup(backup)
	report.File, report.Bytes, report.Checksum = file.Name(), info.Size(), hex.EncodeToString(checksum)
	return backup, report, nil
}

func reportBackup(backup *fsm.Backup) backupReport {
	state, replicas := backup.Image.State, backup.Origin.GetReplicas()
	report := backupReport{
		Format: backup.Image.Format, Cluster: state.Founded, Epoch: state.Epoch(), Index: backup.Index, SavedMs: backup.Origin.GetSaved(),
		Replicas: output.Map(slices.Sorted(maps.Keys(replicas)), func(name string) string { return name + "=" + replicas[name] }),
	}
	for range state.Nodes(0) {
		report.Nodes++
	}
	for app := range state.Apps(0) {
		if report.Apps++; !app.Ended() {
			report.UnfinishedApps++
		}
		report.Containers += app.Containers()
	}
	return report
}

func (r backupReport) fill(t *output.Table) {
	t.Row("File", r.File)
	t.Row("Bytes", r.Bytes)
	t.Row("Checksum", r.Checksum+" (good)")
	t.Row("Saved", localTime(r.SavedMs))
	t.Row("Cluster", r.Cluster)
	if r.Epoch != 0 {
		t.Row("Last restored", localTime(r.Epoch))
	}
	t.Row("Index", r.Index)
	t.Row("Format", r.Format)
	t.Row("Replicas", strings.Join(r.Replicas, ","))
	t.Row("Nodes", r.Nodes)
	t.Row("Apps", fmt.Sprintf("%d, %d unfinished", r.Apps, r.UnfinishedApps))
	t.Row("Containers", r.Containers)
}
