package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func openDir(dir string) (*Store, error) {
	return Open(dir, "s1", hclog.NewNullLogger(), func(error) {})
}

func snapshotAt(s *Store, index uint64) raft.SnapshotSink {
	_, transport := raft.NewInmemTransport("")
	sink := must(s.Snapshots.Create(1, index, 2, raft.Configuration{Servers: []raft.Server{{ID: s.ID, Address: "a:1"}}}, 1, transport))
	must(fmt.Fprint(sink, "the state at ", index))
	return sink
}

// filled has entries 11 to 60, and snapshots at 20 and 40.
func filled(t *testing.T) string {
	dir := t.TempDir()
	s := must(openDir(dir))
	var entries []*raft.Log
	for index := range uint64(60) {
		entries = append(entries, &raft.Log{Index: index + 1, Term: 2, Data: bytes.Repeat([]byte{byte(index)}, 300)})
	}
	check(t, s.Log.StoreLogs(entries), snapshotAt(s, 20).Close(), snapshotAt(s, 40).Close(), s.Log.DeleteRange(1, 10), s.Votes.SetUint64([]byte("CurrentTerm"), 2))
	// bbolt takes a damaged last commit for an interrupted one, and goes back to the one before.
	check(t, s.Votes.SetUint64([]byte("CurrentTerm"), 2), s.Close())
	return dir
}

// contents is all that Raft would read at a start.
func contents(dir string) (text string, err error) {
	s, err := openDir(dir)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	newest := must(s.Snapshots.Newest())
	meta, state, err := s.Snapshots.Open(newest.ID)
	if err != nil {
		return "", err
	}
	text = fmt.Sprintln(s.ID, must(s.Votes.GetUint64([]byte("CurrentTerm"))), meta.Index, meta.Term, meta.Configuration, meta.Size, string(must(io.ReadAll(state))), state.Close())
	err = s.Log.Each(meta.Index, func(entry *raft.Log) error {
		text += fmt.Sprintln(entry.Index, entry.Term, entry.Type, string(entry.Data))
		return nil
	})
	return text, err
}

func filesOf(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func TestDamageIsNamedOrHarmless(t *testing.T) {
	original, random := filled(t), rand.New(rand.NewPCG(1, 0))
	want := must(contents(original))
	harms := map[string]func(data []byte) []byte{
		"a flipped bit": func(data []byte) []byte {
			at := random.IntN(len(data))
			for data[at] == 0 {
				at = random.IntN(len(data))
			}
			data[at] ^= 1 << random.IntN(8)
			return data
		},
		"a block of zeros": func(data []byte) []byte {
			at := random.IntN(len(data)) &^ 4095
			clear(data[at:min(at+4096, len(data))])
			return data
		},
		"a cut": func(data []byte) []byte { return data[:random.IntN(len(data))] },
	}
	for _, name := range filesOf(original) {
		for _, harm := range []string{"a flipped bit", "a block of zeros", "a cut"} {
			named, rounds := 0, map[bool]int{true: 40, false: 8}[name == databaseFile]
			for round := range rounds {
				dir := t.TempDir()
				check(t, os.CopyFS(dir, os.DirFS(original)))
				path := filepath.Join(dir, name)
				check(t, os.WriteFile(path, harms[harm](must(os.ReadFile(path))), 0o600))
				switch got, err := contents(dir); {
				case err == nil && got != want:
					t.Fatalf("%s in %s, round %d, changed what is read", harm, name, round)
				case err == nil:
				case !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), strings.TrimSuffix(strings.TrimSuffix(path, "/meta.json"), "/state.bin")):
					t.Fatalf("%s in %s, round %d, gave %v", harm, name, round, err)
				default:
					named++
				}
			}
			if named == 0 {
				t.Errorf("%s in %s never hit anything", harm, name)
			}
		}
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	for pattern, want := range map[string]string{
		"raft.db":                   "no raft.db",
		"snapshots/*":               "entry 1 is neither",
		"snapshots/2-40-*/meta*":    "meta.json",
		"snapshots/2-40-*/state.b*": "state.bin",
	} {
		dir := filled(t)
		for _, path := range must(filepath.Glob(filepath.Join(dir, pattern))) {
			check(t, os.RemoveAll(path))
		}
		if _, err := contents(dir); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s: got %v", pattern, err)
		}
	}
}

func TestWhatACrashLeavesIsTidiedAway(t *testing.T) {
	dir := filled(t)
	want := must(contents(dir))
	s := must(openDir(dir))
	snapshotAt(s, 50)
	halfRemoved := filepath.Join(dir, snapshotsDir, "2-5-1")
	check(t, s.Close(), os.Mkdir(halfRemoved, 0o700), os.WriteFile(filepath.Join(halfRemoved, "state.bin"), nil, 0o600))
	if got, folders := must(contents(dir)), must(os.ReadDir(filepath.Join(dir, snapshotsDir))); got != want || len(folders) != keptSnapshots {
		t.Errorf("the snapshots are %v", folders)
	}
}

func TestAFailedWriteHalts(t *testing.T) {
	var halted error
	s := must(Open(t.TempDir(), "s1", hclog.NewNullLogger(), func(err error) { halted = err }))
	check(t, s.Close())
	for name, write := range map[string]func() error{
		"an entry":     func() error { return s.Log.StoreLog(&raft.Log{Index: 1}) },
		"a compaction": func() error { return s.Log.DeleteRange(1, 2) },
		"a vote":       func() error { return s.Votes.SetUint64([]byte("CurrentTerm"), 9) },
	} {
		if halted = nil; write() == nil || halted == nil || !strings.Contains(halted.Error(), "cannot write to "+s.db.path) {
			t.Errorf("%s halted with %v", name, halted)
		}
	}
}

func TestANewerLayoutIsRefused(t *testing.T) {
	dir := filled(t)
	s, newer := must(openDir(dir)), []byte(`{"layout":2}`)
	check(t, s.db.bolt.Set(votesKey, append(checksum(newer), newer...)), s.Close())
	if _, err := contents(dir); err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "run a newer capstan") {
		t.Errorf("got %v", err)
	}
}

func TestNoServerStartsOnAnInterruptedReplacement(t *testing.T) {
	dir, interruption := filled(t), errors.New("power cut")
	if Vacant(dir) == nil || !errors.Is(Replace(dir, "s1", func(*Store) error { return interruption }), interruption) {
		t.Fatal("the directory was vacant, or the replacement finished")
	}
	if _, err := openDir(dir); err == nil || !strings.Contains(err.Error(), "snapshot restore") {
		t.Fatalf("opening gave %v", err)
	}
	check(t, Vacant(dir), Replace(dir, "s1", func(s *Store) error { return snapshotAt(s, 7).Close() }))
	must(contents(dir))
}

func TestDeletingLeavesExactlyTheRest(t *testing.T) {
	const entries = 3 * deletedAtOnce
	for _, c := range [][4]uint64{{1, deletedAtOnce, deletedAtOnce + 1, entries}, {1, 2*deletedAtOnce + 1, 2*deletedAtOnce + 2, entries}, {2, entries, 1, 1}} {
		s := must(openDir(t.TempDir()))
		var all []*raft.Log
		for index := range uint64(entries) {
			all = append(all, &raft.Log{Index: index + 1, Term: 1})
		}
		check(t, s.Log.StoreLogs(all), s.Log.DeleteRange(c[0], c[1]), s.Log.Each(c[2]-1, func(*raft.Log) error { return nil }))
		if first, last := must(s.Log.FirstIndex()), must(s.Log.LastIndex()); first != c[2] || last != c[3] {
			t.Errorf("deleting %d to %d left %d to %d", c[0], c[1], first, last)
		}
		check(t, s.Close())
	}
}

// A follower that was sent a snapshot keeps its old entries, and then has a gap.
func TestCompactingAcrossAGapTakesFewWrites(t *testing.T) {
	const gap = 1000 * deletedAtOnce
	for last, wantFirst := range map[uint64]uint64{gap / 2: gap + 1, gap + 1: gap + 2} {
		s := must(openDir(t.TempDir()))
		check(t, s.Log.StoreLogs([]*raft.Log{{Index: 1}, {Index: gap + 1}, {Index: gap + 2}}))
		before := s.db.edges.Load()
		check(t, s.Log.DeleteRange(1, last))
		if writes, first := (s.db.edges.Load()-before)/2, must(s.Log.FirstIndex()); writes > 2 || first != wantFirst {
			t.Errorf("deleting up to %d took %d writes, and left entry %d first", last, writes, first)
		}
		check(t, s.Close())
	}
}
