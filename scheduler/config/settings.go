package config

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// PathKeys are the keys whose values are files that Load reads.
var PathKeys = []string{keyIncludePath, keyExcludePath, keyJSONRulesFile}

// Settings are all the keys of a file or a folder, for the process that read them.
// Unlike a Source they may hold secrets, and are never replicated.
type Settings struct {
	loader *loader
	name   string
}

// A Setting is one key's value, and where it comes from.
type Setting struct {
	Key string
	// Value is trimmed, with its variables filled in as far as they are defined. It is empty if the key is not set.
	Value string
	at    position
}

// ReadSettings reads the files that Load does, by the same rules.
func ReadSettings(fsys Host, name string) (*Settings, error) {
	name = path.Clean(name)
	l, err := readAll(fsys, name, true)
	if err != nil {
		return nil, err
	}
	return &Settings{l, name}, nil
}

// Keys lists, sorted, those that have a value.
func (s *Settings) Keys() []string { return slices.Sorted(maps.Keys(s.Written())) }

// Written returns the values as the files have them, variables and all.
func (s *Settings) Written() Properties {
	written := Properties{}
	for key, d := range s.loader.definitions {
		if d.hasValue {
			written[key] = d.value
		}
	}
	return written
}

// Get returns a key's setting. One that is not set is placed at the file or folder as a whole.
func (s *Settings) Get(key string) Setting {
	d := s.loader.definitions[key]
	if !d.hasValue {
		return Setting{Key: key, at: position{file: s.name}}
	}
	value, err := s.loader.expand(key, map[string]bool{})
	if err != nil {
		// What cannot be filled in stays as it is, for whoever needs the value to refuse.
		value = d.value
	}
	return Setting{key, strings.TrimSpace(value), d.at}
}

// EachLine visits the words of each line in the text file that a setting names, without comments.
func (s *Settings) EachLine(file Setting, visit func(place string, words []string)) error {
	name := beside(file.at.file, file.Value)
	data, err := s.loader.readFile(name)
	if err != nil {
		return err
	}
	return eachLine(name, data, func(at position, words []string) error {
		visit(at.String(), words)
		return nil
	})
}

// Place returns the file and line.
func (s Setting) Place() string { return s.at.String() }

// Path takes the value for a path, which if relative starts at the file that sets it.
func (s Setting) Path() string { return "/" + beside(s.at.file, s.Value) }

// Items returns the parts between commas.
func (s Setting) Items() []string { return items(s.Value) }

// Shown makes text from a file safe to put in a one-line message.
func Shown(text string) string { return shown(text) }
