//go:build monitoring

package monitoring

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func TestALiveCluster(t *testing.T) {
	cluster := watch(t)
	cluster.capstan("run", "-n", "2", "true")
	for _, step := range []struct {
		name string
		test func(*watched)
	}{
		{"every query of the dashboard returns data", checkDashboard},
		{"promtool accepts the metrics, and the manual lists them", checkManual},
		{"the alerts read what is served, and fire when the quorum goes", checkAlerts},
	} {
		t.Run(step.name, func(t *testing.T) {
			w := *cluster
			w.T = t
			step.test(&w)
		})
	}
}

func checkDashboard(w *watched) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	w.check(json.Unmarshal([]byte(read(shipped, "dashboard.json")), &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query)
			queries = append(queries, fmt.Sprintf(`%s unless on (%s) vector(0)`, parts[1], parts[2]))
		}
	}
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			w.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	variables := strings.NewReplacer("$job", "capstan", "$__rate_interval", "1m", "$partition", "", "$queue", ".+", "$resource", "memory_bytes")
	for _, query := range queries {
		w.eventually("data from "+query, func() bool { return len(w.query(variables.Replace(query))) > 0 || w.busy() })
	}
	w.Logf("%d queries", len(queries))
}

// busy runs a job, since a rate of nothing has no quantiles.
func (w *watched) busy() bool {
	w.capstan("run", "true")
	return false
}

func checkManual(w *watched) {
	served, listed := map[string]string{}, map[string]string{}
	for _, server := range w.servers {
		text, _ := get(server.HTTP + "/metrics")
		lint := exec.Command("promtool", "check", "metrics")
		lint.Stdin = strings.NewReader(text)
		run(w.T, lint)
		parser := expfmt.NewTextParser(model.LegacyValidation)
		for name, family := range must(parser.TextToMetricFamilies(strings.NewReader(text))) {
			if strings.HasPrefix(name, "go_") || strings.HasPrefix(name, "process_") {
				continue
			}
			words := []string{strings.ToLower(family.GetType().String())}
			for _, label := range family.GetMetric()[0].GetLabel() {
				words = append(words, label.GetName())
			}
			served[name] = strings.Join(words, " ")
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `(capstan_\\w+)` \\| (\\w+) \\| ([^|]*)\\|").FindAllStringSubmatch(read(manual), -1) {
		labels := slices.Sorted(slices.Values(regexp.MustCompile(`\w+`).FindAllString(row[3], -1)))
		listed[row[1]] = strings.Join(append([]string{row[2]}, labels...), " ")
	}
	all := maps.Clone(served)
	maps.Copy(all, listed)
	for name := range all {
		if served[name] != listed[name] {
			w.Errorf("%s is served as %q, and listed as %q", name, served[name], listed[name])
		}
	}
}

func checkAlerts(w *watched) {
	for _, r := range rules(w.T) {
		for _, selector := range regexp.MustCompile(`\b(capstan_\w+|up)(\{[^}]*\})?`).FindAllString(r.Expr, -1) {
			if len(w.query(selector)) == 0 {
				w.Errorf("%s reads %s, which is not served", r.Alert, selector)
			}
		}
	}
	raised := func(alert string) func() bool {
		return func() bool { return len(w.query(`ALERTS{alertname="`+alert+`"}`)) > 0 }
	}
	for _, alert := range []string{"CapstanNoLeader", "CapstanReplicaDown", "CapstanNoSpareReplica"} {
		w.eventually("no "+alert, func() bool { return !raised(alert)() })
	}
	w.kill(w.servers[0])
	w.eventually("CapstanReplicaDown", raised("CapstanReplicaDown"))
	w.eventually("CapstanNoSpareReplica", raised("CapstanNoSpareReplica"))
	w.kill(w.servers[1])
	w.eventually("CapstanNoLeader", raised("CapstanNoLeader"))
	w.eventually("the survivor to be scraped, and unready", func() bool { return slices.Equal(w.query("capstan_ready and up == 1"), []string{"0"}) })
}
