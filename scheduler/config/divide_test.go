package config

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"capstan/scheduler/resource"
)

const (
	mixedMode = "legacy-queue-mode.enabled=false;"
	dominant  = "resource-calculator=" + dominantCalculator + ";"
)

// guarantees returns memory and vcores by name, for all queues but root.
func guarantees(cfg *Config, total resource.Vector) map[string][2]int64 {
	all := map[string][2]int64{}
	for i, e := range cfg.Divide("", total, resource.BaseTypes())[1:] {
		all[cfg.Queues[i+1].Name] = [2]int64(e.Guarantee[:2])
	}
	return all
}

func TestWeightsAreSharesOfTheirSum(t *testing.T) {
	three := "root.queues=a,b,c; root.a.capacity=3w; root.b.capacity=2w; root.c.capacity=5w;"
	for text, want := range map[string][]float32{
		three: {1, 0.3, 0.2, 0.5},
		three + "root.queues=a,b,c,d; root.d.capacity=10w":                      {1, 0.15, 0.1, 0.25, 0.5},
		three + "root.c.queues=x,y; root.c.x.capacity=50; root.c.y.capacity=50": {1, 0.3, 0.2, 0.5, 0.25, 0.25},
		mixedMode + three + "root.c.capacity=50":                                {1, 0.3, 0.2, 0.5},
	} {
		var got []float32
		for _, e := range parsed(t, settings(text)).Divide("", resource.Vector{}, resource.BaseTypes()) {
			got = append(got, e.Capacity)
		}
		expect(t, text, got, want)
	}
}

func TestMixedVectorsGoAbsoluteThenPercentThenWeight(t *testing.T) {
	cfg := parsed(t, settings(mixedMode+`root.queues=default,test_1,test_2; root.test_1.queues=one,two,three
		root.default.capacity=[memory=1w, vcores=1w]; root.test_1.capacity=[memory=16384, vcores=16]; root.test_2.capacity=[memory=75%, vcores=75%]
		root.test_1.one.capacity=[memory=50%, vcores=50%]; root.test_1.two.capacity=1w; root.test_1.three.capacity=[memory=12Gi, vcores=12]`))
	expect(t, "guarantees", guarantees(cfg, resource.Vector{32 << 10, 32}), map[string][2]int64{
		"default": {4096, 4}, "test_1": {16384, 16}, "test_2": {12288, 12}, "one": {2048, 2}, "two": {2048, 2}, "three": {12288, 12},
	})
}

func TestMixedGuaranteesAreClipped(t *testing.T) {
	cfg := parsed(t, settings(mixedMode+`root.queues=capped,first,last,none
		root.capped.capacity=50; root.capped.maximum-capacity=[memory=256]
		root.first.capacity=50; root.last.capacity=50; root.none.capacity=[memory=0%,vcores=1w]`))
	expect(t, "guarantees", guarantees(cfg, resource.Vector{1024, 16}), map[string][2]int64{
		"capped": {256, 8}, "first": {512, 8}, "last": {256, 0}, "none": {0, 0},
	})
}

func TestAbsoluteCapacities(t *testing.T) {
	cfg := parsed(t, settings(dominant+`root.queues=a,b; root.a.queues=x
		root.a.capacity=[memory=6Gi,vcores=6,yarn.io/gpu=2]; root.a.maximum-capacity=[memory=8Gi,vcores=8,yarn.io/gpu=2]
		root.a.x.capacity=[memory=3072,vcores=3]; root.b.capacity=[memory=2Gi,vcores=2]`))
	large := resource.Vector{32 << 10, 32, 16}
	expect(t, "x", dueTo(t, cfg, "x", "", large), Entitlement{
		Guarantee: resource.Vector{3072, 3}, Maximum: resource.Vector{8192, 8, 2}, Capacity: 3.0 / 32, Minimum: resource.Vector{3072, 3},
	})
	expect(t, "b's maximum", dueTo(t, cfg, "b", "", large).Maximum, large)
	expect(t, "on half of what they claim", guarantees(cfg, resource.Vector{4096, 4, 1}), map[string][2]int64{"a": {3072, 3}, "x": {3072, 3}, "b": {1024, 1}})
	expect(t, "app limit", appLimits(t, cfg, "b", large)[0], 625)
	expect(t, "app limit before any node", appLimits(t, cfg, "b", resource.Vector{})[0], 10_000)

	decimal := parsed(t, settings("root.queues=a; root.a.capacity=[memory=10G]; global-queue-max-application=1000"))
	expect(t, "G is 10^9 bytes", dueTo(t, decimal, "a", "", large).Guarantee, resource.Vector{9536})
	expect(t, "the flat app limit is scaled", appLimits(t, decimal, "a", large)[0], 291)
}

func TestMixedChildrenNeverGetMoreThanTheirParent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	amount := func() string {
		return fmt.Sprint(random.IntN(13)*random.IntN(11), []string{"", "%", "w"}[random.IntN(3)])
	}
	for range 500 {
		text := mixedMode + nested
		for _, path := range []string{"a", "b", "a.x", "a.y"} {
			text += fmt.Sprintf("root.%s.capacity=[memory=%s,vcores=%s]; root.%[1]s.maximum-capacity=%[4]d;", path, amount(), amount(), random.IntN(101))
		}
		cfg, total := parsed(t, settings(text)), resource.Vector{random.Int64N(500), random.Int64N(50)}
		due := cfg.Divide("", total, resource.BaseTypes())
		for i, q := range cfg.Queues {
			var sum resource.Vector
			for _, child := range q.Children {
				sum = sum.Add(due[child.index].Guarantee)
			}
			e := due[i]
			if !sum.FitsIn(&e.Guarantee) || !e.Guarantee.FitsIn(&e.Maximum) || e.Guarantee.Max(resource.Vector{}) != e.Guarantee || math.IsNaN(float64(e.Capacity)) {
				t.Fatalf("%s on %v: %s has %+v, and its children %v", text, total, q.Path, e, sum)
			}
		}
	}
}

func BenchmarkDivide(b *testing.B) {
	for _, legacy := range []string{"true", "false"} {
		b.Run("legacy="+legacy, func(b *testing.B) {
			properties := wide(2000)
			properties[keyLegacyMode] = legacy
			cfg, types := parsed(b, properties), resource.BaseTypes()
			for b.Loop() {
				cfg.Divide("", resource.Vector{1 << 30, 1 << 20}, types)
			}
		})
	}
}
