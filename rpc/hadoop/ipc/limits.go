package ipc

import (
	"context"
	"sync"
	"time"
)

const (
	// maxFrame bounds a request, and a reply to our client. 100,000 asks for hosts take about 13 MB.
	maxFrame = 32 << 20
	// smallFrame bounds a frame of the handshake. This much of any request or reply is outside the
	// budgets of bytes, so that large calls cannot hold up heartbeats.
	smallFrame = 16 << 10
	// maxName bounds the name of a user, a protocol and a method, and a client's id.
	maxName = 256
	// maxMessage is where an exception's message is cut, so that it needs no budget either.
	maxMessage = smallFrame
)

// limits are those of one server.
type limits struct {
	// Further connections wait to be accepted, and further calls and bytes wait to be read.
	connections, calls, callsPerConnection, requestBytes int
	// Past these, a large reply gives way to an exception.
	unreadBytes, unreadBytesPerConnection int64
	// handshakeTime is for each thing that a client sends before its first call.
	handshakeTime time.Duration
	// stallTime is for a frame to arrive once begun, for a call to find room, for a password to be
	// found and for a reply to be read. No limit applies to a connection that is merely idle, since a
	// call that meets a closed connection makes a stock client fail over.
	stallTime time.Duration
}

var standardLimits = limits{
	connections:        65_536,
	calls:              32_768,
	callsPerConnection: 256,
	requestBytes:       256 << 20,
	unreadBytes:        512 << 20,
	// This is also the longest reply that a stock client accepts.
	unreadBytesPerConnection: 128 << 20,
	handshakeTime:            30 * time.Second,
	stallTime:                time.Minute,
}

// slots counts things in use.
type slots chan struct{}

func (s slots) take(ctx context.Context, patience time.Duration) error {
	select {
	case s <- struct{}{}:
		return nil
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s slots) release() { <-s }

// budget bounds the bytes of requests in memory. Requests take bytes as they arrive, so several that are
// half read could use up the budget and wait for each other for ever. One at a time may therefore overdraw.
type budget struct {
	mu        sync.Mutex
	free      int
	overdrawn *claim
	// released is closed at the next release. It is nil while nobody waits.
	released chan struct{}
}

// claim is one request's part of a budget.
type claim struct {
	budget *budget
	bytes  int
}

func (c *claim) grow(ctx context.Context, bytes int, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for {
		retry := c.tryToGrow(bytes)
		if retry == nil {
			return nil
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *claim) tryToGrow(bytes int) (retry <-chan struct{}) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes > b.free && b.overdrawn == nil {
		b.overdrawn = c
	}
	if bytes <= b.free || b.overdrawn == c {
		b.free -= bytes
		c.bytes += bytes
		return nil
	}
	if b.released == nil {
		b.released = make(chan struct{})
	}
	return b.released
}

func (c *claim) release() {
	if c.bytes == 0 {
		return
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += c.bytes
	if b.overdrawn == c {
		b.overdrawn = nil
	}
	if b.released != nil {
		close(b.released)
		b.released = nil
	}
}
