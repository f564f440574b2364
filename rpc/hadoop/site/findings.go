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
	// Blockers keep a server from starting. Warnings are mere differences.
	Blockers, Warnings []string
	// BlockingKeys are those that the blockers are about.
	BlockingKeys []string
}

// Err lists the blockers, if there are any.
func (f *Findings) Err() error {
	if len(f.Blockers) == 0 {
		return nil
	}
	return fmt.Errorf("%w: Capstan cannot stand in for this ResourceManager:\n  %s", config.ErrInvalid, strings.Join(f.Blockers, "\n  "))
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
	r.Blockers, r.BlockingKeys = withFinding(r.Blockers, sentence(s, format, args...)), append(r.BlockingKeys, s.Key)
}

// warn records a warning, as a sentence that starts with the key.
func (r *reader) warn(s config.Setting, format string, args ...any) {
	r.Warnings = withFinding(r.Warnings, sentence(s, format, args...))
}

func sentence(s config.Setting, format string, args ...any) string {
	return fmt.Sprintf("%s: %s %s", s.Place(), config.Shown(s.Key), fmt.Sprintf(format, args...))
}

func withFinding(findings []string, finding string) []string {
	if len(findings) >= maxFindings || slices.Contains(findings, finding) {
		return findings
	}
	return append(findings, finding)
}

func (r *reader) isTrue(key string) bool { return strings.EqualFold(r.Get(key).Value, "true") }
