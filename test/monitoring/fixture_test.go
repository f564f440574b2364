//go:build monitoring

package monitoring

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"capstan/cluster/dev"
)

const patience = time.Minute

type process struct {
	Name, Kind, HTTP string
	PID              int
}

// watched is a dev cluster, and a Prometheus that scrapes it with the shipped configuration.
type watched struct {
	*testing.T
	dir        string
	servers    []process
	prometheus string
}

func watch(t *testing.T) *watched {
	w := &watched{T: t, dir: t.TempDir()}
	run(t, exec.Command("go", "build", "-o", w.dir, "capstan/cmd/capstan"))
	t.Cleanup(func() { w.capstan("dev", "down", "--purge") })
	w.capstan("dev", "up", "--agents", "1")
	var status struct{ Processes []process }
	w.check(json.Unmarshal(w.capstan("dev", "status", "-o", "json"), &status))
	w.servers = slices.DeleteFunc(status.Processes, func(p process) bool { return p.Kind != "server" })

	var targets []string
	for _, server := range w.servers {
		targets = append(targets, strings.TrimPrefix(server.HTTP, "http://"))
	}
	example := regexp.MustCompile(`targets: \[.*\]`)
	if len(example.FindAllString(read(shipped, "prometheus.yml"), -1)) != 1 {
		t.Fatal("the example's targets must be on one line, for the test to replace them")
	}
	settings := example.ReplaceAllString(read(shipped, "prometheus.yml"), "targets: ["+strings.Join(targets, ", ")+"]")
	w.check(os.WriteFile(filepath.Join(w.dir, "prometheus.yml"), []byte(strings.ReplaceAll(settings, "15s", "1s")), 0o600))
	w.check(os.WriteFile(filepath.Join(w.dir, "alerts.yml"), []byte(read(shipped, "alerts.yml")), 0o600))
	address := must(dev.FreeAddresses(1))[0]
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address="+address, "--log.level=error")
	server.Dir, server.Stderr, w.prometheus = w.dir, t.Output(), "http://"+address
	w.check(server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test kills it.
	w.eventually("Prometheus", func() bool {
		_, status := get(w.prometheus + "/-/ready")
		return status == http.StatusOK
	})
	w.eventually("three ready replicas", func() bool { return slices.Equal(w.query("sum(capstan_ready)"), []string{"3"}) })
	return w
}

func (w *watched) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *watched) capstan(args ...string) []byte {
	w.Helper()
	cmd := exec.Command(filepath.Join(w.dir, "capstan"), args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CAPSTAN_") }), "CAPSTAN_HOME="+filepath.Join(w.dir, "home"))
	return run(w.T, cmd)
}

func (w *watched) kill(server process) { w.check(syscall.Kill(server.PID, syscall.SIGKILL)) }

func (w *watched) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

// get gives the status 0 if there is no answer.
func get(address string) (body string, status int) {
	reply, err := http.Get(address)
	if err != nil {
		return err.Error(), 0
	}
	defer func() { _ = reply.Body.Close() }()
	return string(must(io.ReadAll(reply.Body))), reply.StatusCode
}

// query returns the values that are numbers.
func (w *watched) query(expression string) (values []string) {
	w.Helper()
	body, status := get(w.prometheus + "/api/v1/query?query=" + url.QueryEscape(expression))
	if status != http.StatusOK {
		w.Fatalf("%s: %s", expression, body)
	}
	var reply struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	w.check(json.Unmarshal([]byte(body), &reply))
	for _, series := range reply.Data.Result {
		if value := series.Value[1].(string); value != "NaN" {
			values = append(values, value)
		}
	}
	return values
}
