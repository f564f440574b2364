package ipc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"capstan/proto/hadooppb"
)

// patience only keeps a broken test from hanging.
const patience = 30 * time.Second

var (
	ana       = Login{Protocol: "test.Protocol", User: "ana"}
	goodToken = &hadooppb.Token{Identifier: []byte("attempt\x00\xff"), Password: []byte("secret")}
	holder    = Login{Protocol: "test.Protocol", User: "ana", Token: goodToken}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func echo(_ context.Context, call Call) ([]byte, error) { return call.Request, nil }

func knowsGoodToken(_ context.Context, identifier []byte) ([]byte, error) {
	if !bytes.Equal(identifier, goodToken.Identifier) {
		return nil, &Exception{InvalidTokenClass, "no such token"}
	}
	return goodToken.Password, nil
}

type testServer struct {
	*server
	t       testing.TB
	address string
	// stop returns once all the server's goroutines have.
	stop func()
}

func start(t testing.TB, options Options, adjustments ...func(*limits)) testServer {
	limits := standardLimits
	for _, adjust := range adjustments {
		adjust(&limits)
	}
	listener, s := must(net.Listen("tcp", "127.0.0.1:0")), newServer(options, limits)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := s.serve(ctx, listener); err != nil {
			t.Error(err)
		}
	}()
	stop := func() { cancel(); <-stopped }
	t.Cleanup(stop)
	return testServer{s, t, listener.Addr().String(), stop}
}

func (s testServer) dial(login Login) *Client {
	client := must(Dial(s.t.Context(), s.address, login))
	s.t.Cleanup(client.Close)
	return client
}

// refusal returns the error of logging in or, failing that, of the first call.
func (s testServer) refusal(login Login) error {
	client, err := Dial(s.t.Context(), s.address, login)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = call(client, "echo", nil)
	return err
}

// rawClient sends whatever bytes a test likes.
type rawClient struct {
	net.Conn
	replies *bufio.Reader
}

func (s testServer) send(data ...[]byte) rawClient {
	socket := must(net.Dial("tcp", s.address))
	s.t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(patience))
	must(socket.Write(bytes.Join(data, nil)))
	return rawClient{socket, bufio.NewReader(socket)}
}

func (c rawClient) nextHeader() *hadooppb.RpcResponseHeader {
	header, _, err := readReply(c.replies, maxFrame)
	return must(header, err)
}

func preamble(login byte) []byte { return append([]byte(magic), ipcVersion, 0, login) }

func frame(callID int32, parts ...proto.Message) []byte {
	return must(encodeRequest(callID, []byte("client"), parts...))
}

func introduction() []byte {
	return frame(contextCallID, &hadooppb.IpcConnectionContext{UserInfo: &hadooppb.UserInformation{EffectiveUser: new("ana")}})
}

func greeting() []byte { return append(preamble(simpleLogin), introduction()...) }

func callFrame(id int32, method string, payload []byte) []byte {
	return frame(id, &hadooppb.RequestHeader{MethodName: &method, ClientProtocolVersion: new(uint64(protocolVersion))}, wrapperspb.Bytes(payload))
}

func call(client *Client, method string, payload []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var reply wrapperspb.BytesValue
	err := client.Call(ctx, method, wrapperspb.Bytes(payload), &reply)
	return reply.Value, err
}

func expectEcho(t testing.TB, client *Client, payload []byte) {
	t.Helper()
	if got, err := call(client, "echo", payload); err != nil || !bytes.Equal(got, payload) {
		t.Errorf("sent %d bytes, and got %d others: %v", len(payload), len(got), err)
	}
}

func expectException(t *testing.T, err error, class, words string) {
	t.Helper()
	if e, ok := errors.AsType[*Exception](err); !ok || e.Class != class || !strings.Contains(e.Message, words) {
		t.Errorf("got %v, want a %s about %q", err, class, words)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func (b *budget) available() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.free
}
