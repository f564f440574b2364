package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
)

const (
	schedulerFile = "capacity-scheduler.xml"
	siteFile      = "yarn-site.xml"
	resourcesFile = "resource-types.xml"

	// These two bound all that one Load reads, included files too.
	maxFileBytes = 32 << 20
	maxFiles     = 256

	maxSubstitutions = 20 // in one value, as in Hadoop
)

// Source is properties together with the files and lines that set them.
type Source struct {
	Properties Properties

	positions map[string]position
	warnings  []string
}

// Load reads a capacity-scheduler.xml of any name, or a Hadoop configuration folder.
//
// Of a folder's yarn-site.xml and resource-types.xml it keeps only the
// scheduler's keys, because the rest may hold secrets. Messages put a slash
// before each path: fsys is meant to be the root of a file system.
func Load(fsys fs.FS, name string) (*Source, error) {
	name = path.Clean(name)
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, fmt.Errorf("%w; give a %s or a Hadoop configuration folder", unreadable(name, err), schedulerFile)
	}
	files := []string{name}
	if info.IsDir() {
		files = []string{path.Join(name, siteFile), path.Join(name, resourcesFile), path.Join(name, schedulerFile)}
	}
	l := &loader{fsys: fsys, definitions: map[string]definition{}}
	for i, file := range files {
		optional := i < len(files)-1
		l.schedulerKeysOnly = optional || path.Base(file) == siteFile
		data, err := l.readFile(file)
		if optional && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = l.readDocument(file, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return l.flatten(name)
}

// Parse is the function Parse, with files and lines in its messages and with the reader's own warnings.
func (s *Source) Parse() (cfg *Config, warnings []string, err error) {
	cfg, warnings, err = parse(s.Properties, s.positions)
	return cfg, slices.Concat(s.warnings, warnings), err
}

// A definition is one <property>.
type definition struct {
	at    position
	value string
	// hasValue is false for an empty <value>, which sets nothing, though it may be final.
	hasValue, final bool
	// private marks a key that may serve as a variable, but must not be replicated.
	private bool
}

// loader gathers the definitions of all files, later ones over earlier ones.
type loader struct {
	fsys        fs.FS
	definitions map[string]definition
	warnings    messages
	// schedulerKeysOnly is set while reading a file that other daemons share.
	schedulerKeysOnly bool
	// including is the chain of files that are being read.
	including    []string
	files, bytes int
}

func (l *loader) readFile(name string) ([]byte, error) {
	file, err := l.fsys.Open(name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxFileBytes-l.bytes+1)))
	if err != nil {
		return nil, unreadable(name, err)
	}
	l.files, l.bytes = l.files+1, l.bytes+len(data)
	if l.files > maxFiles || l.bytes > maxFileBytes {
		return nil, invalidAt(position{file: name}, "too much to read; keep a configuration to %d files and %d MiB in all", maxFiles, maxFileBytes>>20)
	}
	return data, nil
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", position{file: name}, err)
}

func invalidAt(at position, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", ErrInvalid, at, fmt.Sprintf(format, args...))
}

// define lets the last definition win, unless an earlier one is final.
func (l *loader) define(key string, d definition) error {
	d.private = l.schedulerKeysOnly && !concernsScheduler(key)
	old := l.definitions[key]
	conflicts := d.hasValue && d.value != old.value && !d.private
	switch {
	case old.final:
		if conflicts {
			l.warnings.add(d.at, "%s has no effect here, because it is final at %s", shown(key), old.at)
		}
		return nil
	case !d.hasValue:
		old.final = d.final
		if old.hasValue {
			d = old
		}
	case conflicts && old.hasValue:
		l.warnings.add(d.at, "%s replaces another value at %s; remove one of them", shown(key), old.at)
	}
	if l.definitions[key] = d; len(l.definitions) > maxProperties {
		return invalidAt(d.at, "too many properties; keep to %d", maxProperties)
	}
	return nil
}

// flatten fills in variables, and leaves out the keys that are private or serve only as variables.
func (l *loader) flatten(name string) (*Source, error) {
	s := &Source{Properties: Properties{}, positions: map[string]position{}, warnings: l.warnings.list()}
	// If this key is missing, the complaint should still name the file.
	s.positions[prefix+rootPath+"."+children] = position{file: name}
	variables := map[string]bool{}
	total := 0
	for _, key := range slices.Sorted(maps.Keys(l.definitions)) {
		d := l.definitions[key]
		if !d.hasValue || d.private {
			continue
		}
		value, err := l.expand(key, variables)
		if err != nil {
			return nil, err
		}
		if total += len(key) + len(value); total > maxTotalBytes {
			return nil, tooLarge(d.at, key)
		}
		s.Properties[key], s.positions[key] = value, d.at
	}
	maps.DeleteFunc(s.Properties, func(key, _ string) bool { return variables[key] && !concernsScheduler(key) })
	return s, nil
}

var variablePattern = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// expand replaces each ${name} with that property, and notes the name in used.
// It stops at one that is not defined; Parse refuses it if the value matters.
func (l *loader) expand(key string, used map[string]bool) (string, error) {
	d := l.definitions[key]
	value := d.value
	for range maxSubstitutions + 1 {
		span := variablePattern.FindStringIndex(value)
		if span == nil {
			return value, nil
		}
		name := value[span[0]+len("${") : span[1]-len("}")]
		variable := l.definitions[name]
		if !variable.hasValue {
			return value, nil
		}
		if len(value)+len(variable.value) > maxTotalBytes {
			return "", tooLarge(d.at, key)
		}
		used[name] = true
		value = value[:span[0]] + variable.value + value[span[1]:]
	}
	return "", invalidAt(d.at, "%s needs more than %d substitutions of ${...}; look for a variable that refers to itself", shown(key), maxSubstitutions)
}

func tooLarge(at position, key string) error {
	return invalidAt(at, "%s takes the properties to 3 MiB or more; remove or shorten some", shown(key))
}
