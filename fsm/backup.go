package fsm

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"

	"capstan/proto/logpb"
)

// backupMagic begins a backup. Then come a logpb.Backup behind its length, a snapshot, and the SHA-256 of all that.
const backupMagic = "capstan backup\n"

// Backup is an image, and what is known of where it came from.
type Backup struct {
	Image  *Image
	Index  uint64
	Origin *logpb.Backup
}

// Backup returns a copy of the committed image.
func (f *FSM) Backup(origin *logpb.Backup) *Backup {
	z := f.startCopy()
	return &Backup{Image: z.image(), Index: z.index, Origin: origin}
}

// WriteSnapshot encodes the image as Raft stores it.
func (b *Backup) WriteSnapshot(w io.Writer) error { return b.Image.write(w, b.Index) }

// Write encodes the backup.
func (b *Backup) Write(w io.Writer) error {
	hash := sha256.New()
	body := io.MultiWriter(w, hash)
	if _, err := io.WriteString(body, backupMagic); err != nil {
		return err
	}
	if _, err := protodelim.MarshalTo(body, b.Origin); err != nil {
		return err
	}
	if err := b.WriteSnapshot(body); err != nil {
		return err
	}
	_, err := w.Write(hash.Sum(nil))
	return err
}

// ReadBackup verifies the checksum, which it also returns, before it decodes anything.
func ReadBackup(file io.ReaderAt, size int64) (_ *Backup, checksum []byte, err error) {
	magic := make([]byte, len(backupMagic))
	if _, err := file.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	} else if string(magic) != backupMagic {
		return nil, nil, errors.New("it is not a backup from `capstan snapshot save`, or is still compressed")
	}
	hash, bodySize, checksum := sha256.New(), max(size-sha256.Size, 0), make([]byte, sha256.Size)
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, bodySize)); err != nil {
		return nil, nil, err
	}
	if _, err := file.ReadAt(checksum, bodySize); err != nil || !bytes.Equal(checksum, hash.Sum(nil)) {
		return nil, nil, fmt.Errorf("%w: it does not match its checksum, so it is damaged or cut short; use another copy", ErrUnreadable)
	}
	b := &Backup{Origin: &logpb.Backup{}}
	body := bufio.NewReaderSize(io.NewSectionReader(file, int64(len(magic)), bodySize-int64(len(magic))), 64<<10)
	if err := protodelim.UnmarshalFrom(body, b.Origin); err != nil {
		return nil, nil, fmt.Errorf("%w: its header: %w", ErrUnreadable, err)
	}
	b.Image, b.Index, err = readImage(body, Format)
	return b, checksum, err
}
