package config

import (
	"slices"
	"strings"
	"testing"

	"capstan/scheduler/resource"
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

func parsed(t testing.TB, properties Properties) *Config {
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

var smallCluster = resource.Vector{1000, 10}

func dueTo(t *testing.T, cfg *Config, name, label string, total resource.Vector) Entitlement {
	t.Helper()
	return cfg.Divide(label, total, resource.BaseTypes())[slices.Index(cfg.Queues, found(t, cfg, name))]
}

// shareOf returns a queue's guarantee and maximum in MB of smallCluster, and its share for masters.
func shareOf(t *testing.T, cfg *Config, name, label string) [3]float32 {
	t.Helper()
	e := dueTo(t, cfg, name, label, smallCluster)
	return [3]float32{float32(e.Guarantee[resource.Memory]), float32(e.Maximum[resource.Memory]), found(t, cfg, name).MasterShare(label)}
}

func appLimits(t *testing.T, cfg *Config, name string, total resource.Vector) [2]int {
	t.Helper()
	apps, perUser := cfg.AppLimits(found(t, cfg, name), func(label string) float32 { return dueTo(t, cfg, name, label, total).Capacity })
	return [2]int{apps, perUser}
}
