package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"
)

// repeatWindow is how soon a call without a request id must follow its like to count as a retry.
const repeatWindow = time.Minute

// Unknown is the outcome of an action whose replica stopped, or has yet to answer.
const Unknown Outcome = "unknown"

// A Record is one action, however often and at however many replicas it was tried.
type Record struct {
	Event
	Tries int `json:"tries"`
	last  time.Time
}

// A Merger makes one trail of the lines of several replicas. It is not safe for concurrent use.
type Merger struct {
	// Since leaves out the calls that arrived before it.
	Since time.Time
	// Unreadable counts the lines that were passed over.
	Unreadable int
	tries      map[string]Event
}

// Source returns a writer for one replica's lines, in pieces of any size. Lines that have been seen before change nothing.
func (m *Merger) Source() io.Writer { return &source{merger: m} }

type source struct {
	merger     *Merger
	unfinished []byte
}

func (s *source) Write(piece []byte) (int, error) {
	for part := range bytes.Lines(piece) {
		if s.unfinished = append(s.unfinished, part...); bytes.HasSuffix(part, []byte{'\n'}) {
			s.merger.read(s.unfinished)
			s.unfinished = s.unfinished[:0]
		}
	}
	return len(piece), nil
}

func (m *Merger) read(line []byte) {
	if m.tries == nil {
		m.tries = map[string]Event{}
	}
	var e Event
	switch line = bytes.TrimSpace(line); {
	case len(line) == 0:
	case json.Unmarshal(line, &e) != nil || e.Try == "":
		m.Unreadable++
	case !e.Time.Before(m.Since) && (e.Outcome != Begun || m.tries[e.Try].Try == ""):
		m.tries[e.Try] = e
	}
}

// Records returns the actions in the order of their first tries.
func (m *Merger) Records() (records []*Record) {
	byID, byTarget := map[string]*Record{}, map[string]*Record{}
	for _, e := range slices.SortedFunc(maps.Values(m.tries), func(a, b Event) int { return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.Try, b.Try)) }) {
		if e.Outcome == Begun {
			e.Outcome = Unknown
		}
		id := fmt.Sprintf("%q%q", e.User, e.RequestID)
		// Without an id, a retry is the same call again with nothing else done to its target meanwhile.
		earlier := byTarget[e.Target]
		if e.RequestID != "" {
			earlier = byID[id]
		}
		if earlier == nil || !earlier.absorb(e) {
			earlier = &Record{Event: e, Tries: 1, last: e.Time}
			records = append(records, earlier)
		}
		byID[id], byTarget[e.Target] = earlier, earlier
	}
	return records
}

// absorb takes in an event if it is another try of the same action.
func (r *Record) absorb(e Event) bool {
	switch {
	case e.User != r.User || e.Role != r.Role || e.Protocol != r.Protocol || e.RequestID != r.RequestID || e.Name != r.Name || !maps.Equal(e.Detail, r.Detail),
		e.Target != r.Target && e.Target != "" && r.Target != "",
		e.RequestID == "" && (hostOf(e.Source) != hostOf(r.Source) || e.Time.Sub(r.last) > repeatWindow),
		!agree(&r.Event, &e) || !agree(&e, &r.Event):
		return false
	}
	// A try that was throttled says nothing of one that may have taken effect.
	if !r.Outcome.final() && e.Outcome != Throttled {
		first := r.Time
		r.Event, r.Time = e, first
	}
	r.Tries, r.last = r.Tries+1, e.Time
	return true
}

// agree reports whether one try's outcome can stand for another's.
func agree(one, other *Event) bool {
	switch {
	case !one.Outcome.final() || other.Outcome == Throttled:
		return true
	case other.Outcome.final():
		return one.Outcome == other.Outcome && one.Result == other.Result
	default:
		// Without a receipt, a retry may be refused just because the first try took effect.
		return one.Outcome == OK || one.Outcome == Refused && one.RequestID != ""
	}
}

func hostOf(source string) string {
	host, _, _ := net.SplitHostPort(source)
	return cmp.Or(host, source)
}
