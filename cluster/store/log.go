package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(parts ...[]byte) []byte {
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return binary.BigEndian.AppendUint32(nil, sum)
}

// Log implements raft.LogStore. bbolt has no checksums of its data, so each entry is stored with one, as its Extensions.
type Log struct {
	db *database
	// unsaved counts what has been appended since the last snapshot.
	unsaved tally
}

type tally struct{ entries, bytes atomic.Uint64 }

func (t *tally) add(entries, bytes uint64) {
	t.entries.Add(entries)
	t.bytes.Add(bytes)
}

func (t *tally) take() (entries, bytes uint64) { return t.entries.Swap(0), t.bytes.Swap(0) }

// TakeAppended returns how much has been appended since its last call, or at first since the newest snapshot.
func (l *Log) TakeAppended() (entries, bytes uint64) { return l.unsaved.take() }

func sumOf(entry *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{byte(entry.Type)}, entry.Index), entry.Term)
	return checksum(head, entry.Data)
}

// FirstIndex implements raft.LogStore.
func (l *Log) FirstIndex() (uint64, error) { return l.index(l.db.bolt.FirstIndex) }

// LastIndex implements raft.LogStore.
func (l *Log) LastIndex() (uint64, error) { return l.index(l.db.bolt.LastIndex) }

func (l *Log) index(find func() (uint64, error)) (index uint64, err error) {
	err = l.db.read(func() (err error) {
		index, err = find()
		return err
	})
	return index, err
}

// GetLog implements raft.LogStore.
func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	return l.db.read(func() error {
		*entry = raft.Log{}
		if err := l.db.bolt.GetLog(index, entry); errors.Is(err, raft.ErrLogNotFound) {
			return err
		} else if err != nil {
			return fmt.Errorf("entry %d: %w", index, err)
		}
		if entry.Index != index || !bytes.Equal(entry.Extensions, sumOf(entry)) {
			return fmt.Errorf("entry %d does not match its checksum", index)
		}
		entry.Extensions = nil
		return nil
	})
}

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		own := *entry
		own.Extensions = sumOf(entry)
		sealed[i] = &own
		l.db.appended.Add(float64(len(entry.Data)))
		l.unsaved.add(1, uint64(len(entry.Data)))
	}
	return l.db.write(func() error { return l.db.bolt.StoreLogs(sealed) })
}

// DeleteRange implements raft.LogStore.
func (l *Log) DeleteRange(first, last uint64) error {
	// If this fails, so does the write.
	newest, _ := l.LastIndex()
	// The log's head goes in pieces, between which appends get their turn. Its tail must go at once.
	for last < newest && first+deletedAtOnce <= last {
		if err := l.deleteRange(first, first+deletedAtOnce-1); err != nil {
			return err
		}
		// Behind a snapshot that was installed, the log has a gap of any length.
		oldest, _ := l.FirstIndex()
		first = max(first+deletedAtOnce, oldest)
	}
	return l.deleteRange(first, last)
}

const deletedAtOnce = 128

func (l *Log) deleteRange(first, last uint64) error {
	return l.db.write(func() error { return l.db.bolt.DeleteRange(first, last) })
}

// Each calls visit with each entry after a snapshot's index, and fails if one is missing.
func (l *Log) Each(snapshot uint64, visit func(*raft.Log) error) error {
	last, err := l.LastIndex()
	for index := snapshot + 1; err == nil && index <= last; index++ {
		var entry raft.Log
		if err = l.GetLog(index, &entry); err == nil {
			err = visit(&entry)
		} else if errors.Is(err, raft.ErrLogNotFound) {
			err = damaged(l.db.path, fmt.Errorf("entry %d is neither in it nor in a snapshot", index))
		}
	}
	return err
}

func (l *Log) check(snapshot uint64) error {
	first, err := l.FirstIndex()
	// Behind a snapshot that was installed, the log may have a gap.
	for index := max(first, 1); err == nil && index <= snapshot; index++ {
		err = l.GetLog(index, &raft.Log{})
	}
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		return err
	}
	return l.Each(snapshot, func(entry *raft.Log) error {
		l.unsaved.add(1, uint64(len(entry.Data)))
		return nil
	})
}
