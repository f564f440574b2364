package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const root = "../../.."

func TestCapstanStillGivesHadoopsRecordedAnswers(t *testing.T) {
	var answers map[string]recorded
	text, err := os.ReadFile(filepath.Join(root, answersFile))
	if err == nil {
		err = json.Unmarshal(text, &answers)
	}
	scenarios, readErr := writtenScenarios(root)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	for name := range answers {
		if seed, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(name, randomPrefix), ".yaml"), 10, 64); err == nil {
			scenarios = append(scenarios, generate(seed))
		}
	}
	for _, s := range scenarios {
		want, ours := answers[s.name], allFacts(s, s.runOnCapstan())
		if want.Scenario != digestOf(s.text) {
			t.Errorf("%s has changed since Hadoop answered it, or was not identical then; run go run ./test/hadoop/compare -record", s.name)
		} else if digestOf(ours) != want.Digest && want.Facts != nil {
			t.Errorf("%s: %q", s.name, ours.differences(want.Facts))
		} else if digestOf(ours) != want.Digest {
			t.Errorf("%s is no longer identical on Hadoop; run make test-hadoop", s.name)
		}
	}
}

func TestAWrongShareIsUnexplained(t *testing.T) {
	s, err := parseScenario("wrong.yaml", []byte(`
properties: {root.queues: "a,b", root.a.capacity: 50, root.b.capacity: 50}
nodes: [{name: n, memory: 20G}]
steps: [{submit: {app: x, queue: a, asks: [{count: 99, memory: 1G}]}}, {advance: 60s}]`))
	if err != nil {
		t.Fatal(err)
	}
	for missingMB, want := range map[int64]string{0: sameEnd, 1024: nearEnd, 2048: unexplained} {
		hadoop := s.runOnCapstan()
		hadoop.Checkpoints[0].Apps[0].UsedMB -= missingMB
		if verdict, _ := judge(s, []answer{s.runOnCapstan()}, []answer{hadoop}); verdict != want {
			t.Errorf("%d MB apart is %q, want %q", missingMB, verdict, want)
		}
	}
	hadoop := s.runOnCapstan()
	hadoop.Checkpoints[0].Queues[1].GuaranteedMB++
	if verdict, _ := judge(s, []answer{s.runOnCapstan()}, []answer{hadoop}); verdict != unexplained {
		t.Errorf("a guarantee that is 1 MB off is %q", verdict)
	}
}
