package agent

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAccounts(t *testing.T) {
	for name, want := range map[string]string{"root": "never run as root", "no-such-user": "no such user", "0": "no such user", "--help": "no such user"} {
		if _, err := taskAccount(t.Context(), name, false); !errors.Is(err, errRefusedUser) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	local, localGroups, err := lookUp(t.Context(), "nobody")
	check(t, err)
	asked, askedGroups, err := askDirectory(t.Context(), "nobody")
	check(t, err)
	if asked.Uid != local.Uid || asked.Gid != local.Gid || asked.HomeDir != local.HomeDir || len(askedGroups) != len(localGroups) {
		t.Errorf("the directory has %+v in %v, and the files have %+v in %v", asked, askedGroups, local, localGroups)
	}
}

// Only root can switch users. For anyone else, the behaviour to check is the refusal.
func TestSwitchingUsers(t *testing.T) {
	f := newFixture(t)
	f.options.SameUser = false
	refusal := "--same-user"
	if os.Geteuid() == 0 {
		refusal = "cannot pass through"
	}
	check(t, os.Chmod(f.scratch, 0o700))
	hidden := f.options
	hidden.DataDir = filepath.Join(f.scratch, "data")
	if err := Run(t.Context(), hidden); err == nil || !strings.Contains(err.Error(), refusal) {
		t.Fatalf("got %v, want %q", err, refusal)
	}
	if os.Geteuid() == 0 {
		checkTasksRunAsTheirUser(t, f)
	}
}

func checkTasksRunAsTheirUser(t *testing.T, f *fixture) {
	// The test's own temporary directories are closed to other users.
	dataDir, err := os.MkdirTemp("/tmp", "capstan-test-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dataDir)) })
	f.options.DataDir = dataDir
	f.start()

	groups, err := exec.Command("id", "-G", "nobody").Output()
	check(t, err)
	task := f.launch(command("sh", "-c", `id -un; id -G; echo $USER > own; cat "$PWD/own" > /dev/stdout; echo e > /dev/stderr
		for name in state/node.json state logs work agent.lock; do [ -r "$0/$name" ] && echo "can read $name"; done
		kill -0 $PPID 2> /dev/null && echo "can signal the supervisor"; stat -c %a .`, dataDir))
	f.expectExit(task, 0, false, "")
	f.expectOutput(task, "nobody\n"+string(groups)+"nobody\n700\n", "e\n")

	f.expectExit(f.launch(f.script("true")), 126, false, "user nobody cannot enter the working directory")
	check(t, os.WriteFile(filepath.Join(f.scratch, "tool"), []byte("#!/bin/sh\n"), 0o755))
	spec := command("tool")
	spec.Command.Env = []string{"PATH=" + f.scratch}
	f.expectExit(f.launch(spec), 127, false, "not found in PATH")
	spec.User = "root"
	f.expectExit(f.launch(spec), 126, false, "never run as root")
}
