package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// lingerTime is how long a refused client has to read why.
const lingerTime = time.Second

// connection is the server's end. One goroutine reads it, and each call has a goroutine that writes its reply.
type connection struct {
	server *server
	socket net.Conn
	reader *bufio.Reader
	caller Caller
	calls  slots
	close  context.CancelFunc

	writing     sync.Mutex
	unreadBytes atomic.Int64
}

func (s *server) serveConnection(ctx context.Context, socket net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	c := &connection{server: s, socket: socket, reader: bufio.NewReader(socket), calls: make(slots, s.limits.callsPerConnection), close: cancel}
	if remote, err := netip.ParseAddrPort(socket.RemoteAddr().String()); err == nil {
		c.caller.Remote = remote
	}
	err := c.handshake(ctx)
	for err == nil {
		err = c.receive(ctx)
	}
	if !errors.Is(err, io.EOF) && ctx.Err() == nil {
		s.Logger.Debug("closing a connection", "remote", c.caller.Remote, "user", c.caller.User, "cause", err)
		c.explain(err)
	}
	_ = socket.Close()
}

// explain tells the client why its connection ends, if the cause is its own.
func (c *connection) explain(err error) {
	if errors.Is(err, errFrameTooLong) {
		err = fatalf(badFrame, RuntimeClass, "%v", err)
	}
	if fatal, ok := errors.AsType[*fatalError](err); ok {
		err = c.sendFatal(fatal)
	} else if errors.Is(err, errForeign) {
		err = c.write([]byte(httpRefusal))
	}
	if err == nil {
		// Closing with input unread would reset the connection, and the client could lose the explanation.
		if half, ok := c.socket.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, c.reader)
	}
}

// receive reads one frame, and starts its call.
func (c *connection) receive(ctx context.Context) error {
	claim := &claim{budget: &c.server.requests}
	request, err := c.admit(ctx, claim)
	if request == nil {
		claim.release()
		return err
	}
	c.server.running.Go(func() {
		defer c.calls.release()
		defer c.server.calls.release()
		reply, err := c.handle(ctx, request)
		claim.release()
		if err := c.sendReply(request.header, reply, err); err != nil {
			c.close()
		}
	})
	return nil
}

// admit returns the next request once there is room for it, or nil for a ping.
func (c *connection) admit(ctx context.Context, claim *claim) (*request, error) {
	frame, err := c.readClaimed(ctx, claim)
	if err != nil {
		return nil, err
	}
	request, err := decodeRequest(frame)
	if request == nil {
		return nil, err
	}
	for _, room := range []slots{c.calls, c.server.calls} {
		if err := room.take(ctx, c.server.limits.stallTime); err != nil {
			return nil, fmt.Errorf("waiting for one of %d calls in progress to end: %w", cap(room), err)
		}
	}
	return request, nil
}

// readClaimed waits for as long as the client is idle, but not for one that stops in the middle of a frame.
func (c *connection) readClaimed(ctx context.Context, claim *claim) ([]byte, error) {
	length, err := readLength(c.reader, maxFrame)
	if err != nil {
		return nil, err
	}
	var deadline time.Time
	if c.reader.Buffered() < length {
		deadline = time.Now().Add(c.server.limits.stallTime)
		_ = c.socket.SetReadDeadline(deadline)
		defer func() { _ = c.socket.SetReadDeadline(time.Time{}) }()
	}
	return readBody(c.reader, length, func(bytes int) error { return claim.grow(ctx, bytes, deadline) })
}

func (c *connection) handle(ctx context.Context, r *request) (reply []byte, err error) {
	call := Call{Caller: c.caller, Protocol: r.method.GetDeclaringClassProtocolName(), Method: r.method.GetMethodName(), Request: r.body}
	// The bytes stop being counted when the handler returns, so a reply that waits must not keep them.
	r.body = nil
	if version := r.method.GetClientProtocolVersion(); version != protocolVersion {
		return nil, exceptionf(versionMismatchClass, "the client speaks version %d of %s, and this server version %d", version, call.Protocol, protocolVersion)
	}
	defer c.server.contain(call.Method, &err)
	return c.server.Handle(ctx, call)
}
