// Package diagnostics makes a replica's files of a support bundle, and keeps secrets out of them.
package diagnostics

import (
	"io"
	"log"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"capstan/rpc/audit"
)

const (
	keptLines = 2000
	maxLine   = 4 << 10
)

// Recent holds the newest lines of a log.
type Recent struct {
	mu    sync.Mutex
	lines [keptLines]string
	next  int
}

// Write takes one line.
func (r *Recent) Write(line []byte) (int, error) {
	text := string(line)
	if len(line) > maxLine {
		text = string(line[:maxLine]) + "...\n"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines[r.next], r.next = text, (r.next+1)%keptLines
	return len(line), nil
}

func (r *Recent) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(slices.Concat(r.lines[r.next:], r.lines[:r.next]), "")
}

// Tee returns a logger whose lines also come here. They do from the level info on, even where the logger is quieter.
func (r *Recent) Tee(logger hclog.Logger) hclog.Logger {
	return tee{logger, hclog.New(&hclog.LoggerOptions{Name: logger.Name(), Level: hclog.Info, Output: r})}
}

type tee struct {
	hclog.Logger
	kept hclog.Logger
}

func (t tee) Log(level hclog.Level, message string, args ...any) {
	t.Logger.Log(level, message, args...)
	// A panic may quote the record that caused it, with a job's environment.
	for i := 0; i+1 < len(args); i += 2 {
		if args[i] == "panic" {
			args = slices.Concat(args[:i+1], []any{audit.Hidden}, args[i+2:])
		}
	}
	t.kept.Log(level, message, args...)
}

func (t tee) Info(message string, args ...any)  { t.Log(hclog.Info, message, args...) }
func (t tee) Warn(message string, args ...any)  { t.Log(hclog.Warn, message, args...) }
func (t tee) Error(message string, args ...any) { t.Log(hclog.Error, message, args...) }

func (t tee) Named(name string) hclog.Logger { return tee{t.Logger.Named(name), t.kept.Named(name)} }
func (t tee) With(args ...any) hclog.Logger  { return tee{t.Logger.With(args...), t.kept.With(args...)} }

func (t tee) StandardLogger(options *hclog.StandardLoggerOptions) *log.Logger {
	return log.New(io.MultiWriter(t.StandardWriter(options), t.kept.StandardWriter(options)), "", 0)
}
