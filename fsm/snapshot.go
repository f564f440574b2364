package fsm

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"capstan/proto/logpb"
	"capstan/scheduler/state"
)

// maxItemBytes is far above any real item.
const maxItemBytes = 1 << 30

// write encodes the image as snapshot.proto describes.
func (im *Image) write(w io.Writer, index uint64) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	encoder := protodelim.MarshalOptions{MarshalOptions: proto.MarshalOptions{Deterministic: true}}
	if _, err := encoder.MarshalTo(buffered, &logpb.Header{Format: im.Format, Batches: im.batches, Index: index}); err != nil {
		return err
	}
	for item := range im.items {
		if _, err := encoder.MarshalTo(buffered, item); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func (im *Image) items(yield func(*logpb.Item) bool) {
	for item := range im.State.Items() {
		if !yield(item) {
			return
		}
	}
	for _, receipt := range im.Receipts.sorted() {
		if !yield(&logpb.Item{Kind: &logpb.Item_Receipt{Receipt: receipt}}) {
			return
		}
	}
	yield(&logpb.Item{Kind: &logpb.Item_End{End: true}})
}

// Digest is a hash that equal images share, however they came about.
func (im *Image) Digest() (string, error) {
	hash := sha256.New()
	if err := im.write(hash, 0); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// An itemReader takes memory only as bytes arrive, where protodelim would take all that a damaged length claims.
type itemReader struct {
	*bufio.Reader
	item bytes.Buffer
}

func (r *itemReader) next(message proto.Message) error {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return err
	}
	if size > maxItemBytes {
		return fmt.Errorf("it claims %d bytes, and can have %d", size, maxItemBytes)
	}
	r.item.Reset()
	if _, err := io.CopyN(&r.item, r, int64(size)); err != nil {
		return err
	}
	return proto.Unmarshal(r.item.Bytes(), message)
}

func readImage(r io.Reader, newest uint32) (*Image, uint64, error) {
	source := &itemReader{Reader: bufio.NewReaderSize(r, 64<<10)}
	header := &logpb.Header{}
	if err := source.next(header); err != nil {
		return nil, 0, fmt.Errorf("%w: the snapshot's header: %w", ErrUnreadable, err)
	}
	if err := checkFormat("the snapshot", header.GetFormat(), newest); err != nil {
		return nil, 0, err
	}
	im, importer := &Image{Receipts: newReceipts(), Format: header.GetFormat(), batches: header.GetBatches()}, state.NewImporter()
	for position := 1; ; position++ {
		item := &logpb.Item{}
		err := source.next(item)
		switch {
		case err != nil:
		case item.GetEnd():
			if im.State, err = importer.Finish(); err == nil {
				return im, header.GetIndex(), nil
			}
		case item.GetReceipt() != nil:
			im.Receipts.Add(item.GetReceipt())
		default:
			err = importer.Add(item)
		}
		if err != nil {
			return nil, 0, fmt.Errorf("%w: item %d of the snapshot: %w", ErrUnreadable, position, err)
		}
	}
}

// snapshot is a clone, which Raft encodes while the FSM goes on.
type snapshot struct{ *freeze }

func (s snapshot) Persist(sink raft.SnapshotSink) error { return s.image().write(sink, s.index) }

func (snapshot) Release() {}
