// Package job is the user's end of a job: its environment, its output on the
// terminal, and what a signal or a lost connection means for it. Start with run.go.
package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"capstan/cmd/capstan/output"
	"capstan/rpc/client"
)

// maxLine is where a line that has no end is broken.
const maxLine = 64 << 10

// A Printer passes tasks' output to the same stream that they wrote it to.
type Printer struct {
	Stdout, Stderr io.Writer
	// Prefix writes whole lines, each after its task's number. Otherwise bytes pass unchanged.
	Prefix bool
	// Gaps counts the runs of which some output could not be read.
	Gaps int

	// unfinished holds the start of a line, for the streams that are in the middle of one.
	unfinished map[stream][]byte
}

type stream struct {
	container string
	stderr    bool
}

// Print is the function that client.StreamLogs takes.
func (p *Printer) Print(piece client.Output) error {
	if run := piece.Run; piece.First && run.GetTry() > 1 {
		output.Note(p.Stderr, "task %d, try %d begins on %s", run.GetTask(), run.GetTry(), run.GetNode())
	}
	err := errors.Join(p.write(p.Stdout, piece, piece.Stdout, false), p.write(p.Stderr, piece, piece.Stderr, true))
	if err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	if piece.Problem != "" {
		p.Gaps++
		output.Note(p.Stderr, "task %d, try %d: %s", piece.Run.GetTask(), piece.Run.GetTry(), piece.Problem)
	}
	return nil
}

func (p *Printer) write(w io.Writer, piece client.Output, data []byte, stderr bool) error {
	if p.Prefix {
		key := stream{piece.Run.GetContainerId(), stderr}
		var rest []byte
		data, rest = prefixLines(fmt.Sprintf("[%d] ", piece.Run.GetTask()), append(p.unfinished[key], data...), piece.Last)
		p.hold(key, rest)
	}
	if len(data) == 0 {
		return nil
	}
	_, err := w.Write(data)
	return err
}

func (p *Printer) hold(key stream, rest []byte) {
	if len(rest) == 0 {
		delete(p.unfinished, key)
		return
	}
	if p.unfinished == nil {
		p.unfinished = map[stream][]byte{}
	}
	p.unfinished[key] = bytes.Clone(rest)
}

// prefixLines returns the lines of text that are complete or too long to hold, and the rest.
func prefixLines(prefix string, text []byte, last bool) (lines, rest []byte) {
	for len(text) > 0 {
		line, after, complete := bytes.Cut(text[:min(len(text), maxLine+1)], []byte("\n"))
		switch {
		case complete:
			after = text[len(line)+1:]
		case len(line) > maxLine:
			end := maxLine
			for end > maxLine-utf8.UTFMax && !utf8.RuneStart(text[end]) {
				end--
			}
			line, after = text[:end], text[end:]
		case !last:
			return lines, text
		}
		lines = append(append(append(lines, prefix...), line...), '\n')
		text = after
	}
	return lines, nil
}
