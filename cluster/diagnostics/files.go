package diagnostics

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"time"

	"capstan/proto/logpb"
	"capstan/rpc"
	"capstan/rpc/audit"
	"capstan/rpc/wire"
)

// shortestSecret keeps a value such as "no" from being struck out of every line.
const shortestSecret = 4

// Sources are what a replica knows of itself.
type Sources struct {
	// Settings is written as JSON, and must hold no secret.
	Settings any
	// Seed is the configuration in the replica's own files, and Config gives the committed one, or nil.
	Seed      map[string]string
	Config    func() *logpb.ConfigVersion
	Metrics   func() []byte
	Readiness func() string
	Log       *Recent
}

// Files is an rpc.Diagnostics. Those that could wait for a stuck replica come last.
func (s Sources) Files(ctx context.Context, profile time.Duration) []rpc.Diagnostic {
	files := []rpc.Diagnostic{
		// The longer form of the stacks has the values of arguments.
		{File: "goroutines.txt", Write: profileOf("goroutine", 1)},
		{File: "build.txt", Write: WriteBuild},
		{File: "settings.json", Write: func(w io.Writer) error { return WriteJSON(w, s.Settings) }},
		{File: "readyz.txt", Write: text(s.Readiness)},
		{File: "metrics.txt", Write: text(func() string { return string(s.Metrics()) })},
		{File: "heap.pprof", Write: profileOf("heap", 0)},
		{File: "log.txt", Write: text(s.log)},
		{File: "config.json", Write: s.writeConfig},
	}
	if profile > 0 {
		files = append(files, rpc.Diagnostic{File: "cpu.pprof", Write: func(w io.Writer) error { return profileCPU(ctx, w, profile) }})
	}
	return files
}

func text(read func() string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, read())
		return err
	}
}

func profileOf(name string, form int) func(io.Writer) error {
	return func(w io.Writer) error { return pprof.Lookup(name).WriteTo(w, form) }
}

// profileCPU keeps the profile in memory, so that a caller who does not read cannot keep the profiler.
func profileCPU(ctx context.Context, w io.Writer, duration time.Duration) error {
	var profile strings.Builder
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return fmt.Errorf("another profile is being taken: %w", err)
	}
	wire.Pause(ctx, duration)
	pprof.StopCPUProfile()
	return text(profile.String)(w)
}

// WriteBuild tells the versions of this binary, of Go and of the libraries.
func WriteBuild(w io.Writer) error {
	build, known := debug.ReadBuildInfo()
	if !known {
		return errors.New("the binary has no record of its build")
	}
	return text(build.String)(w)
}

// WriteJSON writes for people to read.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (s Sources) writeConfig(w io.Writer) error {
	live := s.Config()
	if live == nil {
		return errors.New("it has applied no configuration since it started, for want of a leader")
	}
	return WriteJSON(w, map[string]any{
		"version": live.GetVersion(), "applied_ms": live.GetApplied(), "user": live.GetConfig().GetUser(), "properties": audit.Shown(live.GetConfig().GetProperties()),
	})
}

// log strikes out the configuration's secrets, which a warning may have quoted.
func (s Sources) log() string {
	lines := s.Log.String()
	for _, properties := range []map[string]string{s.Seed, s.Config().GetConfig().GetProperties()} {
		for name, value := range properties {
			if len(value) >= shortestSecret && audit.Secret(name, value) {
				lines = strings.ReplaceAll(lines, value, audit.Hidden)
			}
		}
	}
	return lines
}
