package ipc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// A connection opens with the magic, the version, a service class that nobody reads, and a way to log in.
const (
	magic        = "hrpc"
	ipcVersion   = 9
	simpleLogin  = 0
	saslLogin    = 256 + saslCallID
	preambleSize = len(magic) + 3
)

// Negative call ids mark the frames that are not calls.
const (
	noCallID      = -1
	contextCallID = -3
	pingCallID    = -4
	saslCallID    = -33
)

// protocolVersion is that of every protobuf protocol in Hadoop.
const protocolVersion = 1

// A frame is its length, in lengthSize bytes, and then parts: messages, each behind its length as a varint.
const lengthSize = 4

var errFrameTooLong = errors.New("frame too long")

func readLength(r *bufio.Reader, limit int) (int, error) {
	prefix, err := r.Peek(lengthSize)
	if err != nil {
		return 0, err
	}
	length := binary.BigEndian.Uint32(prefix)
	if length > uint32(limit) {
		return 0, fmt.Errorf("%w: it has %d bytes and the limit is %d; send less at a time", errFrameTooLong, length, limit)
	}
	_, err = r.Discard(lengthSize)
	return int(length), err
}

// readBody does not believe the length: its buffer grows as bytes arrive. It calls reserve before each growth.
func readBody(r io.Reader, length int, reserve func(bytes int) error) ([]byte, error) {
	body, filled := make([]byte, min(length, smallFrame)), 0
	for {
		if _, err := io.ReadFull(r, body[filled:]); err != nil {
			return nil, err
		}
		if filled = len(body); filled == length {
			return body, nil
		}
		size := min(length, 4*filled)
		if err := reserve(size - filled); err != nil {
			return nil, err
		}
		grown := make([]byte, size)
		copy(grown, body)
		body = grown
	}
}

func readFrame(r *bufio.Reader, limit int) ([]byte, error) {
	length, err := readLength(r, limit)
	if err != nil {
		return nil, err
	}
	return readBody(r, length, func(int) error { return nil })
}

// cutPart returns a frame's first part without copying it.
func cutPart(frame []byte) (part, rest []byte, err error) {
	part, size := protowire.ConsumeBytes(frame)
	if size < 0 {
		return nil, nil, fmt.Errorf("a message runs past the end of its frame: %w", protowire.ParseError(size))
	}
	return part, frame[size:], nil
}

func decodePart(frame []byte, message proto.Message) (rest []byte, err error) {
	part, rest, err := cutPart(frame)
	if err != nil {
		return nil, err
	}
	return rest, proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(part, message)
}

// encodeFrame leaves room for spare bytes more. Whoever adds any calls setLength again.
func encodeFrame(spare int, parts ...proto.Message) (frame []byte, err error) {
	size := lengthSize + spare
	for _, part := range parts {
		size += protowire.SizeBytes(proto.Size(part))
	}
	frame, sized := make([]byte, lengthSize, size), proto.MarshalOptions{UseCachedSize: true}
	for _, part := range parts {
		if frame, err = sized.MarshalAppend(protowire.AppendVarint(frame, uint64(sized.Size(part))), part); err != nil {
			return nil, err
		}
	}
	setLength(frame, 0)
	return frame, nil
}

// setLength also counts the bytes that will be written straight after the frame's buffer.
func setLength(frame []byte, following int) {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-lengthSize+following))
}
