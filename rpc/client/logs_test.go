package client

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTriesOfATaskComeInOrder(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			random, follow := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
			s := &stage{t: t, share: 7, latency: time.Duration(random.IntN(300)) * time.Millisecond}
			var want, got [3]string
			for try := uint32(1); try <= 6; try++ {
				for task := range uint32(len(want)) {
					p := play{task: task, try: try, node: fmt.Sprint("n", random.IntN(3)), text: strings.Repeat(fmt.Sprint(try), random.IntN(40))}
					if follow {
						p.start, p.end = time.Duration(try)*time.Second, time.Duration(try+1)*time.Second
					}
					s.plays, want[task] = append(s.plays, p), want[task]+"<"+p.text+">"
				}
			}
			s.stream(LogOptions{Follow: follow}, func(piece Output) {
				text := string(piece.Stdout)
				if piece.First {
					text = "<" + text
				}
				if piece.Last {
					text += ">"
				}
				got[piece.Run.Task] += text
			})
			if got != want {
				t.Errorf("seed %d: got %q, want %q", seed, got, want)
			}
		})
	}
}

// spread makes tasks that start one gap apart, on the nodes in turn, and all end at one time.
func spread(tasks, nodes int, gap, end, tick time.Duration) (plays []play) {
	for i := range tasks {
		plays = append(plays, play{task: uint32(i), try: 1, node: fmt.Sprint("n", i%nodes), start: time.Duration(i) * gap, end: end, text: "x", tick: tick})
	}
	return plays
}

func TestReadsAreFewAndOutputIsPrompt(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	for name, c := range map[string]struct {
		stage *stage
		// calls is the most reads in all, and lag the longest from a run's start to its first byte.
		calls int
		lag   time.Duration
	}{
		"a silent task is polled every 5 s":          {&stage{plays: spread(1, 1, 0, 60*s, 0)}, 14, 0},
		"tasks that start apart share a node's call": {&stage{plays: spread(130, 10, 50*ms, 60*s, 0)}, 10 * (2*13 + 12), 200 * ms},
		"a flood of starts interrupts few polls":     {&stage{plays: spread(900, 1, ms, 10*s, 0)}, 100, 200 * ms},
		"new runs cannot starve a slow call":         {&stage{plays: spread(200, 1, 100*ms, 30*s, 0), latency: s}, 100, 6 * s},
		"more runs on a node than a call takes":      {&stage{plays: spread(2500, 1, 0, 20*s, 0)}, 20, 2 * s},
		"14,000 silent nodes":                        {&stage{plays: spread(14_000, 14_000, 0, 60*s, 0)}, 14_000 + 61*500, 30 * s},
		"2,000 nodes that never stop writing":        {&stage{plays: spread(2000, 2000, 0, 20*s, 20*ms)}, 2000 + 22*500, 4 * s},
		"an agent that is away is asked ever less":   {&stage{plays: spread(1, 1, 0, 61*s, 0), away: 60 * s}, 80, 61 * s},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.stage.t = t
				var lag time.Duration
				heard := 0
				c.stage.stream(LogOptions{Follow: true}, func(piece Output) {
					if strings.HasPrefix(string(piece.Stdout), "x") {
						heard, lag = heard+1, max(lag, c.stage.now()-c.stage.plays[piece.Run.Task].start)
					}
				})
				if heard != len(c.stage.plays) || lag > c.lag || c.stage.calls > c.calls || c.stage.peak > maxReads {
					t.Errorf("heard %d of %d runs, within %v (want %v), by %d calls (want %d), %d at once",
						heard, len(c.stage.plays), lag, c.lag, c.stage.calls, c.calls, c.stage.peak)
				}
			})
		})
	}
}

func TestALaterTryIsReadThoughTheEarlierOnesAgentIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t, away: agentPatience + 2*mostAwayPause, plays: []play{{try: 1, node: "a", text: "one"}, {try: 2, node: "b", text: "two"}}}
		var got string
		s.stream(LogOptions{}, func(piece Output) { got += string(piece.Stdout) + piece.Problem })
		if want := "its output is on node a, whose agent is not connected" + "two"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
