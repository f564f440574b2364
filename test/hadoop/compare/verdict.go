package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The verdicts on a scenario, best first. Between the last two come the known differences.
const (
	identical   = "identical at every checkpoint"
	sameEnd     = "same end state, given other orders of visits"
	nearEnd     = "end state within one container"
	unexplained = "UNEXPLAINED"
)

// judge compares a scenario that is not identical, given both sides' answers to it and then to its variants.
func judge(s scenario, capstan, hadoop []answer) (verdict string, found []string) {
	if found := fixedFacts(s, capstan[0]).differences(fixedFacts(s, hadoop[0])); len(found) > 0 {
		return unexplained, found
	}
	ours, theirs := rangesOf(s, capstan), rangesOf(s, hadoop)
	if len(ours.gaps(theirs, 0)) == 0 {
		return sameEnd, nil
	}
	if found = ours.gaps(theirs, s.largestContainer()); len(found) == 0 {
		return nearEnd, nil
	}
	for _, known := range knownDifferences {
		if known.explains(s, capstan[0].Checkpoints, hadoop[0].Checkpoints) {
			return "known difference: " + known.name, nil
		}
	}
	return unexplained, found
}

// compareScenarios prints a tally of the verdicts, and returns Hadoop's answer to each scenario on which both are identical.
func compareScenarios(scenarios []scenario, keep string) (map[string]facts, error) {
	answers, err := runOnHadoop(scenarios)
	if err != nil {
		return nil, err
	}
	agreed := map[string]facts{}
	var rest []int
	var variants []scenario
	for i, s := range scenarios {
		if theirs := allFacts(s, answers[i]); answers[i].Failure == "" && maps.Equal(allFacts(s, s.runOnCapstan()), theirs) {
			agreed[s.name] = theirs
		} else {
			rest, variants = append(rest, i), append(variants, s.variants()...)
		}
	}
	variantAnswers, err := runOnHadoop(variants)
	if err != nil {
		return nil, err
	}
	tally := map[string]int{identical: len(agreed)}
	for n, i := range rest {
		s, each := scenarios[i], len(variants)/len(rest)
		capstan, hadoop := []answer{s.runOnCapstan()}, append([]answer{answers[i]}, variantAnswers[n*each:(n+1)*each]...)
		for _, variant := range variants[n*each : (n+1)*each] {
			capstan = append(capstan, variant.runOnCapstan())
		}
		verdict, found := judge(s, capstan, hadoop)
		if tally[verdict]++; verdict == unexplained {
			fmt.Printf("%s: %s\n", s.name, strings.Join(found[:min(len(found), 4)], "; "))
		}
		if keep != "" && verdict == unexplained {
			if err := os.WriteFile(filepath.Join(keep, s.name), s.text, 0o600); err != nil {
				return nil, err
			}
		}
	}
	for _, verdict := range slices.Sorted(maps.Keys(tally)) {
		fmt.Printf("%6d  %s\n", tally[verdict], verdict)
	}
	if tally[unexplained] > 0 {
		return agreed, fmt.Errorf("%d of %d differ for no known reason", tally[unexplained], len(scenarios))
	}
	return agreed, nil
}
