//go:build hadoop

package rest

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// An excuse lets some leaves differ. Its pattern is tried on "STEP: PATH".
type excuse struct {
	how     allowance
	pattern string
	why     string
}

type allowance int

const (
	// varies allows another value of the same type.
	varies allowance = iota
	// leftOut allows Capstan to lack it.
	leftOut
)

// differences lists what no excuse covers.
func differences(hadoop, capstan leaves, excuses []excuse) (found []string) {
	patterns := make([]*regexp.Regexp, len(excuses))
	for i, e := range excuses {
		patterns[i] = regexp.MustCompile(e.pattern)
	}
	both := maps.Clone(hadoop)
	maps.Copy(both, capstan)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		theirs, ours := hadoop[path], capstan[path]
		if same(theirs, ours) {
			continue
		}
		excused := false
		for i, e := range excuses {
			excused = excused || e.allows(theirs, ours) && patterns[i].MatchString(path)
		}
		if !excused {
			found = append(found, fmt.Sprintf("%s: Hadoop has %.200s, Capstan %.200s", path, shown(theirs), shown(ours)))
		}
	}
	return found
}

func (e excuse) allows(theirs, ours string) bool {
	if e.how == leftOut {
		return ours == ""
	}
	return typeOf(theirs) == typeOf(ours)
}

func shown(value string) string {
	if value == "" {
		return "nothing"
	}
	return value
}

func typeOf(value string) string {
	switch _, notANumber := strconv.ParseFloat(value, 64); {
	case strings.HasPrefix(value, `"`):
		return "text"
	case notANumber == nil && strings.Contains(value, "."):
		return "decimal"
	case notANumber == nil:
		return "integer"
	case value == "true" || value == "false":
		return "boolean"
	}
	return value
}

// same overlooks the last bits of a decimal, which depend on the order of the arithmetic.
func same(theirs, ours string) bool {
	a, b := strings.Trim(theirs, `"`), strings.Trim(ours, `"`)
	if typeOf(theirs) != typeOf(ours) || typeOf(a) != "decimal" || typeOf(b) != "decimal" {
		return theirs == ours
	}
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return math.Abs(x-y) <= 1e-6*math.Abs(x)
}

func TestTheComparisonCanFail(t *testing.T) {
	const theirs = `{"apps": [{"id": "a", "mb": 1, "share": 60.000004, "time": 5, "health": 1}, {"id": "b", "queues": {}}]}`
	excuses := []excuse{{varies, `\.time$`, "a time"}, {leftOut, `\.health$`, "not measured"}}
	for ours, want := range map[string]int{
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": 1, "share": 60.0, "time": 6}]}`:              0,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "share": 60.0, "time": 6}]}`:                       1,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": 2, "share": 60.0, "time": 6}]}`:              1,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": "1", "share": 60.0, "time": 6}]}`:            1,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": 1, "share": 60.01, "time": 6}]}`:             1,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": 1, "share": 60, "time": 6}]}`:                1,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": 1, "share": 60.0}]}`:                         1,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": 1, "share": 60.0, "time": 6, "health": 2}]}`: 1,
		`{"apps": [{"id": "b", "queues": {}}, {"id": "a", "mb": 1, "share": 60.0, "time": 6, "more": 2}]}`:   1,
		`{"apps": [{"id": "b", "queues": []}, {"id": "a", "mb": 1, "share": 60.0, "time": 6}]}`:              1,
		`{"apps": [{"id": "a", "mb": 1, "share": 60.0, "time": 6}]}`:                                         2,
	} {
		if found := differences(takeApart([]byte(theirs)), takeApart([]byte(ours)), excuses); len(found) != want {
			t.Errorf("%s: found %q, want %d differences", ours, found, want)
		}
	}
}
