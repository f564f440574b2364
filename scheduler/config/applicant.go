package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An applicant is one app on its way through the rules.
type applicant struct {
	cfg       *Config
	who       Caller
	variables map[string]string
}

func newApplicant(c *Config, who Caller, appName, requested string) applicant {
	variables := map[string]string{varUser: undotted(who.User), varApplication: appName, varDefault: defaultPath, varSpecified: "", varPrimary: ""}
	if requested != defaultName {
		variables[varSpecified] = requested
	}
	if len(who.Groups) > 0 {
		variables[varPrimary] = undotted(who.Groups[0])
	}
	return applicant{c, who, variables}
}

func undotted(name string) string { return strings.ReplaceAll(name, ".", "_dot_") }

// follow returns the path that a rule gives, or "" to go on to the next.
func (a applicant) follow(r *rule) (string, error) {
	switch {
	case !a.matches(r):
		return "", nil
	case r.action == reject:
		return "", errors.New("it refuses such apps")
	case r.action == setDefault:
		// It may refer to itself, and so is cut once it is too long for a path.
		name := a.fillText(r.target)
		a.variables[varDefault] = name[:min(len(name), maxPathBytes+1)]
		return "", nil
	}
	path, err := a.cfg.leafPath(a.fillPath(r.target), r.create)
	switch {
	case err == nil || r.fallback == reject:
		return path, err
	case r.fallback == skip:
		return "", nil
	}
	path, defaultErr := a.cfg.leafPath(a.variables[varDefault], false)
	if defaultErr != nil {
		return "", fmt.Errorf("%w; nor can the default queue stand in: %w", err, defaultErr)
	}
	return path, nil
}

func (a applicant) matches(r *rule) bool {
	switch want := a.fillText(r.matches); r.subject {
	case byUser:
		return want == a.who.User
	case byGroup:
		return slices.Contains(a.who.Groups, want)
	case byApplication:
		return want == a.variables[varApplication]
	}
	return true
}

// fillText replaces variables anywhere in a text.
func (a applicant) fillText(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var pairs []string
	for _, name := range variableNames {
		if value, set := a.variables[name]; set {
			pairs = append(pairs, name, value)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// fillPath replaces the parts of a path that are variables.
func (a applicant) fillPath(target string) string {
	parts := strings.Split(target, ".")
	for i, part := range parts {
		if value, set := a.variables[part]; set {
			parts[i] = value
		} else if part == varSecondary {
			parts[i] = a.secondaryGroup(parts[:i:i])
		}
	}
	return strings.Join(parts, ".")
}

// secondaryGroup returns the first group, after the primary one, that names a queue at that place.
func (a applicant) secondaryGroup(above []string) string {
	for i, group := range a.who.Groups {
		if group = undotted(group); i > 0 && a.cfg.Lookup(strings.Join(append(above, group), ".")) != nil {
			return group
		}
	}
	return ""
}
