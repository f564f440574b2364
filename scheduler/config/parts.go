package config

import (
	"maps"
	"slices"
	"strings"
)

// A Part is the keys that one of rmadmin's refresh commands takes from the files.
type Part int

// The parts. Queues is every key that is in no other.
const (
	Queues Part = iota
	HostLists
	AdminACL
	HighestPriority
	// labelCommands is in no refresh, lest a file from before undo what commands have set since.
	labelCommands
)

func partOf(key string) Part {
	switch key {
	case keyIncluded, keyExcluded, keyGraces, keyDefaultGrace, keyIncludePath, keyExcludePath:
		return HostLists
	case keyAdminACL:
		return AdminACL
	case keyHighestPriority:
		return HighestPriority
	case keyAddedLabels, keyHostLabels:
		return labelCommands
	}
	return Queues
}

// commandedKeys are set by commands, so a file that leaves them out does not mean to clear them.
var commandedKeys = []string{keyAddedLabels, keyHostLabels}

// Over returns what applying the properties makes of the live ones: themselves,
// with the live labels where they say nothing of those. An empty value clears them.
func (p Properties) Over(live Properties) Properties {
	applied := p.clone()
	for _, key := range commandedKeys {
		value, said := p[key]
		if !said {
			value = live[key]
		}
		if applied[key] = value; strings.TrimSpace(value) == "" {
			delete(applied, key)
		}
	}
	return applied
}

// Lifted warns of each list that keeps somebody out now, and that the properties lack, as a scheduler's file alone does.
func (p Properties) Lifted(live Properties) (warnings []string) {
	for _, key := range []string{keyIncluded, keyExcluded, keyAdminACL} {
		if _, kept := p[key]; !kept && live[key] != "" && live[key] != "*" {
			warnings = append(warnings, key+" is no longer set, so it keeps nobody out; if that is not meant, apply the whole Hadoop configuration folder")
		}
	}
	return warnings
}

// Exactly returns properties that take nothing from the live ones when they are applied.
func (p Properties) Exactly() Properties {
	exact := p.clone()
	for _, key := range commandedKeys {
		exact[key] = p[key]
	}
	return exact
}

// Refreshing returns the live properties with one part taken from the files, which still names their lines.
func (s *Source) Refreshing(part Part, live Properties) *Source {
	refreshed := &Source{Properties: Properties{}, positions: s.positions, warnings: s.warnings, unreadLists: s.unreadLists}
	for key, value := range s.Properties {
		if partOf(key) == part {
			refreshed.Properties[key] = value
		}
	}
	for key, value := range live {
		if partOf(key) != part {
			refreshed.Properties[key] = value
		}
	}
	return refreshed
}

// Differences lists, sorted, the keys that applying the properties would add, change or remove.
func (p Properties) Differences(live Properties) []string {
	applied := p.Over(live)
	var keys []string
	for key, value := range applied {
		if old, set := live[key]; !set || old != value {
			keys = append(keys, key)
		}
	}
	for key := range live {
		if _, kept := applied[key]; !kept {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// clone never returns nil.
func (p Properties) clone() Properties {
	copied := make(Properties, len(p))
	maps.Copy(copied, p)
	return copied
}
