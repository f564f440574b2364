package ipc

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/types/known/emptypb"

	"capstan/proto/hadooppb"
)

func TestPayloadsOfEverySizeComeBack(t *testing.T) {
	client := start(t, Options{Handle: echo}).dial(ana)
	for _, size := range []int{0, 1, smallFrame - 4, smallFrame - 3, smallFrame, 4*smallFrame + 1, maxFrame - 100} {
		payload := make([]byte, size)
		must(rand.Read(payload))
		expectEcho(t, client, payload)
	}
}

func TestCallsOfOneConnectionRunTogetherAndGetTheirOwnReplies(t *testing.T) {
	var allArrived, callers sync.WaitGroup
	allArrived.Add(100)
	client := start(t, Options{Handle: func(_ context.Context, call Call) ([]byte, error) {
		allArrived.Done()
		allArrived.Wait()
		return call.Request, nil
	}}).dial(ana)
	for i := range 100 {
		callers.Go(func() { expectEcho(t, client, bytes.Repeat([]byte{byte(i)}, 500*i)) })
	}
	callers.Wait()
}

func TestAHandlersErrorReachesItsCallerAlone(t *testing.T) {
	const application = hadooppb.RpcResponseHeader_ERROR_APPLICATION
	cases := map[string]struct {
		err          error
		class, words string
		detail       detail
	}{
		"wrapped":   {fmt.Errorf("while at it: %w", &Exception{"a.Class", "why"}), "a.Class", "why", application},
		"plain":     {errors.New("disk full"), RuntimeClass, "disk full", application},
		"stopping":  {context.Canceled, StandbyClass, "try another", application},
		"panic":     {nil, RuntimeClass, "internal error in panic", application},
		"long":      {errors.New(strings.Repeat("€", maxFrame/3)), RuntimeClass, "€", application},
		"protocol":  {NoSuchProtocol("p.Q"), noSuchProtocolClass, "p.Q", hadooppb.RpcResponseHeader_ERROR_NO_SUCH_PROTOCOL},
		"malformed": {Undecodable(errors.New("cut short")), undecodableClass, "cut short", application},
	}
	s := start(t, Options{Handle: func(_ context.Context, call Call) ([]byte, error) {
		if call.Method == "panic" {
			panic("a secret")
		}
		return call.Request, cases[call.Method].err
	}})
	client := s.dial(ana)
	for method, want := range cases {
		_, err := call(client, method, nil)
		expectException(t, err, want.class, want.words)
		expectEcho(t, client, []byte("still here"))
		if got := s.send(greeting(), callFrame(7, method, nil)).nextHeader(); got.GetErrorDetail() != want.detail || got.GetCallId() != 7 || string(got.ClientId) != "client" {
			t.Errorf("%s: got the header %.200v", method, got)
		}
	}
}

func TestPingsAreNotAnswered(t *testing.T) {
	header := start(t, Options{Handle: echo}).send(greeting(), frame(pingCallID), callFrame(3, "echo", nil)).nextHeader()
	if header.GetCallId() != 3 || exceptionIn(header) != nil {
		t.Errorf("the first reply is %v", header)
	}
}

func TestAnotherVersionOfAProtocolIsRefused(t *testing.T) {
	method := &hadooppb.RequestHeader{ClientProtocolVersion: new(uint64(2))}
	header := start(t, Options{Handle: echo}).send(greeting(), frame(0, method, &emptypb.Empty{})).nextHeader()
	expectException(t, exceptionIn(header), versionMismatchClass, "version 2")
}

// blocking returns a handler that holds the method "block" until its context ends.
func blocking() (handle func(context.Context, Call) ([]byte, error), began, ended chan struct{}) {
	began, ended = make(chan struct{}, 100), make(chan struct{}, 100)
	return func(ctx context.Context, call Call) ([]byte, error) {
		if call.Method == "block" {
			began <- struct{}{}
			<-ctx.Done()
			ended <- struct{}{}
		}
		return call.Request, ctx.Err()
	}, began, ended
}

func TestClosingAClientEndsItsCallsOnBothSides(t *testing.T) {
	handle, began, ended := blocking()
	client := start(t, Options{Handle: handle}).dial(ana)
	go func() { <-began; client.Close() }()
	if _, err := call(client, "block", nil); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the call gave %v", err)
	}
	eventually(t, "the handler's context ended", func() bool { return len(ended) == 1 })
}

func TestACallerThatGivesUpLeavesTheConnectionUsable(t *testing.T) {
	handle, began, _ := blocking()
	client := start(t, Options{Handle: handle}).dial(ana)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-began; cancel() }()
	if err := client.Call(ctx, "block", &emptypb.Empty{}, &emptypb.Empty{}); !errors.Is(err, context.Canceled) {
		t.Errorf("the call gave %v", err)
	}
	expectEcho(t, client, []byte("next"))
}

func TestAStoppingServerWaitsForHandlersAndGivesNoFinalAnswer(t *testing.T) {
	handle, began, ended := blocking()
	s := start(t, Options{Handle: handle})
	client, failure := s.dial(ana), make(chan error)
	go func() { _, err := call(client, "block", nil); failure <- err }()
	<-began
	if s.stop(); len(ended) != 1 {
		t.Error("the server returned before its handler")
	}
	err := <-failure
	if e, answered := errors.AsType[*Exception](err); err == nil || answered && e.Class != StandbyClass {
		t.Errorf("the call gave %v", err)
	}
}

func TestServeFailsIfItsListenerIsClosed(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = listener.Close()
	if err := Serve(t.Context(), listener, Options{Handle: echo}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkCall(b *testing.B) {
	client, payload := start(b, Options{Handle: echo}).dial(ana), make([]byte, 500)
	b.ReportAllocs()
	b.SetParallelism(16)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			expectEcho(b, client, payload)
		}
	})
}
