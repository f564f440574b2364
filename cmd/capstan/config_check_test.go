package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"capstan/scheduler/config"
)

func TestCheckingAFolderListsEveryBlockerOnce(t *testing.T) {
	const booking = "yarn.resourcemanager.reservation-system.enable"
	dir := t.TempDir()
	for name, settings := range map[string]config.Properties{
		config.CoreFile:      {"hadoop.security.authentication": "kerberos"},
		config.SiteFile:      {booking: "true", "yarn.resourcemanager.nodes.exclude-path": "gone"},
		config.SchedulerFile: {"yarn.scheduler.capacity.root.queues": "a", "yarn.scheduler.capacity.root.a.capacity": "90"},
	} {
		if err := os.WriteFile(filepath.Join(dir, name), settings.XML(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file, err := checkConfig(dir)
	problems := config.ProblemsOf(err)
	if len(problems) != 4 || exitStatus(err) != exitFailed || strings.Contains(strings.Join(file.warnings, "\n"), booking) {
		t.Errorf("got %q, and the warnings %q", problems, file.warnings)
	}
	for _, problem := range problems {
		if !strings.HasPrefix(problem, dir) {
			t.Errorf("%q names no file", problem)
		}
	}
}
