package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"capstan/scheduler/config"
	"capstan/scheduler/sim"
)

// compareConfigs compares both verdicts on each file in a folder, and every queue's effective capacities.
func compareConfigs(dir string) error {
	files, err := filepath.Glob(filepath.Join(dir, "*.xml"))
	if len(files) == 0 {
		return errors.Join(err, fmt.Errorf("%s has no .xml file", dir))
	}
	answers, err := askOracle("config", files)
	if err != nil {
		return err
	}
	var valid, invalid, lenient, differing int
	for i, file := range files {
		hadoop := answers[i]
		capstan, warnings := judgeConfig(file, hadoop.Queues)
		ours, theirs := facts{"validity": fmt.Sprint(capstan.Error == "")}, facts{"validity": fmt.Sprint(hadoop.Error == "" && hadoop.Failure == "")}
		ours.addQueues("", capstan.Queues)
		theirs.addQueues("", hadoop.Queues)
		switch found := ours.differences(theirs); {
		case len(found) == 0 && capstan.Error == "":
			valid++
		case len(found) == 0:
			invalid++
		case hadoop.Error != "" && slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, "Hadoop 3 refuses") }):
			lenient++
		default:
			differing++
			fmt.Printf("%s: %s %s\n", file, strings.Join(found[:min(len(found), 4)], "; "), capstan.Error)
		}
	}
	fmt.Printf("%6d  valid, with the same capacities\n%6d  refused by both\n%6d  known difference: a warning where Hadoop 3 refuses\n", valid, invalid, lenient)
	if differing > 0 {
		return fmt.Errorf("%d of %d differ", differing, len(files))
	}
	return nil
}

// judgeConfig loads a file on the oracle's cluster, with the labels that Hadoop has reported.
func judgeConfig(file string, hadoop []sim.QueueResult) (answer, []string) {
	source, err := config.Load(config.Host{FS: os.DirFS(filepath.Dir(file)), LookupEnv: os.LookupEnv}, filepath.Base(file))
	if err != nil {
		return answer{Error: err.Error()}, nil
	}
	_, warnings, err := source.Parse()
	if err != nil {
		return answer{Error: err.Error()}, nil
	}
	s := scenario{Properties: source.Properties, Nodes: []fields{{"name": "n", "count": 10, "memory": "100G", "vcores": 64}}, Steps: []fields{{"advance": "1s"}}}
	maps.DeleteFunc(s.Properties, func(key, _ string) bool { return !strings.HasPrefix(key, "yarn.") })
	if len(hadoop) > 0 {
		for _, label := range slices.Sorted(maps.Keys(hadoop[0].Partitions)) {
			s.Nodes = append(s.Nodes, fields{"name": "on-" + label, "count": 2, "memory": "100G", "vcores": 64, "label": label})
		}
	}
	a := s.rewritten("config.yaml").runOnCapstan()
	if a.Error += a.Failure; a.Error == "" {
		a.Queues = a.Checkpoints[0].Queues
	}
	return a, warnings
}
