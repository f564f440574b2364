package config

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"capstan/scheduler/resource"
)

// The bounds of a configuration. It must fit into one log entry.
const (
	maxProperties = 100_000
	maxTotalBytes = 3<<20 - 1
	maxKeyBytes   = 1024
	maxQueues     = 10_000
	maxDepth      = 32
	maxNameBytes  = 128
	maxPathBytes  = 512
	maxLabels     = 1000
	maxLabelBytes = 255
	maxThreads    = 64
	maxBacklog    = 10_000
	maxAttempts   = 10_000
	maxCompleted  = 1_000_000
)

// inputs are what reading one more queue takes, so a Config keeps them.
type inputs struct {
	properties     Properties
	keys           []string // sorted
	defaults       defaults
	clusterMaximum resource.Amounts
}

// parser holds the state of one Parse, or of reading some auto-created queues.
type parser struct {
	*inputs
	cfg       *Config
	positions map[string]position
	read      map[string]bool
	// unreadLists says why, for each key that names a list of hosts that could not be read.
	unreadLists map[string]error

	problems, warnings messages
	notes              groups

	resourceNames resource.Types
	// labels holds the first key that names each label.
	labels map[string]string
	// uselessLabels have had a warning that a queue has no capacity there.
	uselessLabels map[string]bool
}

func newParser(cfg *Config) *parser {
	return &parser{
		inputs: cfg.inputs, cfg: cfg, read: map[string]bool{},
		resourceNames: resource.BaseTypes(), labels: map[string]string{}, uselessLabels: map[string]bool{},
	}
}

// Parse validates properties. Its error wraps ErrInvalid and lists the problems.
//
// Beside an error, cfg is nil only if there is no queue at all. Otherwise it has
// defaults in place of the bad values, so that a leader can run on properties
// that an earlier version accepted.
func Parse(properties Properties) (cfg *Config, warnings []string, err error) {
	return parse(&Source{Properties: properties})
}

func parse(s *Source) (*Config, []string, error) {
	p := newParser(&Config{
		byName: map[string][]*Queue{},
		inputs: &inputs{properties: maps.Clone(s.Properties), keys: slices.Sorted(maps.Keys(s.Properties))},
	})
	p.positions, p.unreadLists = s.positions, s.unreadLists
	p.checkBounds()
	p.readCluster()
	p.readRules()
	if !p.buildTree() {
		return nil, p.warnings.list(), p.problems.err()
	}
	for _, q := range p.cfg.Queues {
		p.readQueue(q)
	}
	p.checkTree()
	p.checkRules()
	if len(p.problems.lines) == 0 {
		p.advise()
	}
	p.explainUnread()
	return p.cfg, p.warnings.list(), p.problems.err()
}

// checkTree checks what depends on more than one queue.
func (p *parser) checkTree() {
	for _, q := range p.cfg.Queues {
		if q.creates != nothing {
			p.checkTemplates(q)
		}
	}
	p.finishLabels()
	p.cfg.weigh()
	for _, q := range p.cfg.Queues {
		if p.cfg.legacy && q.Parent != nil {
			p.checkOwnMode(q)
		}
		if p.cfg.legacy && len(q.Children) > 0 {
			p.checkSiblings(q)
		}
	}
}

// refuse records a problem, as a sentence that starts with the key.
func (p *parser) refuse(key, format string, args ...any) {
	p.problems.add(p.positions[key], "%s "+format, append([]any{shown(key)}, args...)...)
}

// warn records a warning, as a sentence that starts with the key.
func (p *parser) warn(key, format string, args ...any) {
	p.warnings.add(p.positions[key], "%s "+format, append([]any{shown(key)}, args...)...)
}

// note records a warning that many keys may share. Of each kind of key, one is named.
func (p *parser) note(notice, kind, key string) { p.notes.add(notice, kind, key) }

func (p *parser) checkBounds() {
	total := 0
	for _, key := range p.keys {
		value := p.properties[key]
		total += len(key) + len(value)
		switch {
		case key == "" || len(key) > maxKeyBytes || key != strings.TrimSpace(key):
			p.refuse(key, "cannot be a key; use 1 to %d bytes, without spaces round them", maxKeyBytes)
		case !fitsXML(key) || !fitsXML(value):
			p.refuse(key, "holds control characters or bytes that are not UTF-8; remove them")
		}
	}
	if len(p.keys) > maxProperties || total > maxTotalBytes {
		p.problems.add(position{}, "there are %d properties of %d bytes in all; keep to %d properties and under 3 MiB",
			len(p.keys), total, maxProperties)
	}
}

func fitsXML(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}
