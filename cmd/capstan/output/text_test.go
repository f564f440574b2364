package output

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestNoCharacterActsOnTheTerminal(t *testing.T) {
	for name, hostile := range map[string]string{
		"escape": "\x1b", "C1 sequence": "\u009b", "delete": "\x7f", "return": "\r", "backspace": "\b", "bell": "\a", "tab": "\t", "form feed": "\f",
		"override": "\u202e", "isolate": "\u2066", "mark": "\u200f", "Arabic mark": "\u061c", "line separator": "\u2028",
		"zero width": "\u200b", "filler": "\u3164", "tag": "\U000e0041",
	} {
		text := "é日本" + hostile + "end"
		var table, encoded, notes strings.Builder
		err := errors.Join(
			new(Format).Print(&table, nil, func(t *Table) {
				t.Row(text, []string{text}, errors.New(text))
				t.Line("%s", text)
			}),
			(&Format{JSON: true}).Print(&encoded, map[string]string{text: text}, nil))
		Note(&notes, "%s", text)
		Error(&notes, errors.New(text))
		for _, out := range []string{table.String(), encoded.String(), notes.String()} {
			if strings.Contains(out, hostile) || !strings.Contains(out, `é日本\`) {
				t.Errorf("%s is printed as %q", name, out)
			}
		}
		var decoded map[string]string
		if err := errors.Join(err, json.Unmarshal([]byte(encoded.String()), &decoded)); err != nil || decoded[text] != text {
			t.Errorf("%s comes back from JSON as %q: %v", name, decoded, err)
		}
	}
}
