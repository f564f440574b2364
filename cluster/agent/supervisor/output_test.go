package supervisor

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestOutputIsCappedWithAMarker(t *testing.T) {
	for input, want := range map[string]string{
		"1234":    "1234",
		"1234567": "1234\n[capstan: output beyond the limit of 4 bytes was dropped]\n",
	} {
		var file strings.Builder
		pipe := strings.NewReader(input)
		if err := copyCapped(&file, pipe, 4); err != nil || file.String() != want || pipe.Len() > 0 {
			t.Errorf("%q gave %q and %v, with %d bytes unread", input, file.String(), err, pipe.Len())
		}
	}
}

func TestOutputIsDrainedWhenItCannotBeWritten(t *testing.T) {
	full := errors.New("disk full")
	reader, file := io.Pipe()
	reader.CloseWithError(full)
	pipe := strings.NewReader(strings.Repeat("x", 1<<20))
	if err := copyCapped(file, pipe, 1<<30); !errors.Is(err, full) || pipe.Len() > 0 {
		t.Errorf("got %v, with %d bytes unread", err, pipe.Len())
	}
}
