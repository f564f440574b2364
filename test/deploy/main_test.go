//go:build deploy && linux

// Package deploy runs what `make dist` builds, the files in deploy/ and the commands in
// docs/deployment.md, on machines that are made of namespaces. Run `make test-deploy`, as root.
package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

var checkout, _ = filepath.Abs("../..")

type test struct{ *testing.T }

func (t test) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t test) read(path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	t.check(err)
	return string(text)
}

func (t test) readYAML(target any, path ...string) {
	t.Helper()
	t.check(yaml.Unmarshal([]byte(t.read(path...)), target))
}

func (t test) contains(text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func (t test) equal(what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func (t test) eventually(what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// output returns the stdout of a command that must succeed.
func (t test) output(cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", cmd.Args, err, printed, &complaints)
	}
	return strings.TrimSpace(string(printed))
}

// built returns the one file of `make dist` whose name ends so.
func (t test) built(ending string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(checkout, "dist", "capstan_*_"+ending))
	if len(paths) != 1 {
		t.Fatalf("dist/ has %q for %s; run make dist", paths, ending)
	}
	return paths[0]
}

func (t test) deb() string     { return t.built(runtime.GOARCH + ".deb") }
func (t test) archive() string { return t.built("linux_" + runtime.GOARCH + ".tar.gz") }

// unpack returns a folder with an archive's contents.
func (t test) unpack(archive string) string {
	dir := t.TempDir()
	t.output(exec.Command("tar", "-xf", archive, "-C", dir, "--strip-components", "1"))
	return dir
}

// manual returns the blocks of code in one language that a section of docs/deployment.md has.
func (t test) manual(heading, language string) (blocks []string) {
	t.Helper()
	_, section, _ := strings.Cut(t.read(checkout, "docs/deployment.md"), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, block[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no %s under %q", language, heading)
	}
	return blocks
}

// A client runs a command of the CLI, and returns its stdout.
type client func(args ...string) string

// report holds the fields that the tests read, of any command's JSON.
type report struct {
	Leader, Version, Commit string
	ToleratedFailures       int `json:"tolerated_failures"`
	Replicas                []struct{ Version string }
	Nodes                   []node
}

type node struct {
	Name, State string
	Schedulable bool
}

func (t test) report(capstan client, args ...string) (decoded report) {
	t.Helper()
	t.check(json.Unmarshal([]byte(capstan(append(args, "-o", "json")...)), &decoded))
	return decoded
}

// awaitWhole waits until three replicas agree, and so many nodes take work.
func (t test) awaitWhole(capstan client, nodes int) {
	t.Helper()
	t.eventually("three healthy replicas", func() bool { return t.report(capstan, "raft", "status", "--timeout", "1m").ToleratedFailures == 1 })
	t.eventually("every node", func() bool {
		schedulable := 0
		for _, n := range t.report(capstan, "node", "list", "--timeout", "1m").Nodes {
			if n.Schedulable {
				schedulable++
			}
		}
		return schedulable == nodes
	})
	capstan("raft", "verify", "--timeout", "1m")
}
