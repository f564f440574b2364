package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxSubstitutions is for one value, as in Hadoop.
const maxSubstitutions = 20

// A definition is one <property>.
type definition struct {
	at    position
	value string
	// hasValue is false for an empty <value>, which sets nothing, though it may be final.
	hasValue, final bool
	// private marks a key that may serve as a variable, but must not be replicated.
	private bool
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
	s := &Source{Properties: Properties{}, positions: map[string]position{}}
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
		if value, set := l.fromEnvironment(name); set {
			variable = definition{value: value, hasValue: true}
		}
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

// fromEnvironment reads env.NAME, env.NAME-default and env.NAME:-default, as a shell would.
func (l *loader) fromEnvironment(variable string) (string, bool) {
	variable, isEnvironment := strings.CutPrefix(variable, "env.")
	if !isEnvironment || l.fsys.LookupEnv == nil {
		return "", false
	}
	name, fallback, hasFallback := strings.Cut(variable, "-")
	name, emptyIsUnset := strings.CutSuffix(name, ":")
	if value, set := l.fsys.LookupEnv(name); set && (value != "" || !emptyIsUnset) {
		return value, true
	}
	return fallback, hasFallback
}

func tooLarge(at position, key string) error {
	return invalidAt(at, "%s takes the properties to 3 MiB or more; remove or shorten some", shown(key))
}
