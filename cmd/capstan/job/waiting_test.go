package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	"capstan/proto/apipb"
)

// A timeline has a word for each second: the reason that the cluster gives, with a ! if it is
// never, and with a + if a task has just started. "idle" has no task pending, and "down" gives no answer.
type timeline struct {
	apipb.AppsClient
	began time.Time
	words []string
	asked int
	told  []string
}

func (l *timeline) second() int { return int(time.Since(l.began) / time.Second) }

func (l *timeline) ExplainApp(context.Context, *apipb.ExplainAppRequest, ...grpc.CallOption) (*apipb.Explanation, error) {
	l.asked++
	word := l.words[l.second()]
	if word == "down" {
		return nil, errors.New("no answer")
	}
	return &apipb.Explanation{Reason: strings.Trim(word, "+!"), Message: "because", Never: strings.Contains(word, "!")}, nil
}

func (l *timeline) Write(line []byte) (int, error) {
	reason, _ := strings.CutPrefix(strings.TrimSpace(string(line)), "capstan: app is waiting; because ")
	l.told = append(l.told, fmt.Sprint(l.second(), reason))
	return len(line), nil
}

func TestWhenTheUserIsToldWhyAJobWaits(t *testing.T) {
	for name, c := range map[string]struct {
		timeline string
		told     []string
		asked    int
	}{
		"after 3 s, and once":          {"a a a a a a a a a a", []string{"3[a]"}, 4},
		"again if the reason changes":  {"a a a a b b b b b b!", []string{"3[a]", "6[b]", "9[b]"}, 4},
		"at once if it is hopeless":    {"a! a! a! a! a!", []string{"0[a]"}, 2},
		"not while tasks are starting": {"a a+ a a+ a a+ a a a a", []string{"8[a]"}, 2},
		"not while none is pending":    {"none idle idle idle idle a a a a", []string{"8[a]"}, 2},
		"not of its turn or an outage": {"a a a none a a down a", nil, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := &timeline{began: time.Now(), words: strings.Fields(c.timeline)}
			e := newExplainer(l, l, "app")
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(len(l.words))*time.Second-time.Millisecond)
			defer cancel()
			go e.watch(ctx)
			var runs uint32
			for _, word := range l.words {
				app := &apipb.App{}
				if runs += uint32(strings.Count(word, "+")); word != "idle" {
					app.Pending = 1
				}
				e.observe(app, runs)
				time.Sleep(time.Second + time.Millisecond)
			}
			synctest.Wait()
			if !slices.Equal(l.told, c.told) || l.asked != c.asked {
				t.Errorf("%s: told %q after %d questions, want %q after %d", name, l.told, l.asked, c.told, c.asked)
			}
		})
	}
}
