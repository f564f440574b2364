// Package output prints results as tables for people or as JSON for programs.
//
// Text from users and nodes reaches the terminal only through Clean.
package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Format is the value of the -o flag. Its zero value prints tables.
type Format struct{ JSON bool }

// String returns the format's name.
func (f *Format) String() string {
	if f.JSON {
		return "json"
	}
	return "table"
}

// Set takes a format's name.
func (f *Format) Set(name string) error {
	if name != "table" && name != "json" {
		return errors.New("write table or json")
	}
	f.JSON = name == "json"
	return nil
}

// Type names the flag's value in help.
func (*Format) Type() string { return "format" }

// Print writes report as JSON, or else what fill puts into a table.
func (f *Format) Print(w io.Writer, report any, fill func(*Table)) error {
	if f.JSON {
		return printJSON(w, report)
	}
	var table Table
	fill(&table)
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(columns, table.text.String())
	if err := errors.Join(err, columns.Flush()); err != nil {
		return err
	}
	_, err = io.WriteString(w, aligned.String())
	return err
}

// printJSON escapes what Clean would, since JSON reaches terminals too. The values stay the same.
func printJSON(w io.Writer, report any) error {
	var encoded, clean strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(report); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || shows(r) {
			clean.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&clean, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, clean.String())
	return err
}

// A Table is rows whose cells line up, and lines of text. Each line begins a new set of columns.
type Table struct{ text strings.Builder }

// Row adds a row. An empty cell shows as a dash, and a bool as yes or no.
func (t *Table) Row(cells ...any) {
	t.text.WriteString(strings.Join(Map(cells, cellText), "\t") + "\n")
}

// Line adds text that is not split into cells.
func (t *Table) Line(format string, args ...any) {
	t.text.WriteString(Clean(fmt.Sprintf(format, args...)) + "\n")
}

func cellText(cell any) string {
	switch cell {
	case "":
		return "-"
	case true:
		return "yes"
	case false:
		return "no"
	}
	return Clean(fmt.Sprint(cell))
}

// Clean writes as an escape each character that could move the cursor, break a row or hide text.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if shows(r) {
			clean.WriteRune(r)
		} else {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return clean.String()
}

// shows leaves out controls and marks of direction, and the few letters that are drawn as nothing.
func shows(r rune) bool {
	return unicode.IsGraphic(r) && (r < utf8.RuneSelf || !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r))
}

// Clip shortens text to a number of characters, so that one cell cannot swamp a table.
func Clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-len("...")]) + "..."
	}
	return text
}

// Note writes one line of progress, warning or error. w is stderr, so a failure has nowhere to be reported.
func Note(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, "capstan:", Clean(fmt.Sprintf(format, args...)))
}

// Map converts each item. The result is never nil, which JSON would write as null.
func Map[In, Out any](items []In, convert func(In) Out) []Out {
	converted := make([]Out, 0, len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// List returns the items, as a slice that JSON writes as [] if there are none.
func List[T any](items []T) []T { return append([]T{}, items...) }

// State returns YARN's name of an enum's value, such as RUNNING for APP_STATE_RUNNING.
func State(value fmt.Stringer) string {
	if _, name, found := strings.Cut(value.String(), "_STATE_"); found {
		return name
	}
	return value.String()
}
