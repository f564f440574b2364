//go:build hadoop

package yarn

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"capstan/test/hadoop/stock"
)

// fields are the "Name : value" pairs of a report that `yarn` prints.
type fields map[string]string

func parseFields(report string) fields {
	parsed := fields{}
	for _, pair := range strings.FieldsFunc(report, func(r rune) bool { return r == '\n' || r == '\t' }) {
		if name, value, found := strings.Cut(pair, " :"); found {
			parsed[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return parsed
}

// only returns the fields that want also has.
func (f fields) only(want fields) fields {
	maps.DeleteFunc(f, func(name, _ string) bool { _, wanted := want[name]; return !wanted })
	return f
}

func (s shell) hasFields(report string, want fields) {
	s.Helper()
	if diff := cmp.Diff(want, parseFields(report).only(want)); diff != "" {
		s.Errorf("fields differ (-want +got):\n%s\nin:\n%s", diff, report)
	}
}

// awaitFields repeats a `yarn` command until its report has the fields, and returns that report.
func (s shell) awaitFields(want fields, args ...string) (report string) {
	s.Helper()
	held := false
	defer func() {
		if !held {
			s.Logf("want %v in:\n%s", want, report)
		}
	}()
	stock.Eventually(s, "the answer to yarn "+strings.Join(args, " "), func() bool {
		report = s.yarn(args...)
		held = maps.Equal(parseFields(report).only(want), want)
		return held
	})
	return report
}

// rows returns the cells of a table's lines that start with a prefix, sorted.
func rows(table, prefix string) (found [][]string) {
	for line := range strings.Lines(table) {
		cells := strings.Split(line, "\t")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if strings.HasPrefix(cells[0], prefix) {
			found = append(found, cells)
		}
	}
	slices.SortFunc(found, slices.Compare)
	return found
}

func column(table [][]string, index int) (cells []string) {
	for _, row := range table {
		cells = append(cells, row[index])
	}
	return cells
}

func (s shell) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s shell) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// logs checks on how many lines a log has a text.
func (s shell) logs(who, log, text string, times int) {
	s.Helper()
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(log)), func(line string) bool { return !strings.Contains(line, text) })
	if len(lines) != times {
		s.Errorf("%s logged %q %d times, want %d:\n%s", who, text, len(lines), times, strings.Join(lines, ""))
	}
}
