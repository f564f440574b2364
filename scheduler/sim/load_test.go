package sim

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"capstan/scheduler/config"
)

// oneQueue takes the first three lines of a scenario, so that its first step is on line 4.
const oneQueue = "properties: {root.queues: a, root.a.capacity: 100}\nnodes: [{name: n, count: 2, memory: 1G}]\nsteps:\n"

const queuesXML = `<configuration>
<property><name>yarn.scheduler.capacity.root.queues</name><value>a,b</value></property>
<property><name>yarn.scheduler.capacity.root.a.capacity</name><value>50</value></property>
<property><name>yarn.scheduler.capacity.root.b.capacity</name><value>50</value></property>
<property><name>yarn.scheduler.capacity.root.b.state</name><value>STOPPED</value></property>
</configuration>`

func load(text string) (*Scenario, error) {
	return Load(config.Host{FS: fstest.MapFS{"in/s.yaml": {Data: []byte(text)}, "conf/queues.xml": {Data: []byte(queuesXML)}}}, "in/s.yaml")
}

func mustLoad(t *testing.T, text string) *Scenario {
	t.Helper()
	scenario, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestABadStepNamesItsLineAndRemedy(t *testing.T) {
	for step, want := range map[string]string{
		"wait: 1s":                                    "wait is not a kind of step; use submit",
		"{advance: 1s, kill: etl}":                    "a step has one",
		"advance: 10":                                 "write a time with its unit",
		"advance: -1s":                                "write a time with its unit",
		"advance: 9999999h":                           "at most 3650d",
		"advance: 60000d":                             "at most 3650d",
		"advance: 3650d":                              "past 3650 days",
		"advance:":                                    "advance is missing",
		"failover: false":                             "can only be true",
		"kill: elt":                                   `"elt", which no earlier step submits`,
		"remove_node: n":                              "NAME-1",
		"relabel: {node: n-3, label: x}":              "not in the cluster",
		"add_node: {name: n-1, memory: 1G}":           "a second node n-1",
		"add_node: {name: m}":                         "memory is missing",
		"add_node: {name: m, memory: lots}":           "write a size such as",
		"add_node: {name: m, memory: 1, count: 1e9}":  "a whole number from 0 to 200000",
		"submit: {app: etl}":                          "submitted before",
		"submit: {app: x, app: y}":                    "already given on line",
		"submit: {app: x, ask: []}":                   "ask is not a key of submit; use app, name",
		"submit: {app: x, groups: staff}":             "must be a list",
		"submit: {app: x, asks: [{count: -1}]}":       "from 0 to 2147483647",
		"configure: {root.queues: a,b}":               "quote text that has a comma",
		"configure: {root.queues: [a, b]}":            `as in "a,b"`,
		"expect: {app: {}}":                           "use apps, queues, nodes",
		"expect: {apps: {elt: {containers: 1}}}":      "elt is not an app",
		"expect: {apps: {etl: {container: 1}}}":       "container is not a key of etl; use name, queue",
		"expect: {apps: {etl: {active: yes}}}":        "true or false",
		"expect: {apps: {etl: {state: null}}}":        "state is missing",
		"expect: {queues: {a: {waits: {p99_ms: 1}}}}": "use count, mean_ms",
		"expect: {nodes: {m: absent}}":                "has never been a node",
	} {
		_, err := load(oneQueue + "- submit: {app: etl}\n- advance: 1s\n- " + step)
		if err == nil || !strings.HasPrefix(err.Error(), "/in/s.yaml:6: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want line 6 and %q", step, err, want)
		}
	}
}

func TestABadFile(t *testing.T) {
	bomb := oneQueue + "- submit: {app: x, asks: &asks [&ask {hosts: [" + strings.Repeat("h,", 200) + "]}" + strings.Repeat(", *ask", 200) + "]}\n" +
		strings.Repeat("- ask: {app: x, asks: *asks}\n", 200)
	for text, want := range map[string]string{
		"# nothing\n":                       "is empty",
		"- advance: 1s":                     "must be a map",
		"nodes:\n\t- {}":                    "not valid YAML: line 2",
		oneQueue + "---\nsteps: []":         "s.yaml:4: a second document",
		"steps: &loop [*loop]":              "must be a map",
		"\nconfig: missing.xml":             "s.yaml:2: cannot read /in/missing.xml",
		bomb:                                "with aliases written out",
		strings.Repeat(" ", maxFileBytes+1): "can have 16 MiB",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %q", text, err, want)
		}
	}
}

func TestPropertiesKeepTheirText(t *testing.T) {
	written := map[string]string{"8.50": "8.50", "True": "True", `"a,b"`: "a,b", "c,d": "c,d", "010": "010", `" "`: " ", `""`: "", `"null"`: "null"}
	for text, want := range written {
		scenario := mustLoad(t, fmt.Sprintf("config: ../conf/queues.xml\nproperties:\n  yarn.other: %s", text))
		if got, set := scenario.properties["yarn.other"]; !set || got != want {
			t.Errorf("%s became %q, want %q", text, got, want)
		}
	}
}

func TestPropertiesAreLaidOverTheConfiguration(t *testing.T) {
	const head = "config: /conf/queues.xml\nproperties:\n  root.b.state: null\n"
	scenario := mustLoad(t, head+"  root.a.capacity: 25\n  root.b.capacity: 75\n  root.b.capacty: 1")
	expect(t, "a's capacity", scenario.properties[keyPrefix+"root.a.capacity"], "25")
	expect(t, "b's state", mustRun(t, scenario, Options{}).Final().Queues[2].State, "RUNNING")
	if len(scenario.warnings) != 1 || !strings.HasPrefix(scenario.warnings[0], "/in/s.yaml:6: ") {
		t.Errorf("the misspelt key gave %q", scenario.warnings)
	}
	if _, err := load(head + "  root.a.capacity: half"); !errors.Is(err, config.ErrInvalid) || !strings.Contains(err.Error(), "/in/s.yaml:4: ") {
		t.Errorf("a bad capacity gave %v", err)
	}
}
