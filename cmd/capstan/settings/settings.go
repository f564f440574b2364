// Package settings fills in a daemon's flags from its environment and its settings file.
//
// It knows no flag by name: each one has a variable and a key, whose text the flag itself parses.
package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// FileFlag names the settings file. It has a variable, but no key.
const FileFlag = "settings"

// A Loader sets the flags that the command line has left out.
type Loader struct {
	// Prefix begins the name of each variable, such as CAPSTAN_SERVER_.
	Prefix string
	// Flags holds the settings, and FileFlag.
	Flags *pflag.FlagSet

	// Origins says where each flag that is set got its value.
	Origins map[string]string
	// Warnings are about variables that have the prefix and no flag. Others may have set
	// those: Kubernetes makes several for a service of the daemon's name.
	Warnings []string
	// Problems each name a variable, or a line of the file. All else is loaded in spite of them.
	Problems []error
}

// Load lays the environment under the command line, and the file under both.
func (l *Loader) Load(environment []string) {
	l.Origins = map[string]string{}
	variables := map[string]*pflag.Flag{}
	l.Flags.VisitAll(func(flag *pflag.Flag) {
		variables[l.Prefix+strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))] = flag
		if flag.Changed {
			l.Origins[flag.Name] = "--" + flag.Name
		}
	})
	for _, entry := range environment {
		name, text, _ := strings.Cut(entry, "=")
		if flag := variables[name]; flag != nil && text != "" {
			l.set(flag, text, name)
		} else if flag == nil && strings.HasPrefix(name, l.Prefix) {
			l.Warnings = append(l.Warnings, "ignoring the unknown variable "+name+nearest(name, slices.Sorted(maps.Keys(variables))))
		}
	}
	if path := l.Flags.Lookup(FileFlag).Value.String(); path != "" {
		l.loadFile(path)
	}
}

// set leaves alone a flag that has a value from a stronger source.
func (l *Loader) set(flag *pflag.Flag, text, origin string) {
	if l.Origins[flag.Name] != "" {
		return
	}
	l.Origins[flag.Name], flag.Changed = origin, true
	var err error
	if flag.Value.Type() == "bool" {
		text, err = spellBool(text)
	}
	if err == nil {
		err = flag.Value.Set(text)
	}
	if err != nil {
		l.problemf(origin, "%s cannot be %.100q: %w", flag.Name, text, err)
	}
}

func (l *Loader) problemf(origin, format string, args ...any) {
	l.Problems = append(l.Problems, fmt.Errorf("%s: %w", origin, fmt.Errorf(format, args...)))
}

func spellBool(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return "true", nil
	case "false", "no", "off", "0":
		return "false", nil
	}
	return text, errors.New("write true or false")
}

// nearest ends a message about an unknown name with the known one that is most like it, if any is close.
func nearest(name string, known []string) string {
	const mostEdits, longestName = 4, 100
	var speller cobra.Command
	for _, candidate := range known {
		speller.AddCommand(&cobra.Command{Use: candidate, Run: func(*cobra.Command, []string) {}})
	}
	for edits := 0; edits <= min(len(name)/3, mostEdits) && len(name) <= longestName; edits++ {
		speller.SuggestionsMinimumDistance = edits
		if similar := speller.SuggestionsFor(name); len(similar) > 0 {
			return fmt.Sprintf("; the nearest is %q", similar[0])
		}
	}
	return ""
}
