// Command compare runs the same scenarios and configurations on Capstan's
// scheduler and on Hadoop's own, and fails on any difference that
// docs/hadoop.md does not explain. Run it from the project's root.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
)

// recordedSeeds is how many of the random scenarios the quick tests repeat.
const recordedSeeds = 200

func main() {
	log.SetFlags(0)
	random := flag.Uint64("random", 500, "how many random scenarios to compare")
	first := flag.Uint64("seed", 1, "the seed of the first")
	configs := flag.String("configs", "", "a `folder` of capacity-scheduler.xml files to compare too, if it exists")
	record := flag.Bool("record", false, "write Hadoop's answers to "+answersFile+", for the tests that have no Java")
	keep := flag.String("keep", "", "a `folder` in which to leave the scenarios that differ")
	flag.Parse()

	failed := false
	part := func(name string, err error) {
		if err != nil {
			failed = true
			log.Printf("FAIL %s: %v", name, err)
		} else {
			fmt.Println("ok", name)
		}
	}
	written, err := writtenScenarios(".")
	if err != nil {
		log.Fatal(err)
	}
	generated := randomScenarios(*first, *random)
	agreed, err := compareScenarios(written, *keep)
	for _, s := range written {
		if agreed[s.name] == nil {
			err = errors.Join(err, fmt.Errorf("%s is not identical; if that is by choice, mark it with %q and the reason", s.name, capstanOnly))
		}
	}
	part("scenarios", err)
	agreedRandom, err := compareScenarios(generated, *keep)
	part("random-scenarios", err)
	if _, err := os.Stat(*configs); !errors.Is(err, fs.ErrNotExist) {
		part("configurations", compareConfigs(*configs))
	}
	if *record && !failed {
		maps.Copy(agreed, agreedRandom)
		part("record", recordAnswers(append(written, generated[:min(len(generated), recordedSeeds)]...), agreed))
	}
	if failed {
		os.Exit(1)
	}
}
