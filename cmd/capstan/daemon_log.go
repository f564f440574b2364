package main

import (
	"encoding"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/grpclog"
)

// logFlags say how a daemon logs.
type logFlags struct {
	level hclog.Level
	json  bool
}

func addLogFlags(cmd *cobra.Command) *logFlags {
	f := new(logFlags)
	cmd.Flags().Var(checked(&f.level, "level", "info", func(text string) (hclog.Level, error) {
		if parsed := hclog.LevelFromString(text); parsed != hclog.NoLevel {
			return parsed, nil
		}
		return hclog.Info, errors.New("write trace, debug, info, warn or error")
	}), "log-level", "trace, debug, info, warn or error")
	cmd.Flags().Var(checked(&f.json, "format", "text", func(text string) (bool, error) {
		if text != "text" && text != "json" {
			return false, errors.New("write text or json")
		}
		return text == "json", nil
	}), "log-format", "text, or json for one object on each line")
	return f
}

// start makes the daemon's logger, and sends to it what libraries would write to stderr themselves.
func (f *logFlags) start() hclog.Logger {
	logger := hclog.New(&hclog.LoggerOptions{Level: f.level, JSONFormat: f.json})
	if f.json {
		front := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: f.level, Output: io.Discard})
		front.RegisterSink(jsonSink{logger})
		logger = front
	}
	log.SetFlags(0)
	log.SetOutput(logger.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, logger.Named("grpc").StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Error})))
	return logger
}

// A loggedError needs only its exit status.
type loggedError struct{ error }

func (e loggedError) Unwrap() error { return e.error }

// fatal keeps the error that ends a daemon from being the one line that is not JSON.
func (f *logFlags) fatal(logger hclog.Logger, err error) error {
	if err == nil || !f.json {
		return err
	}
	logger.Error("stopped", "error", err)
	return loggedError{err}
}

// jsonSink spells values as the text log does. Left to itself, hclog would write
// a duration as nanoseconds, an address as an object, and Raft's node as {}.
type jsonSink struct{ logger hclog.Logger }

// Accept implements hclog.SinkAdapter.
func (s jsonSink) Accept(name string, level hclog.Level, message string, args ...any) {
	if level < s.logger.GetLevel() {
		return
	}
	args = slices.Clone(args)
	for i, arg := range args {
		switch arg.(type) {
		case encoding.TextMarshaler:
		case fmt.Stringer:
			args[i] = fmt.Sprint(arg)
		}
	}
	s.logger.ResetNamed(name).Log(level, message, args...)
}
