package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capstan/scheduler/resource"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestUnsetKeysTakeTheirDefaults(t *testing.T) {
	cfg := parsed(t, settings(twoLeaves))
	expect(t, "cluster", []any{cfg.Dominant, cfg.MaximumApps, cfg.CompletedApps, cfg.ContinueLooking}, []any{false, 10_000, 10_000, true})
	expect(t, "minimum", cfg.MinimumAllocation, resource.Amounts{"memory-mb": 1024, "vcores": 1})
	expect(t, "threads", cfg.Async, Async{Enabled: true, Threads: 1, Backlog: 4})
	expect(t, "heartbeat", cfg.PerHeartbeat, PerHeartbeat{100, 1})
	expect(t, "liveness", cfg.Liveness, Liveness{time.Second, 2 * time.Second, time.Minute, 10 * time.Minute, 10 * time.Minute, 10 * time.Minute})
	a := found(t, cfg, "a")
	expect(t, "share", shareOf(t, cfg, "a", ""), [3]float32{400, 1000, 0.1})
	expect(t, "locality", cfg.Locality, Locality{40, -1, true})
	expect(t, "attempts", []int{cfg.MaxAttempts, cfg.MaxAttemptsLimit}, []int{2, 2})
	expect(t, "dynamic queues", []time.Duration{cfg.QueueExpiry, cfg.RationInterval}, []time.Duration{5 * time.Minute, 1500 * time.Millisecond})
	expect(t, "parallel apps", []int{a.MaxParallelApps, cfg.UserMaxParallelApps("ana")}, []int{math.MaxInt, math.MaxInt})
	expect(t, "user limit", []float32{a.MinimumUserLimit, a.UserLimitFactor}, []float32{100, 1})
	expect(t, "flags", []bool{a.Fair, a.Stopped, a.AllLabels}, []bool{false, false, true})
	expect(t, "maximum", a.MaximumAllocation, resource.Amounts{})
}

func TestClusterKeys(t *testing.T) {
	cfg := parsed(t, settings(twoLeaves+`
		resource-calculator= org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
		schedule-asynchronously.enable=FALSE; schedule-asynchronously.maximum-threads=0x10; multi-node-placement-enabled=true
		per-node-heartbeat.maximum-container-assignments=-1; per-node-heartbeat.maximum-offswitch-assignments=0
		yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=200; yarn.scheduler.skip.node.multiplier=3
		capstan.dead-node.expiry-interval-ms=5000; yarn.am.liveness-monitor.expiry-interval-ms=15m`))
	expect(t, "dominant", cfg.Dominant, true)
	expect(t, "threads", cfg.Async, Async{Threads: 16, Backlog: 4, MultiNode: true})
	expect(t, "heartbeat", cfg.PerHeartbeat, PerHeartbeat{math.MaxInt, 1})
	expect(t, "liveness", cfg.Liveness,
		Liveness{200 * time.Millisecond, 600 * time.Millisecond, 5 * time.Second, 10 * time.Minute, 15 * time.Minute, 10 * time.Minute})

	single := parsed(t, settings(twoLeaves+"per-node-heartbeat.multiple-assignments-enabled=false"))
	expect(t, "single assignment", single.PerHeartbeat.Containers, 1)
}

func TestQueuesMultiplyAndInherit(t *testing.T) {
	cfg := parsed(t, settings(nested+`root.a.maximum-capacity=50; root.a.x.maximum-capacity=50; root.a.y.maximum-capacity=-1
		root.a.state=stopped; user-limit-factor=3; root.a.y.user-limit-factor=-1; root.a.user-limit-factor=9
		root.a.x.maximum-am-resource-percent=0.5f; root.b.ordering-policy=fair; root.b.ordering-policy.fair.enable-size-based-weight=true`))
	x, y, b := found(t, cfg, "x"), found(t, cfg, "root.a.y"), found(t, cfg, "b")
	expect(t, "order", paths(cfg.Queues), "root, root.a, root.a.x, root.a.y, root.b")
	expect(t, "x", shareOf(t, cfg, "x", ""), [3]float32{100, 250, 0.5})
	expect(t, "y", shareOf(t, cfg, "y", ""), [3]float32{300, 500, 0.1})
	expect(t, "without a cluster", x.Share(""), Share{0.1, 0.25})
	expect(t, "factors", []float32{x.UserLimitFactor, y.UserLimitFactor}, []float32{3, -1})
	expect(t, "flags", []bool{x.Stopped, b.Stopped, b.Fair, b.SizeBasedWeight}, []bool{true, false, true, true})
}

func TestLabels(t *testing.T) {
	cfg := parsed(t, settings(nested+`capstan.node-labels.non-exclusive=spot; root.accessible-node-labels=gpu
		root.a.accessible-node-labels=ssd, gpu; root.a.default-node-label-expression=gpu; root.b.accessible-node-labels=
		root.a.accessible-node-labels.gpu.capacity=100; root.a.accessible-node-labels.gpu.maximum-capacity=50
		root.a.x.accessible-node-labels.gpu.capacity=100; root.a.x.accessible-node-labels.gpu.maximum-am-resource-percent=0.3
		root.a.y.accessible-node-labels=gpu`))
	x, y, b := found(t, cfg, "x"), found(t, cfg, "y"), found(t, cfg, "b")
	expect(t, "labels", cfg.Labels, []string{"gpu", "spot", "ssd"})
	expect(t, "non-exclusive", cfg.NonExclusive, map[string]bool{"spot": true})
	expect(t, "known", []bool{cfg.KnowsLabel(""), cfg.KnowsLabel("ssd"), cfg.KnowsLabel("fpga")}, []bool{true, true, false})
	expect(t, "access", []bool{cfg.Root.Accessible("fpga"), x.Accessible("ssd"), y.Accessible("ssd"), b.Accessible("gpu"), b.Accessible("")},
		[]bool{true, true, false, false, true})
	expect(t, "a default reaches only a child with all its parent's labels", []string{x.DefaultLabel, y.DefaultLabel}, []string{"gpu", ""})
	expect(t, "root", shareOf(t, cfg, "root", "ssd"), [3]float32{1000, 1000, 0.1})
	expect(t, "configured", shareOf(t, cfg, "x", "gpu"), [3]float32{1000, 500, 0.3})
	expect(t, "configured only above", shareOf(t, cfg, "y", "gpu"), [3]float32{0, 0, 0.1})
	expect(t, "a label that nothing names is open", shareOf(t, cfg, "x", "fpga"), [3]float32{0, 1000, 0.1})
	expect(t, "the app limit follows the largest share", appLimits(t, cfg, "x", smallCluster)[0], 10_000)
}

func TestAllocations(t *testing.T) {
	cfg := parsed(t, settings(nested+`yarn.scheduler.minimum-allocation-mb=256; yarn.scheduler.maximum-allocation-mb=1024
		yarn.resource-types.memory-mb.maximum-allocation=16384; yarn.resource-types.yarn.io/gpu.maximum-allocation=4
		root.a.maximum-allocation-vcores=8; root.a.y.maximum-allocation-vcores=-1
		root.a.x.maximum-allocation=memory=2G, yarn.io/gpu=0; root.a.x.maximum-allocation-mb=512`))
	expect(t, "minimum", cfg.MinimumAllocation, resource.Amounts{"memory-mb": 256, "vcores": 1})
	expect(t, "b", found(t, cfg, "b").MaximumAllocation, resource.Amounts{"memory-mb": 16384, "yarn.io/gpu": 4})
	expect(t, "y", found(t, cfg, "y").MaximumAllocation, resource.Amounts{"memory-mb": 16384, "vcores": 8, "yarn.io/gpu": 4})
	expect(t, "x", found(t, cfg, "x").MaximumAllocation, resource.Amounts{"memory-mb": 2048, "vcores": 8, "yarn.io/gpu": 0})
}

func TestAppLimits(t *testing.T) {
	for extra, want := range map[string][2]int{
		"": {4000, 4000},
		"root.a.minimum-user-limit-percent=25; root.a.user-limit-factor=2":  {4000, 2000},
		"root.a.minimum-user-limit-percent=25; root.a.user-limit-factor=-1": {4000, 4000},
		"root.a.user-limit-factor=2147483647":                               {4000, 4000},
		"root.a.maximum-applications=7; global-queue-max-application=50":    {7, 7},
		"global-queue-max-application=50; maximum-applications=30":          {30, 30},
		// In float32, 100 * 0.53 is just under 53.
		"maximum-applications=100; root.a.capacity=53; root.b.capacity=47": {52, 52},
	} {
		expect(t, extra, appLimits(t, parsed(t, settings(twoLeaves+extra)), "a", smallCluster), want)
	}
}

func TestFind(t *testing.T) {
	cfg := parsed(t, settings(`root.queues=eng,ops,root; root.eng.capacity=50; root.ops.capacity=50
		root.eng.queues=batch,training; root.eng.batch.capacity=100; root.ops.queues=batch; root.ops.batch.capacity=100`))
	for name, want := range map[string]string{"training": "root.eng.training", "root.ops.batch": "root.ops.batch", "root": "root"} {
		expect(t, name, found(t, cfg, name).Path, want)
	}
	for name, want := range map[string]string{
		"batch":        "ambiguous; use one of root.eng.batch, root.ops.batch",
		"Trainign":     "did you mean root.eng.training?",
		"eng.training": "did you mean root.eng.training?",
		"default":      "take apps are root.eng.batch, root.eng.training, root.ops.batch, root.root",
		"":             `unknown queue ""`,
	} {
		if _, err := cfg.Find(name); !errors.Is(err, ErrUnknownQueue) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

// wide returns root with that many equal leaves.
func wide(leaves int) Properties {
	properties, names := Properties{}, make([]string, leaves)
	for i := range names {
		names[i] = fmt.Sprint("q", i)
		start := prefix + "root." + names[i] + "."
		properties[start+capacity] = fmt.Sprint(100 / float64(leaves))
		properties[start+ordering], properties[start+"maximum-capactiy"] = "fair", "50"
	}
	properties[prefix+"root.queues"] = strings.Join(names, ",")
	return properties
}

func TestLargeTreeGivesFewRepeatableWarnings(t *testing.T) {
	cfg, warnings, err := Parse(wide(5000))
	if err != nil {
		t.Fatal(err)
	}
	_, again, _ := Parse(wide(5000))
	if len(cfg.Queues) != 5001 || warnings[len(warnings)-1] != "and 4990 more like these" || !reflect.DeepEqual(warnings, again) {
		t.Errorf("got %d queues, and warnings %q and then %q", len(cfg.Queues), warnings, again)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, leaves := range []int{500, 5000} {
		b.Run(fmt.Sprint(leaves, " queues"), func(b *testing.B) {
			properties := wide(leaves)
			for b.Loop() {
				if _, _, err := Parse(properties); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
