package token

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"

	"capstan/proto/hadooppb"
)

// In Hadoop's Writable encoding, a count up to 127 is one byte. A greater one is the byte longCount-n and
// then n bytes, big end first. Any other first byte starts a negative number. A field is a count and that many bytes.
const longCount = 0x90

func appendCount(data []byte, count int) []byte {
	if count <= math.MaxInt8 {
		return append(data, byte(count))
	}
	size := (bits.Len(uint(count)) + 7) / 8
	return append(append(data, byte(longCount-size)), binary.BigEndian.AppendUint64(nil, uint64(count))[8-size:]...)
}

func appendField[T string | []byte](data []byte, field T) []byte {
	return append(appendCount(data, len(field)), field...)
}

func appendToken(data []byte, t *hadooppb.Token) []byte {
	data = appendField(appendField(data, t.GetIdentifier()), t.GetPassword())
	return appendField(appendField(data, t.GetKind()), t.GetService())
}

// reader keeps its first error, and returns empty values from then on.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) take(size uint64) []byte {
	if r.err == nil && size > uint64(len(r.rest)) {
		r.err = io.ErrUnexpectedEOF
	}
	if r.err != nil {
		return nil
	}
	taken := r.rest[:size:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *reader) count() (count uint64) {
	first := r.take(1)
	switch {
	case r.err != nil:
	case first[0] <= math.MaxInt8:
		count = uint64(first[0])
	case first[0] < longCount-8 || first[0] >= longCount:
		r.err = errors.New("a length is negative")
	default:
		for _, b := range r.take(uint64(longCount - first[0])) {
			count = count<<8 | uint64(b)
		}
	}
	return count
}

func (r *reader) entries() uint64 {
	count := r.count()
	if count > maxEntries {
		r.err = errTooMany
		return 0
	}
	return count
}

func (r *reader) field() []byte { return r.take(r.count()) }
func (r *reader) text() *string { return new(string(r.field())) }

func (r *reader) token() *hadooppb.Token {
	return &hadooppb.Token{Identifier: r.field(), Password: r.field(), Kind: r.text(), Service: r.text()}
}
