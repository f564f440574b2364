package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 256 << 10
	// maxProblems keeps a file of another kind from filling the screen.
	maxProblems = 20
)

// pathKinds are what the help calls the value of a flag that names a file.
var pathKinds = []string{"path", "file", "folder", "directory"}

func (l *Loader) loadFile(path string) {
	entries, err := readEntries(path)
	if err != nil {
		l.Problems = append(l.Problems, err)
		return
	}
	var keys []string
	l.Flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != FileFlag {
			keys = append(keys, flag.Name)
		}
	})
	lines := map[string]int{}
	for entry := range slices.Chunk(entries, 2) {
		key, origin := entry[0].Value, fmt.Sprint(path, ":", entry[0].Line)
		switch {
		case len(l.Problems) >= maxProblems:
			return
		case !slices.Contains(keys, key):
			l.problemf(origin, "unknown key %.100q%s", key, nearest(key, keys))
		case lines[key] != 0:
			l.problemf(origin, "%s is set on line %d too; remove one", key, lines[key])
		default:
			lines[key] = entry[0].Line
			flag := l.Flags.Lookup(key)
			if text, err := flagText(flag, entry[1], filepath.Dir(path)); err != nil {
				l.problemf(origin, "%s %w", key, err)
			} else {
				l.set(flag, text, origin)
			}
		}
	}
}

// readEntries returns the file's keys and values, in turn.
func readEntries(path string) ([]*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	} else if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d KiB, and so is no settings file", path, maxFileBytes>>10)
	}
	// Text that is copied from a web page has no-break spaces.
	data = bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))
	var entries []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, syntaxError(path, data, err)
		}
		top := document.Content[0]
		if top.Kind != yaml.MappingNode && !isNull(top) {
			return nil, fmt.Errorf("%s:%d: write YAML, with `key: value` on each line and a space after the colon", path, top.Line)
		}
		entries = append(entries, top.Content...)
	}
}

var (
	yamlComplaint = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	tabIndent     = regexp.MustCompile(`(?m)^ *\t`)
)

func syntaxError(path string, data []byte, err error) error {
	parts := yamlComplaint.FindStringSubmatch(err.Error())
	if tab := tabIndent.FindIndex(data); tab != nil && (strings.Contains(parts[2], "tab") || strings.Contains(parts[2], "cannot start any token")) {
		return fmt.Errorf("%s:%d: YAML is indented with spaces, and this line has a tab", path, 1+bytes.Count(data[:tab[0]], []byte("\n")))
	}
	return fmt.Errorf("%s: not valid YAML: %s", strings.TrimSuffix(path+":"+parts[1], ":"), parts[2])
}

// flagText spells a value as the command line would. A relative path starts at dir.
func flagText(flag *pflag.Flag, value *yaml.Node, dir string) (string, error) {
	items, err := spell(value, 2)
	text := strings.Join(items, ",")
	kind, _ := pflag.UnquoteUsage(flag)
	_, isSlice := flag.Value.(pflag.SliceValue)
	switch {
	case err != nil:
		return "", err
	case text == "":
		return "", errors.New("has no value; give it one, or remove the line")
	case value.Kind != yaml.ScalarNode && !isSlice && !strings.HasSuffix(flag.Value.Type(), "..."):
		return "", errors.New("takes one value, not a list or a map")
	case slices.Contains(pathKinds, kind) && !filepath.IsAbs(text):
		return filepath.Join(dir, text), nil
	}
	return text, nil
}

// spell flattens a value into items, with NAME=VALUE for each entry of a map. Depth allows for a list of maps.
func spell(value *yaml.Node, depth int) (items []string, err error) {
	switch {
	case value.Kind == yaml.AliasNode:
		return nil, fmt.Errorf("has an alias on line %d; write the value out", value.Line)
	case isNull(value):
		return []string{""}, nil
	case value.Kind == yaml.ScalarNode:
		return []string{strings.TrimSpace(value.Value)}, nil
	case depth == 0 || depth == 1 && value.Kind == yaml.SequenceNode:
		return nil, fmt.Errorf("is nested too deeply on line %d", value.Line)
	case value.Kind == yaml.MappingNode:
		for entry := range slices.Chunk(value.Content, 2) {
			text, err := spell(entry[1], 0)
			if err != nil {
				return nil, err
			}
			items = append(items, entry[0].Value+"="+text[0])
		}
		return items, nil
	}
	for _, child := range value.Content {
		more, err := spell(child, 1)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
	}
	return items, nil
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
