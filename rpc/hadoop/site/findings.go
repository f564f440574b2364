package site

import (
	"fmt"
	"slices"
	"strings"

	"capstan/scheduler/config"
)

// maxFindings bounds each list, which a table with a mistake in every line would fill.
const maxFindings = 100

// Findings each give a file, a line and a way out.
type Findings struct {
	Blockers []Blocker
	// Warnings are mere differences.
	Warnings []string
}

// A Blocker keeps a server from starting.
type Blocker struct{ Key, Message string }

// Err lists the blockers, if there are any.
func (f *Findings) Err() error {
	var problems config.Problems
	for _, b := range f.Blockers {
		problems = append(problems, b.Message)
	}
	return problems.Err()
}

// A reader goes on after a bad value, so that one run finds every blocker.
type reader struct {
	*config.Settings
	Findings
	folder string
}

func (r *reader) review() ([]manager, *groups, rackFinder) {
	r.checkCatalog()
	r.checkDefaults()
	return r.readManagers(), r.readGroups(), r.readRacks()
}

// block records a blocker, as a sentence that starts with the key.
func (r *reader) block(s config.Setting, format string, args ...any) {
	r.Blockers = withFinding(r.Blockers, Blocker{s.Key, sentence(s, format, args...)})
}

// warn records a warning, as a sentence that starts with the key.
func (r *reader) warn(s config.Setting, format string, args ...any) {
	r.Warnings = withFinding(r.Warnings, sentence(s, format, args...))
}

func sentence(s config.Setting, format string, args ...any) string {
	return fmt.Sprintf("%s: %s %s", s.Place(), config.Shown(s.Key), fmt.Sprintf(format, args...))
}

func withFinding[T comparable](findings []T, finding T) []T {
	if len(findings) >= maxFindings || slices.Contains(findings, finding) {
		return findings
	}
	return append(findings, finding)
}

func (r *reader) isTrue(key string) bool { return strings.EqualFold(r.Get(key).Value, "true") }
