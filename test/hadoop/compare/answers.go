package main

import (
	"encoding/json"
	"os"
	"strings"
)

// answersFile keeps Hadoop's answers, so that the tests can check them without Java.
const answersFile = "test/hadoop/compare/testdata/answers.json"

// recorded is Hadoop's answer to one scenario. A random scenario's is kept only as a digest.
type recorded struct {
	// Scenario is the digest of its text.
	Scenario string `json:"scenario"`
	Digest   string `json:"digest"`
	Facts    facts  `json:"facts,omitempty"`
}

func recordAnswers(scenarios []scenario, agreed map[string]facts) error {
	answers := map[string]recorded{}
	for _, s := range scenarios {
		if hadoop := agreed[s.name]; hadoop != nil {
			r := recorded{Scenario: digestOf(s.text), Digest: digestOf(hadoop)}
			if !strings.HasPrefix(s.name, randomPrefix) {
				r.Facts = hadoop
			}
			answers[s.name] = r
		}
	}
	text, err := json.MarshalIndent(answers, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(answersFile, append(text, '\n'), 0o644)
}
