package ipc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"capstan/proto/hadooppb"
)

func mustNotBeCalled(t *testing.T) func(context.Context, Call) ([]byte, error) {
	return func(_ context.Context, call Call) ([]byte, error) {
		t.Errorf("the call %s got through", call.Method)
		return nil, nil
	}
}

func TestAHandlerLearnsWhoCalls(t *testing.T) {
	for name, c := range map[string]struct {
		password func(context.Context, []byte) ([]byte, error)
		login    Login
		want     Caller
	}{
		"by name":                        {nil, ana, Caller{User: "ana"}},
		"by name if no token is checked": {nil, holder, Caller{User: "ana"}},
		"by token alone":                 {knowsGoodToken, holder, Caller{Token: goodToken.Identifier}},
	} {
		calls := make(chan Call, 1)
		client := start(t, Options{Password: c.password, Handle: func(_ context.Context, call Call) ([]byte, error) { calls <- call; return nil, nil }}).dial(c.login)
		must(call(client, "who", nil))
		if got := <-calls; got.User != c.want.User || !bytes.Equal(got.Token, c.want.Token) || got.Protocol != ana.Protocol || got.Method != "who" ||
			got.Remote.String() != client.socket.LocalAddr().String() {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestATokenPortRefusesEveryoneElse(t *testing.T) {
	s := start(t, Options{Handle: mustNotBeCalled(t), Password: func(ctx context.Context, identifier []byte) ([]byte, error) {
		switch string(identifier) {
		case "standby":
			return nil, &Exception{StandbyClass, "no leader"}
		case "panic":
			panic("a secret")
		case "empty":
			return nil, nil
		}
		return knowsGoodToken(ctx, identifier)
	}})
	holding := func(identifier string) Login { return Login{Token: &hadooppb.Token{Identifier: []byte(identifier)}} }
	expectException(t, s.refusal(ana), AccessControlClass, "needs a token")
	expectException(t, s.refusal(holding(string(goodToken.Identifier))), SaslClass, "password is wrong")
	expectException(t, s.refusal(holding("empty")), SaslClass, "password is wrong")
	expectException(t, s.refusal(holding("other")), InvalidTokenClass, "no such token")
	expectException(t, s.refusal(holding("standby")), StandbyClass, "no leader")
	expectException(t, s.refusal(holding("panic")), RuntimeClass, "internal error")

	negotiate := frame(saslCallID, &hadooppb.RpcSasl{State: hadooppb.RpcSasl_NEGOTIATE.Enum()})
	chooseSimple := frame(saslCallID, &hadooppb.RpcSasl{State: hadooppb.RpcSasl_INITIATE.Enum(), Auths: []*hadooppb.RpcSasl_SaslAuth{{Method: new("SIMPLE")}}})
	for name, shortcut := range map[string][]byte{"skipping the response": nil, "choosing simple": chooseSimple, "negotiating again": negotiate} {
		client := s.send(preamble(saslLogin), negotiate, shortcut, introduction(), callFrame(0, name, nil))
		if client.nextHeader(); client.nextHeader().GetStatus() != hadooppb.RpcResponseHeader_FATAL {
			t.Errorf("%s was not refused", name)
		}
	}
}

func TestOddUserNamesAreRefused(t *testing.T) {
	s := start(t, Options{Handle: echo})
	for _, user := range []string{"", strings.Repeat("a", maxName+1), "a\nb", "\xff"} {
		expectException(t, s.refusal(Login{User: user}), AccessControlClass, "a user's name")
	}
	expectEcho(t, s.dial(Login{User: strings.Repeat("é", maxName/2)}), nil)
}

func TestABrokenClientIsToldWhyAndDisconnected(t *testing.T) {
	s := start(t, Options{Handle: mustNotBeCalled(t)})
	withHeader := func(header *hadooppb.RpcRequestHeader) []byte { return must(encodeFrame(0, header)) }
	for words, sent := range map[string][][]byte{
		"version 8":          {[]byte(magic), {8, 0, 0}},
		"numbered 5":         {preamble(5)},
		"call id -3 next":    {preamble(simpleLogin), callFrame(0, "early", nil)},
		"limit is 16384":     {preamble(saslLogin), {0, 0, 0x40, 1}},
		"limit is 33554432":  {greeting(), {0xff, 0xff, 0xff, 0xff}},
		"handshake is over":  {greeting(), introduction()},
		"header cannot be":   {greeting(), {0, 0, 0, 0}},
		"has no call id":     {greeting(), withHeader(&hadooppb.RpcRequestHeader{})},
		"protobuf engine":    {greeting(), withHeader(&hadooppb.RpcRequestHeader{CallId: new(int32(1))})},
		"in one frame":       {greeting(), withHeader(&hadooppb.RpcRequestHeader{CallId: new(int32(1)), RpcOp: hadooppb.RpcRequestHeader_RPC_CONTINUATION_PACKET.Enum()})},
		"id has 257 bytes":   {greeting(), must(encodeRequest(1, make([]byte, maxName+1)))},
		"call 4 cannot be":   {greeting(), frame(4, &hadooppb.RequestHeader{})},
		"method or protocol": {greeting(), callFrame(0, strings.Repeat("m", maxName+1), nil)},
	} {
		client := s.send(append(sent, callFrame(9, "late", make([]byte, 10_000)))...)
		if header := client.nextHeader(); header.GetStatus() != hadooppb.RpcResponseHeader_FATAL || !strings.Contains(header.GetErrorMsg(), words) {
			t.Errorf("got %v, want a fatal error about %q", header, words)
		}
		if _, err := client.replies.ReadByte(); !errors.Is(err, io.EOF) {
			t.Errorf("after %q came %v", words, err)
		}
	}
}

func TestACallInsideAnHTTPRequestHasNoEffect(t *testing.T) {
	body := append(greeting(), callFrame(0, "hidden", nil)...)
	client := start(t, Options{Handle: mustNotBeCalled(t)}).send(fmt.Appendf(nil, "POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n", len(body)), body)
	response, err := http.ReadResponse(client.replies, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if text := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusBadRequest || !bytes.Contains(text, []byte("Hadoop IPC")) {
		t.Errorf("got %s: %s", response.Status, text)
	}
}

func TestDialGivesUpOnASilentServer(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		socket := must(listener.Accept())
		defer func() { _ = socket.Close() }()
		must(socket.Read(make([]byte, 1)))
		cancel()
		_, _ = io.Copy(io.Discard, socket)
	}()
	if _, err := Dial(ctx, listener.Addr().String(), holder); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
