package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"capstan/scheduler/sim"
)

// answer is what Hadoop made of one file.
type answer struct {
	// Failure means that the oracle could not run the file, and Error that Hadoop refused its configuration.
	Failure      string       `json:"failure"`
	Error        string       `json:"error"`
	RefusedSteps []int        `json:"refused_steps"`
	Checkpoints  []sim.Result `json:"checkpoints"`
	// Queues answers `oracle config`.
	Queues []sim.QueueResult `json:"queues"`
}

// askOracle runs all the files in one JVM.
func askOracle(command string, files []string) ([]answer, error) {
	var output, complaints bytes.Buffer
	oracle := exec.Command(filepath.Join("test", "hadoop", "oracle"), append([]string{command}, files...)...)
	oracle.Stdout, oracle.Stderr = &output, &complaints
	// A file that fails has an answer that says so, and is reported with the rest.
	runErr := oracle.Run()
	answers, decoder := make([]answer, len(files)), json.NewDecoder(&output)
	for i := range answers {
		if err := decoder.Decode(&answers[i]); err != nil {
			return nil, fmt.Errorf("no answer for %s: %w\n%s", files[i], errors.Join(runErr, err), complaints.Bytes()[max(complaints.Len()-4000, 0):])
		}
	}
	return answers, nil
}

func runOnHadoop(scenarios []scenario) (answers []answer, err error) {
	if len(scenarios) == 0 {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "capstan-compare-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	var files []string
	for _, s := range scenarios {
		files = append(files, filepath.Join(dir, s.name))
		if err := os.WriteFile(files[len(files)-1], s.text, 0o600); err != nil {
			return nil, err
		}
	}
	return askOracle("run", files)
}
