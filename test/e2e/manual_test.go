//go:build manual

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"capstan/test/manual"
)

// A reading says what a page takes for granted. Its blocks then run in order in one shell, which stops at the first failure.
type reading struct {
	// cluster holds the flags of a dev cluster, if one is assumed.
	cluster []string
	// before holds commands to run ahead of the block that starts with some text.
	before map[string]string
	// local replaces the page's names of hosts and files.
	local []string
	// elsewhere names, by their first words, the blocks that need more than this host has, each with what does run it.
	elsewhere map[string]string
	// shows is in the output.
	shows []string
}

const (
	withETL     = "capstan config init --queues default=25,etl=75 etl.xml; capstan config apply etl.xml"
	killAll     = "for id in $(capstan app list -o json | jq -r '.apps[].id'); do capstan app kill $id; done"
	firstWebURL = "$(capstan dev status -o json | jq -r '.processes[0].yarn_http')"
)

var readings = map[string]reading{
	"README.md": {
		before:    map[string]string{"make build": "make() { ln -s $(command -v capstan) .; }"},
		local:     []string{"./capstan chaos", "./capstan chaos --duration 5s --faults kill-leader"},
		elsewhere: map[string]string{"make demo": "TestDemo"},
		shows:     []string{"task 2 on agent-"},
	},
	"docs/jobs.md": {
		cluster: []string{},
		before:  map[string]string{"id=$(capstan run --detach --priority": withETL, "id=$(capstan run --detach -n 30": killAll + "; capstan config rollback"},
		shows:   []string{"shard 3 of 4", "[2] working"},
	},
	"docs/agents.md": {
		cluster: []string{}, local: []string{"worker-7", "agent-2"},
		elsewhere: map[string]string{"sudo capstan agent": "test/hosts"},
	},
	"docs/cli.md": {
		before: map[string]string{
			"capstan config init": "capstan dev up", "capstan pki init": "capstan dev down --purge",
			"capstan dev up  ": "rm $CAPSTAN_HOME/cluster.json",
		},
		local:     []string{"s1:7400,s2:7400,s3:7400", "127.0.0.1:1"},
		elsewhere: map[string]string{"capstan dev up --yarn": "make test-hadoop"},
	},
	"docs/configuration.md": {
		cluster: []string{"--yarn", "--agents", "0"},
		local:   []string{"/etc/hadoop/conf", ".", "http://rm1:8088", firstWebURL},
	},
	"docs/rest.md": {
		cluster: []string{"--yarn", "--agents", "0"},
		before: map[string]string{"api=": `rest=` + firstWebURL + `/ws/v1/cluster/apps; id=$(curl -fsX POST "$rest/new-application?user.name=alice" | jq -r '."application-id"')
curl -fsH 'Content-Type: application/json' -d "{\"application-id\": \"$id\", \"unmanaged-AM\": true}" "$rest?user.name=alice"; curl() { command curl -fsS "$@"; }`},
		local: []string{"http://rm1:8088", firstWebURL},
		shows: []string{"KILLED"},
	},
	"docs/console.md":    {cluster: []string{"--agents", "0"}, shows: []string{"/#code="}},
	"docs/monitoring.md": {cluster: []string{"--agents", "0"}, local: []string{"--profile 5s", "--profile 1s"}},
	"docs/deployment.md": {elsewhere: map[string]string{"": "make test-deploy"}},
	"docs/api.md":        {cluster: []string{"--agents", "1"}, shows: []string{"FINISHED"}},
	"docs/runbook.md": {
		cluster:   []string{"--agents", "0"},
		before:    map[string]string{"capstan pki issue": "capstan pki init"},
		elsewhere: map[string]string{"mv /var/lib/capstan": "members_test.go"},
	},
	"docs/simulator.md": {elsewhere: map[string]string{"capstan sim traces/": "sim_test.go, on small traces"}},
	"docs/servers.md":   {elsewhere: map[string]string{"capstan server": "production_test.go"}},
	"docs/yarn.md": {
		cluster:   []string{"--yarn", "--agents", "0"},
		local:     []string{"/etc/hadoop/conf", "$CAPSTAN_HOME/dev/hadoop/conf", "http://rm1:8088", firstWebURL},
		elsewhere: map[string]string{"capstan dev up --yarn": "make test-hadoop", "capstan server": "make test-hadoop"},
	},
	"docs/testing.md":     {elsewhere: map[string]string{"capstan chaos": "chaos_test.go", "seq 101": "chaos_test.go", "make test-hadoop": ".ci/run"}},
	"docs/performance.md": {elsewhere: map[string]string{"test/bench/run": "the benchmarks", "for core in": "the benchmarks"}},
}

var fileHeading = regexp.MustCompile(`\A# (\S+\.yaml)\n`)

// scriptOf also writes the files that the page shows.
func (r reading) scriptOf(s shell, page manual.Page) (script string) {
	met := map[string]bool{}
	for _, block := range page.Blocks() {
		if name := fileHeading.FindStringSubmatch(block.Text); name != nil {
			s.write(name[1], block.Text)
		} else if block.Language == "go" {
			s.write("main.go", block.Text)
		}
		text := strings.TrimLeft(block.Script(), " ")
		for start, command := range r.before {
			if strings.HasPrefix(text, start) {
				script, met["before "+start] = script+command+"\n", true
			}
		}
		for start := range r.elsewhere {
			if strings.HasPrefix(text, start) {
				text, met[start] = "", true
			}
		}
		script += strings.NewReplacer(r.local...).Replace(text)
	}
	equal(s, "blocks that the reading names and the page has", len(met), len(r.before)+len(r.elsewhere))
	return script
}

func TestTheCommandsOfTheManualWork(t *testing.T) {
	root, err := filepath.Abs("../..")
	pages, unread := manual.Read(root)
	if err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	for _, page := range pages {
		t.Run(page.Name, func(t *testing.T) {
			t.Parallel()
			s, r := newShell(t), readings[page.Name]
			s.check(os.Symlink(root, filepath.Join(filepath.Dir(s.dir), "capstan")))
			script := r.scriptOf(s, page)
			if script == "" {
				return
			}
			s.Cleanup(func() { <-s.start("dev", "down", "--purge").ended })
			if r.cluster != nil {
				s.ok(slices.Concat([]string{"dev", "up"}, r.cluster)...)
			}
			bash := exec.Command("bash", "-exo", "pipefail", "-c", script)
			bash.Env = append(command(s.home, "capstan").Env, "PATH="+binaries+":"+os.Getenv("PATH"))
			s.contains(s.launch(bash).exits(0).stdout.String(), r.shows...)
		})
	}
}
