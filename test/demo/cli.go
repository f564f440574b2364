package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const pollPause = 100 * time.Millisecond

// cli runs the binary in a directory that is also its CAPSTAN_HOME.
type cli struct{ binary, dir string }

// quietly returns what a command prints. Its words are separated by spaces.
func (c cli) quietly(ctx context.Context, command string) (string, error) {
	cmd := exec.CommandContext(ctx, c.binary, strings.Fields(command)...)
	// The user's own settings could lead to a real cluster.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CAPSTAN_") })
	cmd.Env = append(cmd.Env, "CAPSTAN_HOME="+c.dir)
	cmd.Dir, cmd.Stderr = c.dir, os.Stderr
	// Out of reach of Ctrl-C, which must not cut the clean-up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("capstan %s: %w", command, err)
	}
	return string(printed), err
}

// show is quietly, with the command and its output on the screen.
func (c cli) show(ctx context.Context, command string) (string, error) {
	say("$ capstan %s", command)
	printed, err := c.quietly(ctx, command)
	for line := range strings.Lines(printed) {
		say("  %s", strings.TrimRight(strings.ReplaceAll(line, c.dir+"/", ""), "\n"))
	}
	return strings.TrimSpace(printed), err
}

func (c cli) showAll(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if _, err := c.show(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

// read decodes a command's JSON into report.
func (c cli) read(ctx context.Context, command string, report any) error {
	printed, err := c.quietly(ctx, command+" -o json")
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(printed), report)
}

// poll repeats a check until it is true or fails.
func poll(ctx context.Context, check func() (bool, error)) error {
	for ctx.Err() == nil {
		if done, err := check(); done || err != nil {
			return err
		}
		time.Sleep(pollPause)
	}
	return ctx.Err()
}

func heading(text string) { fmt.Printf("\n== %s\n\n", text) }

func say(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }
