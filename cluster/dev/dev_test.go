package dev

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// TestMain stands in for the capstan binary, as one that cannot start. test/e2e covers the real one.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (Kind(os.Args[1]) == Server || Kind(os.Args[1]) == Agent) {
		fmt.Fprintln(os.Stderr, "starting\ncapstan: the disk is on fire")
		os.Exit(1)
	}
	m.Run()
}

func TestAFailedCreationGivesTheProcessesErrorAndLeavesNothing(t *testing.T) {
	dir := t.TempDir() + "/dev"
	_, err := Create(t.Context(), dir, Options{Shape: Shape{Replicas: 1, Agents: 1}})
	if err == nil || !strings.HasSuffix(err.Error(), "-1 stopped (exit status 1): the disk is on fire") {
		t.Errorf("got %v, want a process's last words", err)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the directory is still there: %v", err)
	}
}

func TestCreateSparesFilesThatAreNotItsOwn(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/admin", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Create(t.Context(), dir, Options{Shape: Shape{Replicas: 1}})
	if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "in the way") || len(left) != 1 {
		t.Errorf("got %v, and the directory holds %v", err, left)
	}
}

func TestAPidThatWasReusedIsNotTrusted(t *testing.T) {
	p := process{dir: t.TempDir()}
	if err := os.WriteFile(p.pidPath(), fmt.Appendln(nil, os.Getpid()), 0o600); err != nil {
		t.Fatal(err)
	}
	if pid, running := p.probe(); running || pid != 0 {
		t.Errorf("got pid %d, running %v", pid, running)
	}
}

func TestPortsAvoidTheEphemeralRange(t *testing.T) {
	for ephemeral, want := range map[string][3]int{
		"32768\t60999\n": {10_000, 65_535, 22_768 + 4_536},
		"1024 60000":     {60_001, 65_535, 5_535},
		"1024 65535":     {10_000, 32_767, 22_768},
		"":               {10_000, 32_767, 22_768},
	} {
		ports := candidatePorts(ephemeral)
		if got := [3]int{ports[0], ports[len(ports)-1], len(ports)}; got != want {
			t.Errorf("beside %q, the first, last and count are %v, want %v", ephemeral, got, want)
		}
	}
}

func TestAnyUserCanBeTheAdmin(t *testing.T) {
	for user, want := range map[string]string{"zoë.b": "zoë.b", `CORP\ana b`: "CORP_ana_b", "": "admin", "..": "admin"} {
		if got := adminName(user); got != want {
			t.Errorf("%q became %q, want %q", user, got, want)
		}
	}
}
