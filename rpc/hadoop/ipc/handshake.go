package ipc

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

// errForeign is for a client of another protocol. Nothing more that it sends is looked at, so a web
// page cannot hide a call in the body of a request.
var errForeign = errors.New("the client does not speak Hadoop IPC")

const httpRefusal = "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n" +
	"This port speaks Hadoop IPC. For HTTP, use the server's web address.\n"

// handshake reads all that comes before the first call, and learns who the caller is.
func (c *connection) handshake(ctx context.Context) error {
	var preamble [preambleSize]byte
	c.expectStep()
	if _, err := io.ReadFull(c.reader, preamble[:]); err != nil {
		return err
	}
	switch version, login := preamble[len(magic)], preamble[preambleSize-1]; {
	case string(preamble[:len(magic)]) != magic:
		return errForeign
	case version != ipcVersion:
		return fatalf(badVersion, versionMismatchClass, "the client speaks version %d of Hadoop IPC, and this server version %d", version, ipcVersion)
	case login == saslLogin:
		if err := c.negotiate(ctx); err != nil {
			return err
		}
	case login != simpleLogin:
		return fatalf(unauthorized, AccessControlClass, "the way to log in numbered %d is unknown; use simple authentication or SASL", int8(login))
	case c.server.Password != nil:
		return fatalf(unauthorized, AccessControlClass, "this port needs a token, and the caller has none")
	}
	var introduction hadooppb.IpcConnectionContext
	if err := c.readStep(contextCallID, &introduction); err != nil {
		return err
	}
	if c.server.Password == nil {
		user := introduction.GetUserInfo().GetEffectiveUser()
		if user == "" || len(user) > maxName || !utf8.ValidString(user) || strings.ContainsFunc(user, unicode.IsControl) {
			return fatalf(unauthorized, AccessControlClass, "a user's name must be 1 to %d bytes of UTF-8, without control characters", maxName)
		}
		c.caller.User = user
	}
	return c.socket.SetReadDeadline(time.Time{})
}

// negotiate serves the SASL exchange, which a stock client starts whenever its user holds any token at all.
func (c *connection) negotiate(ctx context.Context) error {
	if _, err := c.readSasl(hadooppb.RpcSasl_NEGOTIATE); err != nil {
		return err
	}
	if c.server.Password == nil {
		// Success at once makes the client fall back to simple authentication.
		return c.send(replyHeader(saslCallID), &hadooppb.RpcSasl{State: hadooppb.RpcSasl_SUCCESS.Enum()})
	}
	nonce := newNonce()
	offer := &hadooppb.RpcSasl_SaslAuth{Method: new(tokenMethod), Mechanism: new(digestMechanism), Protocol: new(""), ServerId: new(realm), Challenge: challenge(nonce)}
	if err := c.send(replyHeader(saslCallID), &hadooppb.RpcSasl{State: hadooppb.RpcSasl_NEGOTIATE.Enum(), Auths: []*hadooppb.RpcSasl_SaslAuth{offer}}); err != nil {
		return err
	}
	choice, err := c.readSasl(hadooppb.RpcSasl_INITIATE)
	if err != nil {
		return err
	}
	if len(choice.Auths) != 1 || !isTokenDigest(choice.Auths[0]) {
		return fatalf(unauthorized, AccessControlClass, "this port accepts only %s over %s", tokenMethod, digestMechanism)
	}
	identifier, proof, err := verifyResponse(choice.Token, nonce, func(identifier []byte) ([]byte, error) { return c.password(ctx, identifier) })
	if err != nil {
		return &fatalError{asException(err), unauthorized}
	}
	c.caller.Token = identifier
	return c.send(replyHeader(saslCallID), &hadooppb.RpcSasl{State: hadooppb.RpcSasl_SUCCESS.Enum(), Token: proof})
}

func (c *connection) password(ctx context.Context, identifier []byte) (password []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.server.limits.stallTime)
	defer cancel()
	defer c.server.contain("the check of a token", &err)
	return c.server.Password(ctx, identifier)
}

func (c *connection) readSasl(want hadooppb.RpcSasl_SaslState) (*hadooppb.RpcSasl, error) {
	message := &hadooppb.RpcSasl{}
	if err := c.readStep(saslCallID, message); err != nil {
		return nil, err
	}
	if message.GetState() != want {
		return nil, fatalf(unauthorized, SaslClass, "the client sent %v where %v belongs", message.GetState(), want)
	}
	return message, nil
}

func (c *connection) readStep(callID int32, message proto.Message) error {
	c.expectStep()
	frame, err := readFrame(c.reader, smallFrame)
	if err != nil {
		return err
	}
	header, rest, err := decodeHeader(frame)
	if err != nil {
		return err
	}
	if header.GetCallId() != callID {
		return fatalf(badHeader, serverClass, "the handshake needs a frame with the call id %d next, not %d", callID, header.GetCallId())
	}
	if _, err := decodePart(rest, message); err != nil {
		return fatalf(badFrame, serverClass, "a step of the handshake cannot be decoded: %v", err)
	}
	return nil
}

func (c *connection) expectStep() {
	_ = c.socket.SetReadDeadline(time.Now().Add(c.server.limits.handshakeTime))
}
