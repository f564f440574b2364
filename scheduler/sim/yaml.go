package sim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"capstan/scheduler/resource"
)

const (
	// maxValues counts an aliased value each time that it is read, so that aliases cannot multiply a small file.
	maxValues    = 2_000_000
	maxTextBytes = 64 << 20
	day          = 24 * time.Hour
	// MaxDuration bounds every duration, and the virtual time of a whole scenario.
	MaxDuration = 3650 * day
)

// document is a YAML file being read. It keeps the first problem, after which every value reads as absent.
type document struct {
	file              string
	values, textBytes int
	err               error
}

// value is a part of a document, which may be absent. Scalars stay the text that was written.
type value struct {
	doc  *document
	node *yaml.Node
	// name is the key that it stands under.
	name string
	line int
}

func parseYAML(file string, data []byte) (value, error) {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return value{}, fmt.Errorf("%s is empty; a scenario has properties, nodes and steps", file)
	} else if err == nil {
		err = decoder.Decode(&second)
	}
	if err == nil {
		return value{}, fmt.Errorf("%s: a second document begins; keep one scenario to a file", place{file, second.Line})
	} else if !errors.Is(err, io.EOF) {
		return value{}, fmt.Errorf("%s is not valid YAML: %s; save it as UTF-8, indent with spaces, and quote text that has a colon or starts with *",
			file, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return value{doc: &document{file: file}}.child("the scenario", first.Content[0]), nil
}

func (v value) child(name string, node *yaml.Node) value {
	c := value{doc: v.doc, node: node, name: name, line: node.Line}
	if node.Kind == yaml.AliasNode {
		c.node = node.Alias
	}
	v.doc.values, v.doc.textBytes = v.doc.values+1, v.doc.textBytes+len(c.node.Value)
	if v.doc.values > maxValues || v.doc.textBytes > maxTextBytes {
		c.fail("takes the scenario past %d values or %d MiB, with aliases written out; use count instead of repeating", maxValues, maxTextBytes>>20)
	}
	if c.node.Kind == yaml.ScalarNode && c.node.ShortTag() == "!!null" {
		c.node = nil
	}
	return c
}

func (v value) at() place { return place{v.doc.file, v.line} }

func (v value) fail(format string, args ...any) {
	if v.doc.err == nil {
		v.doc.err = fmt.Errorf("%s: %.200s %s", v.at(), v.name, fmt.Sprintf(format, args...))
	}
}

func (v value) present() bool { return v.node != nil && v.doc.err == nil }

func (v value) is(kind yaml.Kind) bool { return v.present() && v.node.Kind == kind }

func (v value) required() value {
	if !v.present() {
		v.fail("is missing; give it a value")
	}
	return v
}

// has reports whether the value is present and of a kind. Being of another is a problem.
func (v value) has(kind yaml.Kind, remedy string) bool {
	if v.present() && v.node.Kind != kind {
		v.fail("must be %s", remedy)
	}
	return v.present()
}

// entries lists a map's values in order, each named by its key.
func (v value) entries() (entries []value) {
	if !v.has(yaml.MappingNode, "a map, as in {key: value}, with a space after each colon") {
		return nil
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child("a key", pair[0])
		entry := v.child(key.required().text(""), pair[1])
		entry.line = key.line
		if line, repeated := lines[entry.name]; repeated {
			entry.fail("is already given on line %d; remove one, or start a new item with a dash", line)
		} else if v.node.Style&yaml.FlowStyle != 0 && entry.node == nil && pair[1].Value == "" {
			entry.fail("has no value; inside {…}, put a space after each colon and quote text that has a comma")
		}
		lines[entry.name], entries = entry.line, append(entries, entry)
	}
	return entries
}

// fields reads a map that may have only some keys, and returns the look-up of them.
func (v value) fields(known ...string) func(key string) value {
	entries := v.entries()
	for _, entry := range entries {
		if !slices.Contains(known, entry.name) {
			entry.fail("is not a key of %s; use %s", v.name, strings.Join(known, ", "))
		}
	}
	return func(key string) value {
		if at := slices.IndexFunc(entries, func(entry value) bool { return entry.name == key }); at >= 0 {
			return entries[at]
		}
		return value{doc: v.doc, name: key, line: v.line}
	}
}

func (v value) items() (items []value) {
	if v.has(yaml.SequenceNode, "a list, as in [a, b], or with a dash before each item") {
		for _, node := range v.node.Content {
			items = append(items, v.child("an item of "+v.name, node).required())
		}
	}
	return items
}

func (v value) texts() (texts []string) {
	for _, item := range v.items() {
		texts = append(texts, item.text(""))
	}
	return texts
}

func (v value) text(fallback string) string {
	if !v.has(yaml.ScalarNode, `a single value; quote it if it is text, as in "a,b"`) {
		return fallback
	}
	return v.node.Value
}

// scalar parses a value that is present. Wanted completes "write …".
func scalar[T any](v value, fallback T, wanted string, parse func(string) (T, bool)) T {
	text := v.text("")
	if !v.present() {
		return fallback
	}
	parsed, ok := parse(strings.TrimSpace(text))
	if !ok {
		v.fail("is %.60q; write %s", text, wanted)
		return fallback
	}
	return parsed
}

func (v value) flag(fallback bool) bool {
	return scalar(v, fallback, "true or false", func(text string) (bool, bool) {
		yes := strings.EqualFold(text, "true")
		return yes, yes || strings.EqualFold(text, "false")
	})
}

func (v value) integer(fallback, least, most int64) int64 {
	return scalar(v, fallback, fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && least <= n && n <= most
	})
}

func (v value) megabytes(fallback int64) int64 {
	return scalar(v, fallback, "a size such as 512M or 4G", func(text string) (int64, bool) {
		mb, err := resource.ParseMemory(text)
		return mb, err == nil
	})
}

func (v value) duration(fallback time.Duration) time.Duration {
	return scalar(v, fallback, "a time with its unit, such as 500ms, 30s, 1h30m or 7d, of at most 3650d", func(text string) (time.Duration, bool) {
		days, rest, inDays := strings.Cut(text, "d")
		if !inDays {
			days, rest = "0", text
		}
		whole, daysErr := strconv.ParseUint(days, 10, 16)
		part, err := time.ParseDuration(cmp.Or(rest, "0"))
		total := time.Duration(whole)*day + min(part, 2*MaxDuration)
		return total.Round(time.Millisecond), text != "" && daysErr == nil && err == nil && part >= 0 && total <= MaxDuration
	})
}
