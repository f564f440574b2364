package link

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
)

// A stream is one call of Attach: a sender and a receiver, and what they share.
type stream struct {
	*Link
	call      apipb.Nodes_AttachClient
	heartbeat atomic.Int64 // a time.Duration

	mu       sync.Mutex
	receipts []receipt // of the reports that await acknowledgement, oldest first

	// The receiver sets these, for Run to read afterwards.
	accepted bool
	fatal    error
}

// A receipt says what is committed once a report is acknowledged.
type receipt struct {
	sequence  uint64
	registers bool
	exits     int
	departure stage
}

func newStream(l *Link) *stream {
	s := &stream{Link: l}
	s.heartbeat.Store(int64(defaultHeartbeat))
	return s
}

// run returns why the stream ended, once its sender and receiver have both finished.
func (s *stream) run(linkCtx context.Context) error {
	ctx, cancel := context.WithCancel(linkCtx)
	defer cancel()
	// First, since Attach waits out an election.
	sender := newSender(s)
	var err error
	if s.call, err = s.client.Attach(ctx); err != nil {
		return err
	}
	sendErr := make(chan error, 1)
	go func() {
		err := sender.run(ctx)
		// After io.EOF the receiver is about to learn the server's reason.
		if err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil {
			sendErr <- err
			cancel()
		}
		close(sendErr)
	}()
	err = newReceiver(s).run(linkCtx)
	cancel()
	if cause := <-sendErr; cause != nil && status.Code(err) == codes.Canceled {
		return cause
	}
	return err
}

func (s *stream) heartbeatInterval() time.Duration { return time.Duration(s.heartbeat.Load()) }

func (s *stream) expect(r receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receipts = append(s.receipts, r)
}

func (s *stream) unacknowledged() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.receipts)
}

// redeem removes the receipts up to a sequence number, and returns their sum.
func (s *stream) redeem(sequence uint64) (sum receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.receipts) > 0 && s.receipts[0].sequence <= sequence {
		sum.registers = sum.registers || s.receipts[0].registers
		sum.exits += s.receipts[0].exits
		sum.departure = max(sum.departure, s.receipts[0].departure)
		s.receipts = s.receipts[1:]
	}
	return sum
}
