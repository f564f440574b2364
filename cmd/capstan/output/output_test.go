package output

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/scheduler/config"
)

func TestATableLinesUpWhateverItsCellsHold(t *testing.T) {
	var printed strings.Builder
	err := new(Format).Print(&printed, nil, func(table *Table) {
		table.Row("NAME", "OK", "NOTE")
		table.Row("a\tb\n", true, "")
		table.Row("é\u009b\xff", false, 0)
	})
	want := "NAME      OK   NOTE\n" + `a\tb\n    yes  -` + "\n" + `é\u009b�  no   0` + "\n"
	if err != nil || printed.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &printed, want)
	}
}

func TestEachErrorIsOnePlainLine(t *testing.T) {
	for want, err := range map[string]error{
		"capstan: submit: no such queue\n": fmt.Errorf("submit: %w", status.Error(codes.InvalidArgument, "no such queue")),
		"capstan: first; second\\x1b\n":    errors.Join(errors.New("first"), errors.New("second\x1b")),
		"capstan: refused: a; b\n":         errors.New("refused:\n  a\n  b"),
		"capstan: invalid configuration: f:1: a\ncapstan: invalid configuration: f:2: b\n": fmt.Errorf("%w:\n  f:1: a\n  f:2: b", config.ErrInvalid),
	} {
		var printed strings.Builder
		if Error(&printed, err); printed.String() != want {
			t.Errorf("got %q, want %q", &printed, want)
		}
	}
}
