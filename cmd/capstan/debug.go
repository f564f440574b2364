package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/cluster/diagnostics"
	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/durable"
)

// bundleFolder is what the archive unpacks into.
const bundleFolder = "capstan-debug"

func debugCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "debug", Short: "Write a support bundle, which holds no secrets",
		Long: "Write an archive with the cluster's status, nodes and queues, and each replica's configuration, metrics, recent log and profiles.\n" +
			"It needs an admin's certificate and one replica that answers, but no quorum.",
		Example: "capstan debug\ncapstan debug --file bundle.tar.gz --profile 30s", Args: takes(),
	}
	var file string
	var profile time.Duration
	cmd.Flags().Var(textFlag(&file), "file", "the archive to make (default capstan-debug-TIME.tar.gz)")
	cmd.Flags().Var(checked(&profile, "duration", "2s", func(text string) (time.Duration, error) {
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 || duration > rpc.MaxProfile {
			return 0, errors.New("write a time from 0 to 1m, such as 10s")
		}
		return duration, nil
	}), "profile", "how long to profile each replica's CPU, or 0 not to")
	return reporting(cmd, func(ctx context.Context, c call) error {
		return writeBundle(ctx, c, cmp.Or(file, time.Now().UTC().Format(bundleFolder+"-20060102-150405.tar.gz")), profile)
	})
}

// A bundle is the files by their paths, and what could not be had.
type bundle struct {
	files   map[string]*bytes.Buffer
	missing []string
}

func (b *bundle) file(name string) *bytes.Buffer {
	if b.files[name] == nil {
		b.files[name] = &bytes.Buffer{}
	}
	return b.files[name]
}

func (b *bundle) add(name string, write func(io.Writer) error) {
	if err := write(b.file(name)); err != nil {
		delete(b.files, name)
		b.missing = append(b.missing, name+": "+status.Convert(err).Message())
	}
}

func writeBundle(ctx context.Context, c call, file string, profile time.Duration) error {
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fmt.Errorf("%s exists; choose another name with --file", file))
	} else if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	replicas, err := newSweep(ctx, c)
	if err != nil {
		return err
	}
	b := &bundle{files: map[string]*bytes.Buffer{}}
	replicas.timeout += profile
	b.missing = replicas.each(ctx, func(ctx context.Context, replica apipb.DiagnosticsClient) (pieceStream, error) {
		return replica.Collect(ctx, &apipb.CollectRequest{ProfileMs: uint32(profile.Milliseconds())})
	}, func(replica string, piece *apipb.FilePiece) {
		// Rooting each name keeps it within its folder.
		name := path.Join("replicas", path.Clean("/"+replica), path.Clean("/"+piece.GetFile()))
		if b.file(name).Write(piece.GetData()); piece.GetError() != "" {
			delete(b.files, name)
		}
	})
	b.addCluster(ctx, c, replicas.status)
	slices.Sort(b.missing)
	if len(b.missing) > 0 {
		b.file("missing.txt").WriteString(strings.Join(b.missing, "\n") + "\n")
	}
	if err := durable.WriteFile(file, func(archive *os.File) error { return b.pack(archive) }); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	for _, trouble := range b.missing {
		output.Note(os.Stderr, "missing: %s", trouble)
	}
	report := map[string]any{"file": file, "files": slices.Sorted(maps.Keys(b.files)), "missing": output.List(b.missing)}
	return c.print(report, func(t *output.Table) { t.Line("Wrote %s, with %d files", file, len(b.files)) })
}

func (b *bundle) addCluster(ctx context.Context, c call, raft *apipb.StatusResponse) {
	b.add("cli-build.txt", diagnostics.WriteBuild)
	b.add("status.json", func(w io.Writer) error {
		return diagnostics.WriteJSON(w, map[string]any{"time": time.Now().UTC(), "summary": headline(raft), "replicas": reportReplicas(raft.GetReplicas())})
	})
	if raft.GetLeader() == "" {
		b.missing = append(b.missing, "nodes.json and queues.json: there is no leader")
		return
	}
	labels := []string{""}
	b.add("nodes.json", func(w io.Writer) error {
		nodes, err := c.AllNodes(ctx)
		for _, node := range nodes {
			labels = append(labels, node.GetLabel())
		}
		return cmp.Or(err, diagnostics.WriteJSON(w, output.Map(nodes, reportNode)))
	})
	b.add("queues.json", func(w io.Writer) error {
		byLabel := map[string][]queueReport{}
		for _, label := range slices.Compact(slices.Sorted(slices.Values(labels))) {
			listed, err := c.ListQueues(ctx, &apipb.ListQueuesRequest{Label: label})
			// The label of a node that has gone may be no partition.
			if err != nil && status.Code(err) != codes.InvalidArgument && status.Code(err) != codes.NotFound {
				return err
			}
			byLabel[label] = output.Map(listed.GetQueues(), reportQueue)
		}
		return diagnostics.WriteJSON(w, byLabel)
	})
}

func (b *bundle) pack(w io.Writer) error {
	packer := gzip.NewWriter(w)
	// The writer would round to the nearest second, and tar warns of each time that is still to come.
	archive, now := tar.NewWriter(packer), time.Now().Truncate(time.Second)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		if err := archive.WriteHeader(&tar.Header{Name: path.Join(bundleFolder, name), Mode: 0o600, Size: int64(b.files[name].Len()), ModTime: now}); err != nil {
			return err
		}
		if _, err := archive.Write(b.files[name].Bytes()); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), packer.Close())
}
