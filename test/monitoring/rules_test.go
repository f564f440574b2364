//go:build monitoring

package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const shipped, manual = "../../deploy/monitoring", "../../docs/monitoring.md"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

func run(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, printed, &stderr)
	}
	return printed
}

type rule struct {
	Alert, Expr string
	Annotations struct{ Summary, Runbook string }
}

func rules(t *testing.T) []rule {
	var file struct{ Groups []struct{ Rules []rule } }
	if err := yaml.Unmarshal([]byte(read(shipped, "alerts.yml")), &file); err != nil || len(file.Groups) != 1 {
		t.Fatalf("%d groups of rules: %v", len(file.Groups), err)
	}
	return file.Groups[0].Rules
}

func TestPromtoolAcceptsTheFiles(t *testing.T) {
	run(t, exec.Command("promtool", "check", "config", filepath.Join(shipped, "prometheus.yml")))
	run(t, exec.Command("promtool", "check", "rules", "--lint-fatal", filepath.Join(shipped, "alerts.yml")))
	run(t, exec.Command("promtool", "test", "rules", filepath.Join(shipped, "alerts_test.yml")))
}

func TestEachAlertHasACaseAndARunbook(t *testing.T) {
	var alerts, sections []string
	for _, r := range rules(t) {
		alerts = append(alerts, r.Alert)
		if !strings.Contains(read(shipped, "alerts_test.yml"), `alertname="`+r.Alert+`"`) {
			t.Errorf("%s has no case in alerts_test.yml", r.Alert)
		}
		if r.Annotations.Summary == "" || r.Annotations.Runbook != "docs/monitoring.md#"+strings.ToLower(r.Alert) {
			t.Errorf("%s has the annotations %+v", r.Alert, r.Annotations)
		}
	}
	for line := range strings.Lines(read(manual)) {
		if strings.HasPrefix(line, "### Capstan") {
			sections = append(sections, strings.Fields(line)[1])
		}
	}
	if !slices.Equal(alerts, sections) {
		t.Errorf("the alerts are %v, and the manual has %v", alerts, sections)
	}
}
