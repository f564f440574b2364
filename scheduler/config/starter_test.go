package config

import (
	"errors"
	"strings"
	"testing"

	"capstan/scheduler/resource"
)

func TestOneUserCanFillAFirstCluster(t *testing.T) {
	check := func(properties Properties, leaves string, starter bool) {
		t.Helper()
		cfg, warnings, err := Parse(properties)
		if err != nil || len(warnings) > 0 {
			t.Fatalf("got %q, %v", warnings, err)
		}
		expect(t, "dominant", cfg.Dominant, true)
		expect(t, "minimum", cfg.MinimumAllocation, resource.Amounts{"memory-mb": 128, "vcores": 1})
		preemption := cfg.Preemption
		expect(t, "exact preemption", preemption.Enabled && preemption.IntraQueue.Enabled && preemption.PerRound == 1 && preemption.Damping == 1, starter)
		var got []*Queue
		for _, q := range cfg.Queues {
			if q.Leaf() {
				got = append(got, q)
				expect(t, q.Path, []any{q.UserLimitFactor, shareOf(t, cfg, q.Path, "")[1], appLimits(t, cfg, q.Path, smallCluster)[1], q.Fair},
					[]any{float32(-1), float32(1000), 10_000, starter})
			}
		}
		expect(t, "leaves", paths(got), leaves)
	}
	check(Default(), "root.default", false)
	for spec, leaves := range map[string]string{
		"":                                      "root.default",
		"b=99.999, a=0.001%":                    "root.b, root.a",
		"eng=60,eng.ml=50,eng.etl=50,root.x=40": "root.eng.ml, root.eng.etl, root.x",
	} {
		properties, err := Starter(spec)
		if err != nil {
			t.Fatalf("%q: %v", spec, err)
		}
		check(properties, leaves, true)
	}
}

func TestStarterRefusesBadLists(t *testing.T) {
	for spec, want := range map[string]string{
		"a=50,b=60":  "add up to 110%",
		"a,b":        "write the list like",
		"a b=100":    "write the list like",
		"=100":       "write the list like",
		"a=50,a=50":  "listed twice",
		"eng.ml=100": "comes before its parent",
	} {
		if _, err := Starter(spec); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", spec, err, want)
		}
	}
}
