package output

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"capstan/scheduler/config"
)

var (
	grpcWrapping = regexp.MustCompile(`rpc error: code = \w+ desc = `)
	lineBreak    = regexp.MustCompile(`:?\n\s*`)
)

// Error writes an error on one line, without gRPC's wrapping. Each problem of a configuration gets a line of its own.
func Error(w io.Writer, err error) {
	text := strings.TrimSpace(grpcWrapping.ReplaceAllString(err.Error(), ""))
	if heading, problems, several := strings.Cut(text, ":\n"); several && errors.Is(err, config.ErrInvalid) {
		for problem := range strings.Lines(problems) {
			Note(w, "%s: %s", heading, strings.TrimSpace(problem))
		}
		return
	}
	Note(w, "%s", lineBreak.ReplaceAllStringFunc(text, func(gap string) string {
		if strings.HasPrefix(gap, ":") {
			return ": "
		}
		return "; "
	}))
}
