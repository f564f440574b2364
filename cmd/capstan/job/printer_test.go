package job

import (
	"strings"
	"testing"
	"unicode/utf8"

	"capstan/proto/apipb"
	"capstan/rpc/client"
)

func printAll(t *testing.T, pieces ...client.Output) (p *Printer, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	p = &Printer{Stdout: &out, Stderr: &errs, Prefix: true}
	for _, piece := range pieces {
		if err := p.Print(piece); err != nil {
			t.Fatal(err)
		}
	}
	return p, out.String(), errs.String()
}

func TestLinesOfDifferentTasksNeverMix(t *testing.T) {
	a, b := &apipb.Run{Task: 0, ContainerId: "a"}, &apipb.Run{Task: 1, Try: 2, ContainerId: "b"}
	p, stdout, stderr := printAll(t,
		client.Output{Run: a, Stdout: []byte("one\n\ntw"), Stderr: []byte("oo")},
		client.Output{Run: b, Stdout: []byte("three\nfo")},
		client.Output{Run: a, Stdout: []byte("o\n"), Stderr: []byte("ps"), Last: true},
		client.Output{Run: b, Last: true, Problem: "its node is gone"},
	)
	if want := "[0] one\n[0] \n[1] three\n[0] two\n[1] fo\n"; stdout != want {
		t.Errorf("stdout is %q, want %q", stdout, want)
	}
	if want := "[0] oops\ncapstan: task 1, try 2: its node is gone\n"; stderr != want {
		t.Errorf("stderr is %q, want %q", stderr, want)
	}
	if p.Gaps != 1 || len(p.unfinished) != 0 {
		t.Errorf("%d gaps and %d unfinished lines, want 1 and 0", p.Gaps, len(p.unfinished))
	}
}

func TestAnEndlessLineIsBrokenBetweenCharacters(t *testing.T) {
	run, text := &apipb.Run{ContainerId: "a"}, strings.Repeat("€", maxLine)
	p, stdout, _ := printAll(t, client.Output{Run: run, Stdout: []byte(text[:100])}, client.Output{Run: run, Stdout: []byte(text[100:])})
	held := string(p.unfinished[stream{container: "a"}])
	if len(held) > maxLine || !utf8.ValidString(stdout) {
		t.Errorf("%d bytes are held, and the lines are valid UTF-8: %v", len(held), utf8.ValidString(stdout))
	}
	if strings.NewReplacer("[0] ", "", "\n", "").Replace(stdout)+held != text {
		t.Error("bytes were lost or repeated")
	}
}

func TestOnlyALaterTryIsAnnounced(t *testing.T) {
	first, second := &apipb.Run{Task: 4, Try: 1, ContainerId: "a"}, &apipb.Run{Task: 4, Try: 2, ContainerId: "b", Node: "n2"}
	_, _, stderr := printAll(t,
		client.Output{Run: first, First: true},
		client.Output{Run: first, Stderr: []byte("one"), Last: true},
		client.Output{Run: second, First: true},
		client.Output{Run: second, Stderr: []byte("two"), Last: true},
	)
	if want := "[4] one\ncapstan: task 4, try 2 begins on n2\n[4] two\n"; stderr != want {
		t.Errorf("stderr is %q, want %q", stderr, want)
	}
}
