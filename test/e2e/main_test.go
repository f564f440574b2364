// Package e2e tests the built binary as a user would, with real processes on loopback.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	// binaries holds capstan and demo, and the race detector's reports.
	binaries string
	// sharedHome has the dev cluster of the tests that harm no process, and change no configuration.
	sharedHome string
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	if binaries, err = os.MkdirTemp("", "capstan-e2e-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, raceReports(), os.RemoveAll(binaries)) }()
	build := exec.Command("go", "build", fmt.Sprint("-race=", raceEnabled()), "-o", binaries, "capstan/cmd/capstan", "capstan/test/demo")
	if err := runForError(build); err != nil {
		return err
	}
	sharedHome = filepath.Join(binaries, "home")
	inShared := func(args ...string) error { return runForError(command(sharedHome, "capstan", args...)) }
	// The agents are large, so that tests do not wait for each other's tasks.
	if err := inShared("dev", "up", "--agents", "2", "--agent-memory", "64G", "--agent-vcores", "64"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, inShared("dev", "down")) }()
	// The long tests mostly wait, so more of them than cores can run at once. The command line overrides this.
	if err := flag.Set("test.parallel", "3"); err != nil {
		return err
	}
	m.Run()
	return nil
}

// dependOnSources lists the module's directories while a test runs. That is how `go test`
// learns that its cached result is out of date once the binary's sources have changed.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "../.." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
})

func raceEnabled() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// command prepares one of the binaries, with none of the user's own settings.
func command(home, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(binaries, name), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CAPSTAN_") })
	// Reports go to files of their own, which outlast the logs of a purged cluster.
	cmd.Env = append(cmd.Env, "CAPSTAN_HOME="+home, "GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(binaries, "race"))
	return cmd
}

func runForError(cmd *exec.Cmd) error {
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, printed)
	}
	return nil
}

func raceReports() error {
	paths, err := filepath.Glob(filepath.Join(binaries, "race.*"))
	for _, path := range paths {
		report, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr, fmt.Errorf("a process reported a data race:\n%s", report))
	}
	return err
}
