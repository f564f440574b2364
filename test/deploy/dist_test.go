//go:build deploy && linux

package deploy

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestWhatDistBuilds(tt *testing.T) {
	tt.Parallel()
	t := test{tt}
	files, _ := filepath.Glob(filepath.Join(checkout, "dist", "capstan_*"))
	verified := t.output(exec.Command("sh", "-c", `cd "$0"/dist && sha256sum --check SHA256SUMS`, checkout))
	for _, file := range files {
		t.contains(verified, filepath.Base(file)+": OK")
		name, isArchive := strings.CutSuffix(filepath.Base(file), ".tar.gz")
		if !isArchive {
			continue
		}
		parts, binary := strings.Split(name, "_"), filepath.Join(t.unpack(file), "bin/capstan")
		build, err := buildinfo.ReadFile(binary)
		t.check(err)
		t.equal("the stamped version", strings.Replace(build.Main.Version, "(devel)", "v0.0.0-devel", 1), "v"+parts[1])
		for key, value := range map[string]string{"GOOS": parts[2], "GOARCH": parts[3]} {
			if !slices.Contains(build.Settings, debug.BuildSetting{Key: key, Value: value}) {
				t.Errorf("%s was built with %v", name, build.Settings)
			}
		}
		if parts[2] == "linux" {
			executable, err := elf.Open(binary)
			t.check(err)
			if executable.Section(".interp") != nil {
				t.Errorf("%s is not static", name)
			}
			t.check(executable.Close())
		}
	}
	t.output(exec.Command("lintian", "--allow-root", "--fail-on", "error,warning", t.deb()))
}

func TestInstallingFromAGitURL(tt *testing.T) {
	tt.Parallel()
	t := test{tt}
	home := t.TempDir()
	cmd := exec.Command("bash", "-ec", t.manual("Installing", "sh")[0])
	// Go's caches and settings stay where they are.
	cmd.Dir, cmd.Env = home, append(os.Environ(), "URL=file://"+checkout, "HOME="+home)
	for _, name := range []string{"GOCACHE", "GOPATH", "GOENV"} {
		cmd.Env = append(cmd.Env, name+"="+t.output(exec.Command("go", "env", name)))
	}
	t.output(cmd)
	installed := t.report(func(args ...string) string { return t.output(exec.Command(home+"/.local/bin/capstan", args...)) }, "version")
	t.equal("the commit", installed.Commit, t.output(exec.Command("git", "-C", home+"/capstan", "rev-parse", "HEAD")))
	t.equal("the version's first letter", installed.Version[:1], "v")
}
