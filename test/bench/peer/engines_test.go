//go:build hadoop

package peer_test

import (
	"testing"

	"capstan/test/bench/peer"
	"capstan/test/bench/plan"
)

func TestEnginesPassThePlansCheck(t *testing.T) {
	p := plan.Even("tiny", 20, 4, 4, []float64{70, 30})
	p.WindowMB[""], p.WarmUpSeconds, p.Seconds = 1000<<10, 0.2, 1
	for name, run := range map[string]func() (plan.Result, error){
		"hadoop":   func() (plan.Result, error) { return peer.RunHadoop(t.Context(), p, peer.Heartbeat) },
		"yunikorn": func() (plan.Result, error) { return peer.RunYuniKorn(t.Context(), p) },
	} {
		t.Run(name, func(t *testing.T) {
			result, err := run()
			check(t, err)
			check(t, p.Check(result))
		})
	}
}
