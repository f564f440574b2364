package audit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

const (
	// folder is within a data directory.
	folder       = "audit"
	syncInterval = time.Second
)

// Each class of caller has a journal, so that a flood cannot push out the record of those who are trusted more.
const admins, users, strangers = "admins", "users", "unproved"

// Options describe a replica's part of the trail.
type Options struct {
	DataDir, Replica string
	// Bytes bounds each of the three journals.
	Bytes    int64
	Registry prometheus.Registerer
	Logger   hclog.Logger
}

// Trail is safe for concurrent use. A nil one records nothing.
type Trail struct {
	Options
	journals map[string]*journal
	failures prometheus.Counter
}

// Open goes on with the trail in a data directory.
func Open(options Options) (*Trail, error) {
	dir := filepath.Join(options.DataDir, folder)
	t := &Trail{Options: options, journals: map[string]*journal{}, failures: promauto.With(options.Registry).NewCounter(prometheus.CounterOpts{
		Name: "capstan_audit_write_failures_total", Help: "Writes and syncs of the audit trail that failed.",
	})}
	err := os.MkdirAll(dir, 0o700)
	for _, name := range []string{admins, users, strangers} {
		t.journals[name] = &journal{dir: dir, name: name, replica: options.Replica, limit: options.Bytes}
		err = errors.Join(err, t.journals[name].open())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot keep the audit trail: %w", err), t.Close())
	}
	return t, nil
}

// An Entry is a call whose outcome is still to be written. A nil one records nothing.
type Entry struct {
	Event
	trail   *Trail
	journal *journal
}

// Begin records a call that is about to be carried out.
func (t *Trail) Begin(e Event) *Entry {
	entry := t.Arrive(e)
	if entry == nil {
		return nil
	}
	if e.Role == string(pki.Admin) {
		entry.journal = t.journals[admins]
	}
	entry.End(Begun, "")
	return entry
}

// Arrive is Begin for a call that is turned away at the door, and so needs only one line.
func (t *Trail) Arrive(e Event) *Entry {
	if t == nil {
		return nil
	}
	e.Time, e.Replica, e.Try = time.Now().UTC(), t.Replica, rand.Text()[:16]
	if e.Role == Unproved {
		return &Entry{e, t, t.journals[strangers]}
	}
	return &Entry{e, t, t.journals[users]}
}

// End records the outcome. The call goes on if that fails, since a full disk must not keep an admin from acting.
func (e *Entry) End(outcome Outcome, result string) {
	if e != nil {
		e.Outcome, e.Result = outcome, result
		e.trail.check(e.journal.append(e.clipped()))
	}
}

func (t *Trail) check(err error) {
	if err != nil {
		t.failures.Inc()
		t.Logger.Error("cannot write the audit trail", "error", err)
	}
}

// KeepSynced bounds what a power cut can take, until ctx ends.
func (t *Trail) KeepSynced(ctx context.Context) {
	for wire.Pause(ctx, syncInterval) {
		for _, j := range t.journals {
			t.check(j.sync())
		}
	}
}

// Close syncs the files.
func (t *Trail) Close() (err error) {
	for _, j := range t.journals {
		err = errors.Join(err, j.close())
	}
	return err
}

// Copy writes the lines of a data directory's trail, but for the files that were finished before a time.
func Copy(w io.Writer, dataDir string, since time.Time) error {
	dir := filepath.Join(dataDir, folder)
	files, err := segments(dir, "")
	if err != nil {
		return fmt.Errorf("cannot read the audit trail: %w", err)
	}
	for _, file := range files {
		if file.ModTime().Before(since) {
			continue
		}
		if err := copyFile(w, filepath.Join(dir, file.Name())); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	if err == nil {
		// Its last line may be unfinished.
		_, err = io.WriteString(w, "\n")
	}
	return errors.Join(err, file.Close())
}
