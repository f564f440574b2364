package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The variables of placement rules.
const (
	varUser        = "%user"
	varPrimary     = "%primary_group"
	varSecondary   = "%secondary_group"
	varApplication = "%application"
	varSpecified   = "%specified"
	varDefault     = "%default"
)

var variableNames = []string{varUser, varPrimary, varSecondary, varApplication, varSpecified, varDefault}

// The words of JSON rules, which legacy rules are put into.
const (
	byUser, byGroup, byApplication = "user", "group", "application"

	skip, reject, placeDefault = "skip", "reject", "placeDefault"
	place, setDefault          = "custom", "setDefaultQueue"
)

// A rule is one placement rule.
type rule struct {
	// key sets it, and name tells it from the others there.
	key, name string
	// subject is what matches is compared with. It is empty if the rule is for everyone.
	subject, matches string
	// action is place, reject or setDefault.
	action, target string
	create         bool
	// fallback is skip, reject or placeDefault.
	fallback string
}

func (r *rule) String() string {
	return "rule " + r.name + " of " + strings.TrimPrefix(r.key, prefix)
}

func (p *parser) readRules() {
	p.cfg.rulesOverride = p.boolean(keyMappingsOverride, false)
	kinds, _ := p.list(keyRuleKinds)
	for _, kind := range kinds {
		if kind != "user-group" && kind != "app-name" {
			p.warn(keyRuleKinds, "names %s, which Capstan does not run; write the rule in %s", shown(kind), keyJSONRules)
		}
	}
	format := p.choice(keyRuleFormat, "legacy", "json")
	ignored := []string{keyJSONRules, keyJSONRulesFile}
	if format == "json" {
		ignored = []string{keyMappings, keyAppMappings}
		p.readJSONRules()
	} else {
		p.readLegacyRules()
	}
	for _, key := range ignored {
		if value, _ := p.text(key); value != "" {
			p.warn(key, "has no effect while %s is %s; change that, or remove this", keyRuleFormat, format)
		}
	}
}

func (p *parser) readLegacyRules() {
	for _, key := range []string{keyMappings, keyAppMappings} {
		value, _ := p.text(key)
		for _, text := range items(value) {
			r := rule{key: key, name: shown(text), action: place, create: true, fallback: placeDefault}
			switch parts := fields(text, ":"); {
			case key == keyAppMappings && len(parts) == 2:
				r.subject, r.matches, r.target = byApplication, parts[0], parts[1]
			case key == keyAppMappings:
				p.refuse(key, "holds %s; write each rule as NAME:QUEUE", r.name)
				continue
			case len(parts) != 3 || parts[0] != "u" && parts[0] != "g":
				p.refuse(key, "holds %s; write each rule as u:USER:QUEUE or g:GROUP:QUEUE", r.name)
				continue
			case parts[0] == "g":
				r.subject, r.matches, r.target = byGroup, parts[1], parts[2]
			case parts[1] == varUser:
				r.target = parts[2]
			default:
				r.subject, r.matches, r.target = byUser, parts[1], parts[2]
			}
			p.cfg.rules = append(p.cfg.rules, r)
		}
	}
}

func (p *parser) readJSONRules() {
	text, _ := p.text(keyJSONRules)
	if file, _ := p.text(keyJSONRulesFile); text == "" {
		if file != "" {
			p.refuse(keyJSONRulesFile, "names a file, which servers do not read; use `capstan config apply`, or put the rules in %s", keyJSONRules)
		}
		return
	}
	var document struct{ Rules []map[string]any }
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&document); err != nil {
		p.refuse(keyJSONRules, `is not JSON of the form {"rules": [{...}, ...]}: %.200s; correct it`, err)
		return
	}
	if document.Rules == nil {
		p.warn(keyJSONRules, `has no rules; write it like {"rules": [{...}, ...]}`)
	}
	for i, object := range document.Rules {
		r := rule{key: keyJSONRules, name: fmt.Sprint(i + 1)}
		if problem := r.fill(p.ruleFields(r.name, object)); problem != "" {
			p.refuse(keyJSONRules, "has a mistake in rule %s: %s", r.name, problem)
		} else {
			p.cfg.rules = append(p.cfg.rules, r)
		}
	}
}

var ruleFieldNames = []string{"type", "matches", "policy", "parentQueue", "fallbackResult", "create", "value", "customPlacement"}

// ruleFields makes text of each value, since Hadoop takes "true" for true.
func (p *parser) ruleFields(ruleName string, object map[string]any) map[string]string {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(ruleFieldNames, name) {
			p.warn(keyJSONRules, "has the field %s in rule %s, which has no effect; the fields are %s", shown(name), ruleName, some(ruleFieldNames))
		} else if object[name] != nil {
			values[name] = fmt.Sprint(object[name])
		}
	}
	return values
}

// policyTargets holds the policies that place below parentQueue.
var policyTargets = map[string]string{
	"user": varUser, "applicationName": varApplication,
	"primaryGroup": varPrimary, "primaryGroupUser": varPrimary + "." + varUser,
	"secondaryGroup": varSecondary, "secondaryGroupUser": varSecondary + "." + varUser,
}

// fill sets a rule from its JSON fields, or says what is wrong with them.
func (r *rule) fill(values map[string]string) (problem string) {
	r.subject, r.matches, r.fallback = values["type"], values["matches"], skip
	if fallback, set := values["fallbackResult"]; set {
		r.fallback = fallback
	}
	create := strings.ToLower(values["create"])
	r.create = create != "false"
	switch {
	case r.subject != byUser && r.subject != byGroup && r.subject != byApplication:
		return "type is " + shown(r.subject) + "; give user, group or application"
	case r.matches == "":
		return "matches is missing; give a name, or * for every user"
	case r.matches == wildcard && r.subject == byGroup:
		return "* cannot match groups; use the type user"
	case r.fallback != skip && r.fallback != reject && r.fallback != placeDefault:
		return "fallbackResult is " + shown(r.fallback) + "; give skip, reject or placeDefault"
	case create != "" && create != "true" && create != "false":
		return "create is " + shown(create) + "; give true or false"
	case r.matches == wildcard && r.subject == byUser:
		r.subject = ""
	}
	return r.fillAction(values)
}

func (r *rule) fillAction(values map[string]string) (problem string) {
	r.action = place
	switch policy := values["policy"]; policy {
	case reject:
		r.action = reject
	case "specified":
		r.target = varSpecified
	case "defaultQueue":
		r.target, r.create = varDefault, false
	case place:
		if r.target = values["customPlacement"]; r.target == "" {
			return "customPlacement is missing; give a queue's path"
		}
	case setDefault:
		if r.action, r.target = setDefault, values["value"]; r.target == "" {
			return "value is missing; give a queue's path"
		}
	default:
		if r.target = policyTargets[policy]; r.target == "" {
			return "policy is " + shown(policy) + "; give specified, defaultQueue, setDefaultQueue, custom, reject, " +
				some(slices.Sorted(maps.Keys(policyTargets)))
		}
		if parent, set := values["parentQueue"]; set {
			r.target = parent + "." + r.target
		}
	}
	return ""
}
