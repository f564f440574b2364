package ipc

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

// Client is one connection to a server. It does not reconnect: once that breaks, every call fails.
type Client struct {
	protocol string
	id       []byte
	socket   net.Conn
	reader   *bufio.Reader
	// outgoing leads to a goroutine that writes, so that a caller who gives up never leaves half a frame.
	outgoing chan []byte
	// open ends with the connection, and its cause says why.
	open    context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup

	mu      sync.Mutex
	nextID  int32
	waiting map[int32]chan<- outcome
}

type outcome struct {
	// rest is the frame after its header.
	rest []byte
	err  error
}

func (c *Client) start() {
	c.open, c.fail = context.WithCancelCause(context.Background())
	c.running.Go(func() {
		err := c.readReplies()
		c.fail(fmt.Errorf("the connection to %s ended: %w", c.socket.RemoteAddr(), err))
		_ = c.socket.Close()
	})
	c.running.Go(c.writeRequests)
}

// Close ends the connection, and the calls in progress fail.
func (c *Client) Close() {
	c.fail(fmt.Errorf("the client of %s was closed: %w", c.socket.RemoteAddr(), net.ErrClosed))
	_ = c.socket.Close()
	c.running.Wait()
}

// Call waits for the reply until ctx ends, and may be used concurrently. An error from the server is an *Exception.
func (c *Client) Call(ctx context.Context, method string, request, reply proto.Message) error {
	answered := make(chan outcome, 1)
	id := c.await(answered)
	defer c.forget(id)
	frame, err := encodeRequest(id, c.id, &hadooppb.RequestHeader{
		MethodName: &method, DeclaringClassProtocolName: &c.protocol, ClientProtocolVersion: new(uint64(protocolVersion)),
	}, request)
	if err != nil {
		return fmt.Errorf("encoding the request of %s: %w", method, err)
	}
	for outgoing := c.outgoing; ctx.Err() == nil; {
		select {
		case outgoing <- frame:
			outgoing = nil
		case o := <-answered:
			return o.decode(method, reply)
		case <-c.open.Done():
			// A reply that came just before the end still counts.
			if len(answered) == 0 {
				return context.Cause(c.open)
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (o outcome) decode(method string, reply proto.Message) error {
	if o.err != nil {
		return o.err
	}
	if _, err := decodePart(o.rest, reply); err != nil {
		return fmt.Errorf("decoding the reply to %s: %w", method, err)
	}
	return nil
}

func (c *Client) await(answered chan<- outcome) (id int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, c.nextID = c.nextID, (c.nextID+1)&math.MaxInt32
	c.waiting[id] = answered
	return id
}

// forget returns where the call's reply belongs, or nil if nobody waits for it.
func (c *Client) forget(id int32) chan<- outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	answered := c.waiting[id]
	delete(c.waiting, id)
	return answered
}

func (c *Client) readReplies() error {
	for {
		header, rest, err := readReply(c.reader, maxFrame)
		if err != nil {
			return err
		}
		if header.GetStatus() == hadooppb.RpcResponseHeader_FATAL {
			return exceptionIn(header)
		}
		if answered := c.forget(int32(header.GetCallId())); answered != nil {
			answered <- outcome{rest, exceptionIn(header)}
		}
	}
}

func (c *Client) writeRequests() {
	for {
		select {
		case <-c.open.Done():
			return
		case frame := <-c.outgoing:
			_ = c.socket.SetWriteDeadline(time.Now().Add(standardLimits.stallTime))
			if _, err := c.socket.Write(frame); err != nil {
				// The reader ends the connection, since the server may have said why it stopped reading.
				_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
				return
			}
		}
	}
}
