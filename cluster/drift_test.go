package cluster

import (
	"errors"
	"testing"

	"capstan/scheduler/config"
)

func TestEachDifferenceOfTheFilesIsNewOnce(t *testing.T) {
	live := config.Properties{"a": "1", "b": "2"}.WithLabels(config.NodeLabels{Exclusive: map[string]bool{"gpu": true}})
	with := func(b string) drift {
		return findDrift(&config.Source{Properties: config.Properties{"a": "1", "b": b}}, nil, live)
	}
	if found := with("2"); found != (drift{}) {
		t.Errorf("files that lack only the labels differ in %s", found.summary)
	}
	first, again, other := with("3"), with("3"), with("4")
	if first.summary != "b" || again != first || other == first {
		t.Errorf("got %v, then %v for the same files, and %v for others", first, again, other)
	}
	if found := findDrift(nil, errors.New("gone"), live); found.summary != "gone" {
		t.Errorf("got %v for files that cannot be read", found)
	}
}
