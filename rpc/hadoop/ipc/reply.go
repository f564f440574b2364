package ipc

import (
	"bufio"
	"encoding/binary"
	"net"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

func replyHeader(callID int32) *hadooppb.RpcResponseHeader {
	return &hadooppb.RpcResponseHeader{
		CallId:              new(uint32(callID)),
		Status:              hadooppb.RpcResponseHeader_SUCCESS.Enum(),
		ServerIpcVersionNum: new(uint32(ipcVersion)),
	}
}

// readReply returns a frame's header and what follows it.
func readReply(r *bufio.Reader, limit int) (*hadooppb.RpcResponseHeader, []byte, error) {
	frame, err := readFrame(r, limit)
	if err != nil {
		return nil, nil, err
	}
	header := &hadooppb.RpcResponseHeader{}
	rest, err := decodePart(frame, header)
	return header, rest, err
}

// exceptionIn returns nil for the header of a successful reply.
func exceptionIn(header *hadooppb.RpcResponseHeader) error {
	if header.GetStatus() == hadooppb.RpcResponseHeader_SUCCESS {
		return nil
	}
	return &Exception{Class: header.GetExceptionClassName(), Message: header.GetErrorMsg()}
}

func (c *connection) sendReply(to *hadooppb.RpcRequestHeader, body []byte, failure error) error {
	header := replyHeader(to.GetCallId())
	header.ClientId, header.RetryCount = to.ClientId, to.RetryCount
	if failure == nil && len(body) > smallFrame {
		if failure = c.hold(int64(len(body))); failure == nil {
			defer c.countUnread(-int64(len(body)))
		}
	}
	if failure != nil {
		exception := asException(failure)
		return c.sendException(header, hadooppb.RpcResponseHeader_ERROR, exception.detail(), exception)
	}
	// A small body is cheaper to copy than to write as a second buffer.
	copied, following := body, []byte(nil)
	if len(body) > smallFrame {
		copied, following = nil, body
	}
	frame, err := encodeFrame(binary.MaxVarintLen32+len(copied), header)
	if err != nil {
		return err
	}
	frame = append(binary.AppendUvarint(frame, uint64(len(body))), copied...)
	setLength(frame, len(following))
	if following == nil {
		return c.write(frame)
	}
	return c.write(frame, following)
}

// hold counts a reply as unread, unless that would pass a limit.
func (c *connection) hold(bytes int64) error {
	limits := c.server.limits
	if bytes > limits.unreadBytesPerConnection {
		return exceptionf(RuntimeClass, "the reply has %d bytes and the limit is %d; ask for less", bytes, limits.unreadBytesPerConnection)
	}
	if own, all := c.countUnread(bytes); own > limits.unreadBytesPerConnection || all > limits.unreadBytes {
		c.countUnread(-bytes)
		return exceptionf(RetriableClass, "too many replies are unread: %d bytes on this connection, and %d on this port; try again", own-bytes, all-bytes)
	}
	return nil
}

func (c *connection) countUnread(bytes int64) (own, all int64) {
	return c.unreadBytes.Add(bytes), c.server.unreadBytes.Add(bytes)
}

// sendFatal names no call, since a client fails all that it has in progress.
func (c *connection) sendFatal(fatal *fatalError) error {
	return c.sendException(replyHeader(noCallID), hadooppb.RpcResponseHeader_FATAL, fatal.code, fatal.Exception)
}

func (c *connection) sendException(header *hadooppb.RpcResponseHeader, status hadooppb.RpcResponseHeader_RpcStatus, code detail, e *Exception) error {
	header.Status, header.ErrorDetail, header.ExceptionClassName = &status, &code, &e.Class
	header.ErrorMsg = new(strings.ToValidUTF8(e.Message[:min(len(e.Message), maxMessage)], ""))
	return c.send(header)
}

func (c *connection) send(parts ...proto.Message) error {
	frame, err := encodeFrame(0, parts...)
	if err != nil {
		return err
	}
	return c.write(frame)
}

// write sends the buffers together. The wait for other replies counts against the deadline, so a
// client cannot keep a backlog alive by reading one reply now and then.
func (c *connection) write(buffers ...[]byte) error {
	deadline := time.Now().Add(c.server.limits.stallTime)
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.socket.SetWriteDeadline(deadline)
	_, err := (*net.Buffers)(&buffers).WriteTo(c.socket)
	if err != nil {
		// Nothing may follow half a frame.
		_ = c.socket.Close()
	}
	return err
}
