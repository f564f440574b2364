// Package peer runs the systems that Capstan is measured against, each at its best: Hadoop's ResourceManager,
// its CapacityScheduler alone, YuniKorn's core and bare Raft. README.md says what each figure includes.
//
// It builds what it needs on first use, from the source tree. Hadoop needs JDK 17 and Maven.
package peer

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// inBench returns the absolute path of a file under test/bench.
func inBench(parts ...string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{thisFile, "..", ".."}, parts...)...)
}

// buildGo builds the program in a folder under test/bench, and returns its path.
func buildGo(ctx context.Context, folder string) (string, error) {
	program := inBench("peer", "bin", filepath.Base(folder))
	_, err := output(exec.CommandContext(ctx, "go", "build", "-C", inBench(folder), "-o", program, "."))
	return program, err
}

// buildJava returns a class path with Hadoop, ZooKeeper and test/bench/hadoop.
func buildJava(ctx context.Context) (string, error) {
	jar, pom := inBench("hadoop", "target", "bench.jar"), inBench("hadoop", "pom.xml")
	if built, err := os.Stat(jar); err != nil || changedSince(built.ModTime(), pom) || changedSince(built.ModTime(), inBench("hadoop", "src")) {
		if _, err := output(exec.CommandContext(ctx, "mvn", "-q", "-B", "-f", pom, "package")); err != nil {
			return "", err
		}
	}
	libraries, err := os.ReadFile(inBench("hadoop", "target", "classpath"))
	return jar + ":" + string(libraries), err
}

// changedSince takes what it cannot read as changed, and leaves the complaint to Maven.
func changedSince(built time.Time, root string) (changed bool) {
	err := filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		changed = changed || err == nil && info.ModTime().After(built)
		return err
	})
	return changed || err != nil
}

func output(cmd *exec.Cmd) ([]byte, error) {
	printed, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, printed)
	}
	return printed, nil
}
