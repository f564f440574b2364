package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/sim"
)

// capstanOnly marks, in a comment, a scenario that shows a deliberate difference or needs what the oracle lacks.
const capstanOnly = "# Capstan only"

// scenario is a file, with as much of its meaning as the comparison needs.
type scenario struct {
	name string
	text []byte

	Properties map[string]string `yaml:"properties"`
	Nodes      []fields          `yaml:"nodes"`
	Labels     map[string]fields `yaml:"labels,omitempty"`
	Steps      []fields          `yaml:"steps"`
}

func parseScenario(name string, text []byte) (scenario, error) {
	s := scenario{name: name, text: text}
	return s, yaml.Unmarshal(text, &s)
}

func writtenScenarios(root string) (scenarios []scenario, err error) {
	files, err := filepath.Glob(filepath.Join(root, "scheduler", "sim", "testdata", "*.yaml"))
	if len(files) == 0 {
		return nil, errors.Join(err, errors.New("found no scenarios; run this from the project's root"))
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if bytes.Contains(text, []byte(capstanOnly)) {
			continue
		}
		s, err := parseScenario(filepath.Base(file), text)
		if scenarios = append(scenarios, s); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return scenarios, nil
}

func randomScenarios(first, count uint64) (scenarios []scenario) {
	for seed := first; seed < first+count; seed++ {
		scenarios = append(scenarios, generate(seed))
	}
	return scenarios
}

// rewritten returns a scenario whose text and fields are both as those of s say.
func (s scenario) rewritten(name string) scenario {
	text, err := yaml.Marshal(s)
	if err == nil {
		s, err = parseScenario(name, text)
	}
	if err != nil {
		panic(err)
	}
	return s
}

// variants returns the scenario under other orders of visits: nodes take more or
// fewer containers at a time, come in reverse, or are visited more slowly.
func (s scenario) variants() (variants []scenario) {
	for i, atATime := range []string{"1", "2", "3", "100", "1", "2"} {
		v := s
		v.Properties, v.Nodes = map[string]string{}, slices.Clone(s.Nodes)
		maps.Copy(v.Properties, s.Properties)
		v.Properties["per-node-heartbeat.maximum-offswitch-assignments"] = atATime
		if i%2 == 1 {
			slices.Reverse(v.Nodes)
		}
		if i >= 4 {
			// This only lengthens the waits that stand for counts of visits. Both sides still visit each node every second.
			v.Properties["yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"] = fmt.Sprint(3000 * (i - 3))
		}
		variants = append(variants, v.rewritten(fmt.Sprint("variant-", i, "-", s.name)))
	}
	return variants
}

func (s scenario) preempts() bool {
	return s.Properties["yarn.resourcemanager.scheduler.monitor.enable"] == "true"
}

// largestContainer returns the most MB that any of the scenario's asks names.
func (s scenario) largestContainer() (largest int64) {
	for _, step := range s.Steps {
		submit, _ := step["submit"].(fields)
		asks, _ := submit["asks"].([]any)
		for _, ask := range asks {
			mb, _ := resource.ParseMemory(fmt.Sprint(ask.(fields)["memory"]))
			largest = max(largest, (mb+1023)/1024*1024)
		}
	}
	return largest
}

// runOnCapstan gives the answer in the oracle's terms, visiting nodes in the oracle's order.
func (s scenario) runOnCapstan() answer {
	loaded, err := sim.Load(config.Host{FS: fstest.MapFS{s.name: {Data: s.text}}}, s.name)
	if err != nil {
		return answer{Error: err.Error()}
	}
	outcome, err := loaded.Run(sim.Options{Heartbeat: true})
	if err != nil {
		return answer{Failure: err.Error()}
	}
	return answer{RefusedSteps: outcome.RefusedSteps, Checkpoints: outcome.Checkpoints}
}
