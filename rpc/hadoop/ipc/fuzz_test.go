package ipc

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"capstan/proto/hadooppb"
)

// script is a connection whose client sends its bytes and hangs up.
type script struct {
	net.Conn
	input io.Reader
}

func (s script) Read(p []byte) (int, error)     { return s.input.Read(p) }
func (script) Write(p []byte) (int, error)      { return len(p), nil }
func (script) Close() error                     { return nil }
func (script) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (script) SetReadDeadline(time.Time) error  { return nil }
func (script) SetWriteDeadline(time.Time) error { return nil }

// FuzzConnection plays any bytes to a server, which must give back all that it counted.
// No recording can log in with a token, since each connection has its own nonce.
func FuzzConnection(f *testing.F) {
	response, _, _ := respond(offerOf(challenge("recorded")), goodToken)
	negotiate := frame(saslCallID, &hadooppb.RpcSasl{State: hadooppb.RpcSasl_NEGOTIATE.Enum()})
	initiate := frame(saslCallID, &hadooppb.RpcSasl{State: hadooppb.RpcSasl_INITIATE.Enum(), Token: response,
		Auths: []*hadooppb.RpcSasl_SaslAuth{{Method: new(tokenMethod), Mechanism: new(digestMechanism)}}})
	small := callFrame(1, "echo", []byte("hello"))
	f.Add(false, uint16(0), bytes.Join([][]byte{greeting(), small, frame(pingCallID), small}, nil))
	f.Add(false, uint16(2*smallFrame), append(greeting(), callFrame(0, "echo", make([]byte, 2*smallFrame))[:100]...))
	f.Add(false, uint16(0), bytes.Join([][]byte{preamble(saslLogin), negotiate, introduction(), small}, nil))
	f.Add(true, uint16(0), bytes.Join([][]byte{preamble(saslLogin), negotiate, initiate, introduction(), small}, nil))
	f.Fuzz(func(t *testing.T, needsToken bool, padding uint16, input []byte) {
		input = append(input[:len(input):len(input)], make([]byte, padding)...)
		var received atomic.Int64
		s := newServer(Options{Handle: func(_ context.Context, call Call) ([]byte, error) {
			if needsToken || call.User == "" || max(len(call.User), len(call.Method), len(call.Protocol)) > maxName {
				t.Errorf("a handler got %+v", call)
			}
			received.Add(int64(len(call.Request)))
			return call.Request, nil
		}}, standardLimits)
		if needsToken {
			s.Password = knowsGoodToken
		}
		s.serveConnection(t.Context(), script{input: bytes.NewReader(input)})
		s.running.Wait()
		if s.requests.free != standardLimits.requestBytes || s.unreadBytes.Load() != 0 || len(s.calls) != 0 || received.Load() > int64(len(input)) {
			t.Errorf("%d bytes are free, %d unread and %d received, with %d calls", s.requests.free, s.unreadBytes.Load(), received.Load(), len(s.calls))
		}
	})
}

// FuzzDigest gives each side any message. The server may accept only the proof that the password yields.
func FuzzDigest(f *testing.F) {
	genuine := digest{"YXR0ZW1wdAD/", realm, "c2VjcmV0", "nonce", "client", digestURI}.clientProof()
	f.Add([]byte(`username="YXR0ZW1wdAD/",realm="default",nonce="nonce",nc=00000001,cnonce="client",digest-uri="/default",response=` + genuine))
	f.Add(challenge(`a"b\c`))
	f.Fuzz(func(t *testing.T, message []byte) {
		directives, _ := parseDirectives(message)
		identifier, _, err := verifyResponse(message, "nonce", goodPassword)
		if err == nil && (!bytes.Equal(identifier, goodToken.Identifier) || directives["response"] != genuine) {
			t.Fatalf("the server accepted %q", message)
		}
		response, client, err := respond(offerOf(message), goodToken)
		if err != nil || directives["realm"] != realm || len(response) > maxDirectives {
			return
		}
		if _, proof, err := verifyResponse(response, directives["nonce"], goodPassword); err != nil || client.checkServer(proof) != nil {
			t.Fatalf("the challenge %q got the response %q, and that %v", message, response, err)
		}
	})
}
