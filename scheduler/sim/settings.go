package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"capstan/scheduler/config"
)

const (
	keyPrefix         = "yarn.scheduler.capacity."
	keyThreads        = keyPrefix + "schedule-asynchronously.enable"
	keyMultiNode      = keyPrefix + "multi-node-placement-enabled"
	keySkipMultiplier = "yarn.scheduler.skip.node.multiplier"
	keyNonExclusive   = "capstan.node-labels.non-exclusive"
)

// overlay is changes to properties.
type overlay []change

type change struct {
	at         place
	key, value string
	remove     bool
}

func readOverlay(v value) (changes overlay) {
	for _, entry := range v.entries() {
		key := entry.name
		if !strings.HasPrefix(key, "yarn.") && !strings.HasPrefix(key, "capstan.") {
			key = keyPrefix + key
		}
		changes = append(changes, change{at: entry.at(), key: key, value: entry.text(""), remove: !entry.present()})
	}
	return changes
}

func (o overlay) over(base config.Properties) config.Properties {
	properties := config.Properties{}
	maps.Copy(properties, base)
	for _, c := range o {
		if properties[c.key] = c.value; c.remove {
			delete(properties, c.key)
		}
	}
	return properties
}

// locate puts its line before a message of config's that begins with a key which the overlay sets.
func (o overlay) locate(message string) (string, bool) {
	for _, c := range o {
		if at := strings.Index(message, c.key+" "); at == 0 || at > 0 && strings.HasSuffix(message[:at], ": ") {
			return fmt.Sprintf("%s: %s", c.at, message[at:]), true
		}
	}
	return message, false
}

func (o overlay) locateAll(messages []string) (located []string) {
	for _, message := range messages {
		message, _ = o.locate(message)
		located = append(located, message)
	}
	return located
}

// locateError gives each problem of an invalid configuration a line, which is the fallback if it has no better one.
func (o overlay) locateError(err error, fallback place) error {
	var problems []string
	for problem := range strings.Lines(strings.TrimSpace(strings.TrimPrefix(err.Error(), config.ErrInvalid.Error()+":"))) {
		problem, located := o.locate(strings.TrimSpace(problem))
		if !located && !strings.HasPrefix(problem, "/") {
			problem = fmt.Sprintf("%s: %s", fallback, problem)
		}
		problems = append(problems, problem)
	}
	return fmt.Errorf("%w:\n%s", config.ErrInvalid, strings.Join(problems, "\n"))
}

// withLabels adds the properties that stand for the scenario's `labels`.
func (s *Scenario) withLabels(written config.Properties) config.Properties {
	properties := maps.Clone(written)
	for _, label := range slices.Sorted(maps.Keys(s.declared)) {
		key := keyNonExclusive
		if exclusive := s.declared[label]; exclusive {
			// Root may use every label whatever its list says, so this does no more than make the label known.
			key = keyPrefix + "root.accessible-node-labels"
		}
		properties[key] = strings.TrimPrefix(strings.TrimSpace(properties[key])+","+label, ",")
	}
	return properties
}

// effective returns the properties that the scheduler is given in place of the written ones.
func (w *world) effective(written config.Properties) config.Properties {
	properties := w.scenario.withLabels(written)
	if w.options.Heartbeat {
		properties[keyThreads], properties[keyMultiNode] = "false", "false"
	}
	// No simulated node is ever silent. Letting each heartbeat count for days spares sending the ones that change nothing.
	if cfg, _, err := config.Parse(properties); err == nil {
		properties[keySkipMultiplier] = strconv.Itoa(int(min(cmp.Or(10*day/cfg.Liveness.Heartbeat, 1), 1_000_000)))
	}
	return properties
}

func (w *world) configure(changes overlay) {
	written := changes.over(w.written)
	properties := w.effective(written)
	cfg, warnings, err := config.Parse(properties)
	if err == nil {
		err = w.Configure(properties, cfg, "")
	}
	if err != nil {
		w.refuse(err)
		return
	}
	w.written = written
	for _, warning := range warnings {
		if located, isNew := changes.locate(warning); isNew {
			w.outcome.Warnings = append(w.outcome.Warnings, located)
		}
	}
}
