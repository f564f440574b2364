package audit

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
)

func open(t *testing.T, dir string, bytes int64) *Trail {
	trail, err := Open(Options{DataDir: dir, Replica: "s1", Bytes: bytes, Logger: hclog.NewNullLogger()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = trail.Close() })
	return trail
}

func readAll(t *testing.T, dir string) *Merger {
	merged := &Merger{}
	if err := Copy(merged.Source(), dir, time.Time{}); err != nil {
		t.Fatal(err)
	}
	return merged
}

func kill(role, app string) Event {
	return Event{User: "ana", Role: role, Action: Action{Name: "app.kill", Target: app}}
}

func TestAFloodStaysWithinItsJournalAndPushesOutNobodyElse(t *testing.T) {
	const limit = 64 << 10
	dir := t.TempDir()
	trail := open(t, dir, limit)
	trail.Begin(kill("admin", "first")).End(OK, "")
	trail.Begin(kill("user", "second")).End(OK, "")
	for i := range 2000 {
		trail.Begin(kill(Unproved, fmt.Sprint(i))).End(Denied, strings.Repeat("x", i))
	}
	files, _ := segments(filepath.Join(dir, folder), strangers)
	size := int64(0)
	for _, file := range files {
		size += file.Size()
	}
	// A file ends with the line that fills it.
	if size > limit+keptSegments*2*maxText || size < limit/2 {
		t.Errorf("the journal has %d bytes, with a limit of %d", size, limit)
	}
	records := readAll(t, dir).Records()
	for what, holds := range map[string]func(*Record) bool{
		"the admin's call": func(r *Record) bool { return r.Target == "first" },
		"the user's call":  func(r *Record) bool { return r.Target == "second" },
		"the newest call":  func(r *Record) bool { return r.Target == "1999" && len(r.Result) == maxText },
		"word of the loss": func(r *Record) bool { return r.Name == Dropped && r.Target == strangers },
	} {
		if !slices.ContainsFunc(records, holds) {
			t.Errorf("the trail lacks %s", what)
		}
	}
}

func TestACrashLeavesTheCallUnknownAndSpoilsNoLaterLine(t *testing.T) {
	const hostile = "a\"}\n{\"try\":\"forged\"}\r\x1b[2J"
	dir := t.TempDir()
	trail := open(t, dir, 1<<20)
	trail.Begin(kill("user", hostile))
	if _, err := trail.journals[users].file.WriteString(`{"time":"20`); err != nil {
		t.Fatal(err)
	}
	open(t, dir, 1<<20).Begin(kill("user", "later")).End(OK, "")
	merged := readAll(t, dir)
	if r := merged.Records(); len(r) != 2 || r[0].Target != hostile || r[0].Outcome != Unknown || r[1].Outcome != OK || merged.Unreadable != 1 {
		t.Errorf("%d records, %d unreadable lines: %+v", len(r), merged.Unreadable, r)
	}
	if file, err := os.Stat(trail.journals[users].file.Name()); err != nil || file.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", file, err)
	}
}

func TestRetriesAreOneActionAndNothingElseIs(t *testing.T) {
	// A try is its second, request id, target, detail and outcome, with a dash for none.
	for name, c := range map[string]struct{ tries, want string }{
		"a lost reply":                   {"0 x a - ok, 1 x a - ok", "ok×2"},
		"a killed replica":               {"0 x - - begun, 90 x a - ok", "ok×2"},
		"a refusal from its receipt":     {"0 x a - unavailable, 1 x a - refused", "refused×2"},
		"two calls":                      {"0 x a - ok, 1 y a - ok", "ok×1 ok×1"},
		"an id used for another target":  {"0 x a - ok, 1 x b - ok", "ok×1 ok×1"},
		"no id":                          {"0 - a - canceled, 1 - a - ok, 2 - a - ok", "ok×3"},
		"no id, and much later":          {"0 - a - ok, 61 - a - ok", "ok×1 ok×1"},
		"there and back and there again": {"0 - a q1 ok, 1 - a q2 ok, 2 - a q1 ok", "ok×1 ok×1 ok×1"},
		"refused, and then allowed":      {"0 - a - denied, 1 - a - ok", "denied×1 ok×1"},
		"perhaps done, and then refused": {"0 - a - begun, 1 - a - refused", "unknown×1 refused×1"},
		"refused, and then perhaps done": {"0 - a - refused, 1 - a - begun", "refused×1 unknown×1"},
		"perhaps done, then throttled":   {"0 x a - canceled, 1 x a - throttled", "canceled×2"},
	} {
		merged := &Merger{}
		for i, try := range strings.Split(c.tries, ", ") {
			var second int64
			var id, target, detail, outcome string
			if _, err := fmt.Sscan(try, &second, &id, &target, &detail, &outcome); err != nil {
				t.Fatal(err)
			}
			line, _ := json.Marshal(Event{
				Time: time.Unix(second, 0), Try: fmt.Sprint(i), Source: fmt.Sprint("127.0.0.1:", i), RequestID: strings.Trim(id, "-"), Outcome: Outcome(outcome),
				Action: Action{Target: strings.Trim(target, "-"), Detail: Detail{"queue": detail}},
			})
			source := merged.Source()
			for piece := range slices.Chunk(append(line, '\n'), 7) {
				_, _ = source.Write(piece)
			}
		}
		var got []string
		for _, r := range merged.Records() {
			got = append(got, fmt.Sprint(r.Outcome, "×", r.Tries))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestWhatCountsAsASecret(t *testing.T) {
	for property, want := range map[string]bool{
		"yarn.resourcemanager.zk-auth=digest:ana:hunter2": true, "ssl.server.keystore.password=123456": true, "fs.s3a.access.key=AKIA": true,
		"yarn.store.url=jdbc:mysql://ana:hunter2@db/yarn": true, "yarn.store.url=jdbc:mysql://db/yarn?password=hunter2": true, "yarn.nodemanager.admin-env=A=b": true,
		"yarn.scheduler.capacity.root.keys.capacity=12.5": false, "yarn.scheduler.capacity.root.queues=keys,tokens": false, "yarn.log.server.url=http://logs:19888/x": false,
	} {
		if name, value, _ := strings.Cut(property, "="); Secret(name, value) != want {
			t.Errorf("%s: want %t", property, want)
		}
	}
}
