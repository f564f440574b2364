package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// ErrInvalid marks a configuration that may not be applied.
var ErrInvalid = errors.New("invalid configuration")

const (
	// maxAlike keeps one mistake, repeated in thousands of queues, from burying the others.
	maxAlike    = 10
	maxListed   = 8
	maxShownLen = 200
)

// A position is where a file sets a key. The zero value means unknown.
type position struct {
	file string
	line int
}

func (p position) String() string {
	if p.line == 0 {
		return path.Join("/", p.file)
	}
	return fmt.Sprintf("%s:%d", path.Join("/", p.file), p.line)
}

// messages collects problems or warnings. Those with the same format are alike.
type messages struct {
	lines []string
	alike map[string]int
}

func (m *messages) add(at position, format string, args ...any) {
	if m.alike == nil {
		m.alike = map[string]int{}
	}
	if m.alike[format] >= maxAlike {
		m.alike[format]++
		return
	}
	line := fmt.Sprintf(format, args...)
	if at != (position{}) {
		line = at.String() + ": " + line
	}
	if !slices.Contains(m.lines, line) {
		m.alike[format]++
		m.lines = append(m.lines, line)
	}
}

func (m *messages) list() []string {
	omitted := 0
	for _, count := range m.alike {
		omitted += max(count-maxAlike, 0)
	}
	if omitted > 0 {
		return append(slices.Clip(m.lines), fmt.Sprintf("and %d more like these", omitted))
	}
	return m.lines
}

func (m *messages) err() error { return Problems(m.list()).Err() }

// Problems are what is wrong with a configuration, one to a line. As an error they wrap ErrInvalid.
type Problems []string

// ProblemsOf returns those that an error of this package tells of.
func ProblemsOf(err error) Problems {
	if problems, listed := errors.AsType[Problems](err); listed || err == nil {
		return problems
	}
	return Problems{strings.TrimPrefix(err.Error(), ErrInvalid.Error()+": ")}
}

// Err returns nil if there are none.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	if len(p) == 1 {
		return fmt.Sprintf("%v: %s", ErrInvalid, p[0])
	}
	return fmt.Sprintf("%v:\n  %s", ErrInvalid, strings.Join(p, "\n  "))
}

func (Problems) Unwrap() error { return ErrInvalid }

// shown makes text from a file safe to put in a one-line message.
func shown(text string) string {
	if len(text) > maxShownLen {
		text = strings.ToValidUTF8(text[:maxShownLen], "") + "..."
	}
	if text == "" || strings.ContainsFunc(text, invisible) {
		return strconv.Quote(text)
	}
	return text
}

func invisible(r rune) bool { return r == ' ' || r == unicode.ReplacementChar || !unicode.IsPrint(r) }

// some lists the first few items and counts the rest.
func some(items []string) string {
	listed := min(len(items), maxListed)
	return andMore(items[:listed], len(items)-listed)
}

func andMore(items []string, more int) string {
	if more == 0 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items, ", "), more)
}

// percent writes a fraction as a percentage, without the noise of float32.
func percent(fraction float32) string {
	return strconv.FormatFloat(float64(fraction)*100, 'g', 6, 64) + "%"
}
