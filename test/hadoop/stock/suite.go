// Package stock runs unmodified Hadoop and Spark for tests, with either Capstan or
// Hadoop's own ResourceManager in charge. It needs Linux, JDK 17, Maven and iproute2.
//
// A test package calls Main from its TestMain, and each test starts a Cluster. Start with cluster.go.
// Run such tests with -count=1, since `go test` cannot tell that they depend on the sources of capstan.
package stock

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// binaryVariable tells the isolated copy of the test binary that it is that copy, and where capstan is.
const binaryVariable = "STOCK_CAPSTAN_BINARY"

// Main fetches and builds what is missing, calls each of prepare, and runs the tests in namespaces of their own.
// They have no network but loopback there, because MapReduce listens on every interface whatever it is told.
// The kernel ends all processes in there with the tests, so not even a crash leaves a container behind.
func Main(m *testing.M, prepare ...func() error) {
	if os.Getenv(binaryVariable) != "" {
		m.Run()
		return
	}
	if err := runIsolated(append(prepare, fetch)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runIsolated(prepare []func() error) (err error) {
	for _, step := range prepare {
		if err := step(); err != nil {
			return err
		}
	}
	scratch, err := os.MkdirTemp("", "capstan-hadoop-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	binary := filepath.Join(scratch, "capstan")
	if err := runForError(exec.Command("go", "build", "-o", binary, "capstan/cmd/capstan")); err != nil {
		return err
	}
	args := []string{"--net", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	// The shell stays as process 1, to reap the servers that tests kill.
	args = append(args, "sh", "-c", `ip link set lo up && "$@"; exit $?`, "sh")
	tests := exec.Command("unshare", append(args, os.Args...)...)
	tests.Env = append(os.Environ(), binaryVariable+"="+binary)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

func runForError(cmd *exec.Cmd) error {
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, printed)
	}
	return nil
}

// inApps returns the absolute path of a file under test/hadoop/apps.
func inApps(parts ...string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{thisFile, "..", "..", "apps"}, parts...)...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
