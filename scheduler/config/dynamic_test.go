package config

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"capstan/scheduler/resource"
)

// creators has a v1 parent and a v2 parent.
const creators = `root.queues=default,one,two; root.default.capacity=25; root.one.capacity=25; root.two.capacity=50
	root.one.auto-create-child-queue.enabled=true; root.one.leaf-queue-template.capacity=50; root.two.auto-queue-creation-v2.enabled=true;`

// v2 spells out the long middle of a key.
func v2(text string) Properties {
	return settings(strings.ReplaceAll(text, ".v2.", ".auto-queue-creation-v2."))
}

// grown adds queues below root. A name ending in / is a parent, and one ending in ! is busy.
func grown(t *testing.T, cfg *Config, names ...string) *Config {
	t.Helper()
	var list []Dynamic
	for _, name := range names {
		list = append(list, Dynamic{"root." + strings.TrimRight(name, "/!"), !strings.HasSuffix(name, "/"), strings.HasSuffix(name, "!")})
	}
	cfg, dropped := cfg.WithDynamic(list)
	if len(dropped) > 0 {
		t.Fatalf("dropped %v", dropped)
	}
	return cfg
}

func TestCreatedQueuesShareByWeight(t *testing.T) {
	for _, mode := range []string{"", mixedMode} {
		static := parsed(t, v2(mode+creators+"root.two.queues=ops; root.two.ops.capacity=2w"))
		cfg := grown(t, static, "two.ana", "two.team/", "two.team.bo", "two.team.cy")
		expect(t, "guarantees", guarantees(cfg, resource.Vector{1024, 16}), map[string][2]int64{
			"default": {256, 4}, "one": {256, 4}, "two": {512, 8}, "ops": {256, 4}, "ana": {128, 2}, "team": {128, 2}, "bo": {64, 1}, "cy": {64, 1},
		})
		ana := found(t, cfg, "ana")
		expect(t, "defaults", []any{ana.UserLimitFactor, ana.MasterShare(""), ana.Dynamic, ana.Expires, ana.Rationed}, []any{float32(-1), float32(1), true, true, false})
		expect(t, "the original is unchanged", shareOf(t, static, "ops", "")[0], 500)
		expect(t, "removal", shareOf(t, grown(t, cfg), "ops", "")[0], 500)
		expect(t, "childless parents", []bool{found(t, cfg, "one").Leaf(), found(t, grown(t, cfg, "two.team/"), "team").Leaf()}, []bool{false, false})
	}
}

func TestTheMostSpecificTemplateWins(t *testing.T) {
	cfg := grown(t, parsed(t, v2(creators+`root.two.disable_preemption=true
		root.two.v2.template.max-parallel-apps=1; root.two.v2.leaf-template.max-parallel-apps=2; root.two.bo.max-parallel-apps=3
		root.two.*.v2.template.max-parallel-apps=4; root.two.ml.v2.template.max-parallel-apps=5; root.*.*.v2.template.max-parallel-apps=6
		root.*.v2.template.v2.queue-auto-removal.enable=false`)),
		"two.ana", "two.bo", "two.web/", "two.web.cy", "two.ml/", "two.ml.di", "two.etl/", "two.etl.ed")
	for name, want := range map[string]int{"web": 1, "ana": 2, "bo": 3, "cy": 4, "di": 5, "ed": 4} {
		expect(t, name, found(t, cfg, name).MaxParallelApps, want)
	}
	expect(t, "expiry", []bool{found(t, cfg, "ana").Expires, found(t, cfg, "cy").Expires}, []bool{false, true})
	expect(t, "inherited", found(t, cfg, "ed").NoPreemption, true)
	expect(t, "parent", found(t, cfg, "ed").Parent.Path, "root.two.etl")
}

func TestBusyRationedLeavesAreServedInOrder(t *testing.T) {
	amounts := `root.default.capacity=[memory=250]; root.one.capacity=[memory=250]; root.two.capacity=[memory=500]
		root.one.leaf-queue-template.capacity=[memory=125];`
	for _, variant := range []string{"", mixedMode, amounts, mixedMode + amounts} {
		cfg := grown(t, parsed(t, settings(creators+variant)), "one.idle", "one.cy!", "one.ana!", "one.bo!")
		for name, want := range map[string]float32{"idle": 0, "cy": 125, "ana": 125, "bo": 0} {
			expect(t, variant+name, shareOf(t, cfg, name, ""), [3]float32{want, 1000, 0.1})
		}
		bo := found(t, cfg, "bo")
		expect(t, "flags", []bool{bo.Rationed, bo.Expires}, []bool{true, false})
		expect(t, "app limits", appLimits(t, cfg, "bo", smallCluster), [2]int{math.MaxInt, math.MaxInt})
	}
}

func TestQueuesThatCannotStayDynamicAreDropped(t *testing.T) {
	cfg, dropped := parsed(t, v2(creators+"root.two.queues=ops; root.two.ops.capacity=1w")).WithDynamic([]Dynamic{
		{Path: "root.two.ops", Leaf: true}, {Path: "root.default.x"}, {Path: "root.default.x.y", Leaf: true},
		{Path: "root.one.team"}, {Path: "root.two.default", Leaf: true}, {Path: "root.two.default", Leaf: true}, {Path: "stray"},
	})
	expect(t, "dropped", dropped, []string{"root.two.ops", "root.default.x", "root.default.x.y", "root.one.team", "root.two.default", "stray"})
	expect(t, "queues", paths(cfg.Queues), "root, root.default, root.one, root.two, root.two.ops, root.two.default")
	expect(t, "a static queue keeps its short name", found(t, cfg, "default").Path, "root.default")
}

func BenchmarkWithDynamic(b *testing.B) {
	cfg := parsed(b, v2(creators+"root.two.*.v2.template.capacity=2w"))
	var list []Dynamic
	for i := range 1000 {
		team := fmt.Sprint("root.two.team", i)
		list = append(list, Dynamic{Path: team}, Dynamic{Path: fmt.Sprint(team, ".user", i), Leaf: true})
	}
	for b.Loop() {
		cfg.WithDynamic(list)
	}
}
