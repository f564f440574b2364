package config

import (
	"strings"
	"testing"
)

// settings reads "key=value" items between semicolons or lines. Short keys get the prefix.
func settings(text string) Properties {
	properties := Properties{}
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		key, value, found := strings.Cut(strings.TrimLeft(item, " \t"), "=")
		if !strings.HasPrefix(key, "yarn.") && !strings.HasPrefix(key, "capstan.") {
			key = prefix + key
		}
		if found {
			properties[key] = value
		}
	}
	return properties
}

const (
	twoLeaves = "root.queues=a,b; root.a.capacity=40; root.b.capacity=60;"
	nested    = twoLeaves + "root.a.queues=x,y; root.a.x.capacity=25; root.a.y.capacity=75;"
)

func parsed(t *testing.T, properties Properties) *Config {
	t.Helper()
	cfg, _, err := Parse(properties)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func found(t *testing.T, cfg *Config, name string) *Queue {
	t.Helper()
	q, err := cfg.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return q
}
