package ipc

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func impatient(l *limits) { l.handshakeTime, l.stallTime = 2*time.Second, 2*time.Second }

func TestAStalledClientIsDisconnectedAndAnIdleOneIsNot(t *testing.T) {
	t.Parallel()
	s := start(t, Options{Handle: echo}, impatient)
	neverCalled, calledOnce := s.dial(ana), s.dial(ana)
	expectEcho(t, calledOnce, make([]byte, 2*smallFrame))
	large := callFrame(0, "echo", make([]byte, 8*smallFrame))
	for name, stalled := range map[string]rawClient{
		"before the preamble":   s.send(),
		"before its name":       s.send(preamble(simpleLogin)),
		"in a frame":            s.send(greeting(), large[:20]),
		"late in a large frame": s.send(greeting(), large[:len(large)-1]),
	} {
		if _, err := io.ReadAll(stalled); err != nil {
			t.Errorf("a client that stalled %s: %v", name, err)
		}
	}
	if free := s.requests.available(); free != standardLimits.requestBytes {
		t.Errorf("%d bytes are still counted", standardLimits.requestBytes-free)
	}
	expectEcho(t, neverCalled, nil)
	expectEcho(t, calledOnce, nil)
}

func TestAnnouncedBytesCostNothingUntilTheyArrive(t *testing.T) {
	s := start(t, Options{Handle: echo})
	for range 20 {
		s.send(greeting(), binary.BigEndian.AppendUint32(nil, maxFrame), make([]byte, smallFrame))
	}
	eventually(t, "each frame took one step", func() bool { return s.requests.available() == standardLimits.requestBytes-20*3*smallFrame })
	expectEcho(t, s.dial(ana), make([]byte, 1<<20))
}

// gauge is a handler that records the most calls that it has had at once.
type gauge struct{ now, most atomic.Int64 }

func (g *gauge) handle(_ context.Context, call Call) ([]byte, error) {
	now := g.now.Add(1)
	for most := g.most.Load(); now > most && !g.most.CompareAndSwap(most, now); {
		most = g.most.Load()
	}
	time.Sleep(2 * time.Millisecond)
	g.now.Add(-1)
	return call.Request, nil
}

func TestCallsPastALimitWaitTheirTurn(t *testing.T) {
	const size = 256 << 10
	for name, c := range map[string]struct {
		adjust  func(*limits)
		clients int
	}{
		"calls of a connection": {func(l *limits) { l.callsPerConnection = 3 }, 1},
		"calls of all":          {func(l *limits) { l.calls = 3 }, 20},
		"connections":           {func(l *limits) { l.connections = 3 }, 40},
		"bytes, one overdrawn":  {func(l *limits) { l.requestBytes = 2 * size }, 20},
	} {
		var g gauge
		var callers sync.WaitGroup
		s := start(t, Options{Handle: g.handle}, c.adjust)
		for range c.clients {
			callers.Go(func() {
				client := s.dial(ana)
				defer client.Close()
				var calls sync.WaitGroup
				for range 40 / c.clients {
					calls.Go(func() { expectEcho(t, client, make([]byte, size)) })
				}
				calls.Wait()
			})
		}
		if callers.Wait(); g.most.Load() > 3 {
			t.Errorf("%s: %d calls ran at once", name, g.most.Load())
		}
	}
}

func TestSmallCallsPassWhileLargeOnesUseUpTheBudget(t *testing.T) {
	handle, began, _ := blocking()
	s := start(t, Options{Handle: handle}, func(l *limits) { l.requestBytes = smallFrame })
	s.send(greeting(), callFrame(0, "block", make([]byte, 3*smallFrame)))
	<-began
	expectEcho(t, s.dial(ana), make([]byte, smallFrame/2))
}

// hugeReply is more than the buffers of a socket take.
var hugeReply = sync.OnceValue(func() []byte { return must(proto.Marshal(wrapperspb.Bytes(make([]byte, 24<<20)))) })

func echoOrHuge(_ context.Context, call Call) ([]byte, error) {
	if call.Method == "huge" {
		return hugeReply(), nil
	}
	return call.Request, nil
}

func TestUnreadRepliesAreBounded(t *testing.T) {
	size := int64(len(hugeReply()))
	s := start(t, Options{Handle: echoOrHuge}, func(l *limits) { l.unreadBytesPerConnection, l.unreadBytes = size, 2*size })
	greedy := s.send(greeting(), callFrame(0, "huge", nil))
	eventually(t, "one reply was held", func() bool { return s.unreadBytes.Load() == size })
	must(greedy.Write(callFrame(1, "huge", nil)))
	s.send(greeting(), callFrame(0, "huge", nil))
	eventually(t, "three replies were waiting, of which two large", func() bool { return len(s.calls) == 3 && s.unreadBytes.Load() == 2*size })

	other := s.dial(ana)
	_, err := call(other, "huge", nil)
	expectException(t, err, RetriableClass, "unread")
	expectEcho(t, other, []byte("small"))
	_, err = call(other, "echo", make([]byte, size+1))
	expectException(t, err, RuntimeClass, "ask for less")
}

func TestAClientThatStopsReadingIsDisconnected(t *testing.T) {
	t.Parallel()
	ended := make(chan (<-chan struct{}), 1)
	s := start(t, Options{Handle: func(ctx context.Context, _ Call) ([]byte, error) { ended <- ctx.Done(); return hugeReply(), nil }}, impatient)
	s.send(greeting(), callFrame(0, "huge", nil))
	select {
	case <-<-ended:
	case <-time.After(patience):
		t.Fatal("the connection stayed open")
	}
	eventually(t, "its reply was dropped", func() bool { return s.unreadBytes.Load() == 0 && len(s.calls) == 0 })
}
