package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// The files of a Hadoop configuration folder.
const (
	SchedulerFile = "capacity-scheduler.xml"
	CoreFile      = "core-site.xml"
	SiteFile      = "yarn-site.xml"
	resourcesFile = "resource-types.xml"

	// These two bound all that one Load reads, included files too.
	maxFileBytes = 32 << 20
	maxFiles     = 256
)

// Source is properties together with the files and lines that set them.
type Source struct {
	Properties Properties

	positions   map[string]position
	warnings    []string
	unreadLists map[string]error
}

// Host is what a configuration may refer to: files, and variables of the environment.
type Host struct {
	fs.FS
	// LookupEnv is nil if there are no variables.
	LookupEnv func(name string) (string, bool)
}

// Load reads a capacity-scheduler.xml of any name, or a Hadoop configuration folder.
//
// Of a folder's core-site.xml, yarn-site.xml and resource-types.xml it keeps only the
// scheduler's keys, because the rest may hold secrets. Messages put a slash
// before each path: fsys is meant to be the root of a file system.
func Load(fsys Host, name string) (*Source, error) {
	name = path.Clean(name)
	l, err := readAll(fsys, name, false)
	if err != nil {
		return nil, err
	}
	source, err := l.flatten(name)
	if err == nil {
		err = l.inlineRules(source)
	}
	if err != nil {
		return nil, err
	}
	l.inlineHosts(source)
	source.warnings = l.warnings.list()
	return source, nil
}

// readAll reads a file, or a folder's files in Hadoop's order. Of those only the scheduler's must exist, unless allOptional.
func readAll(fsys Host, name string, allOptional bool) (*loader, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, fmt.Errorf("%w; give a %s or a Hadoop configuration folder", unreadable(name, err), SchedulerFile)
	}
	files := []string{name}
	if info.IsDir() {
		files = []string{path.Join(name, CoreFile), path.Join(name, SiteFile), path.Join(name, resourcesFile), path.Join(name, SchedulerFile)}
	}
	l := &loader{fsys: fsys, definitions: map[string]definition{}}
	for i, file := range files {
		shared := i < len(files)-1
		l.schedulerKeysOnly = shared || path.Base(file) == SiteFile
		data, err := l.readFile(file)
		if (shared || allOptional) && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = l.readDocument(file, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

// inlineRules puts the text of a file of JSON rules in place of its name, so that servers need no file.
func (l *loader) inlineRules(s *Source) error {
	value := func(key string) string { return strings.TrimSpace(s.Properties[key]) }
	name, at := value(keyJSONRulesFile), s.positions[keyJSONRulesFile]
	if name == "" || value(keyJSONRules) != "" || !strings.EqualFold(value(keyRuleFormat), "json") {
		return nil
	}
	file := beside(at.file, name)
	data, err := l.readFile(file)
	if err == nil {
		data, err = withoutBOM(data)
	}
	if errors.Is(err, ErrInvalid) {
		return err
	} else if err != nil {
		return invalidAt(at, "%v; correct %s", err, keyJSONRulesFile)
	}
	delete(s.Properties, keyJSONRulesFile)
	s.Properties[keyJSONRules], s.positions[keyJSONRules] = string(data), position{file: file}
	return nil
}

// beside resolves a path that one file gives for another.
func beside(file, name string) string {
	if !path.IsAbs(name) {
		name = path.Join("/", path.Dir(file), name)
	}
	return strings.TrimPrefix(path.Clean(name), "/")
}

// Parse is the function Parse, with files and lines in its messages and with the reader's own warnings.
func (s *Source) Parse() (cfg *Config, warnings []string, err error) {
	cfg, warnings, err = parse(s)
	return cfg, slices.Concat(s.warnings, warnings), err
}

// loader gathers the definitions of all files, later ones over earlier ones.
type loader struct {
	fsys        Host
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
