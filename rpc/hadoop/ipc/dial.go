package ipc

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

const clientIDSize = 16

// Login says what a client calls, and as whom. User counts only where the token is absent or not wanted.
type Login struct {
	Protocol, User string
	Token          *hadooppb.Token
}

// Dial connects and logs in; ctx has no effect afterwards. A server that refuses the token gives an
// *Exception here, but one that refuses a login without a token gives it at the first call.
func Dial(ctx context.Context, address string, login Login) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, standardLimits.handshakeTime+standardLimits.stallTime)
	defer cancel()
	socket, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &Client{
		protocol: login.Protocol, id: make([]byte, clientIDSize), socket: socket, reader: bufio.NewReader(socket),
		outgoing: make(chan []byte), waiting: map[int32]chan<- outcome{},
	}
	_, _ = rand.Read(c.id)
	keepOpen := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if err = c.logIn(login); !keepOpen() {
		err = ctx.Err()
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("logging in at %s: %w", address, err)
	}
	c.start()
	return c, nil
}

func (c *Client) logIn(login Login) error {
	preamble := append([]byte(magic), ipcVersion, 0, simpleLogin)
	introduction := &hadooppb.IpcConnectionContext{Protocol: &login.Protocol, UserInfo: &hadooppb.UserInformation{EffectiveUser: &login.User}}
	if login.Token == nil {
		return c.writeStep(preamble, contextCallID, introduction)
	}
	preamble[preambleSize-1] = saslLogin
	offers, err := c.exchange(preamble, &hadooppb.RpcSasl{State: hadooppb.RpcSasl_NEGOTIATE.Enum()})
	if err != nil {
		return err
	}
	if offers.GetState() != hadooppb.RpcSasl_SUCCESS {
		if err := c.proveToken(offers.Auths, login.Token); err != nil {
			return err
		}
		// The token says who the user is, and Hadoop refuses any other name.
		introduction.UserInfo = nil
	}
	return c.writeStep(nil, contextCallID, introduction)
}

func (c *Client) proveToken(offers []*hadooppb.RpcSasl_SaslAuth, token *hadooppb.Token) error {
	i := slices.IndexFunc(offers, isTokenDigest)
	if i < 0 {
		return fmt.Errorf("the server takes no token over %s; check its hadoop.security.sasl.mechanism", digestMechanism)
	}
	response, digest, err := respond(offers[i], token)
	if err != nil {
		return err
	}
	// Hadoop looks for the choice among its offers, which it keeps without their challenges.
	offers[i].Challenge = nil
	verdict, err := c.exchange(nil, &hadooppb.RpcSasl{State: hadooppb.RpcSasl_INITIATE.Enum(), Token: response, Auths: offers[i : i+1]})
	if err != nil {
		return err
	}
	return digest.checkServer(verdict.Token)
}

func (c *Client) exchange(preamble []byte, message *hadooppb.RpcSasl) (*hadooppb.RpcSasl, error) {
	if err := c.writeStep(preamble, saslCallID, message); err != nil {
		return nil, err
	}
	header, rest, err := readReply(c.reader, 2*smallFrame)
	if err != nil {
		return nil, err
	}
	if err := exceptionIn(header); err != nil {
		return nil, err
	}
	answer := &hadooppb.RpcSasl{}
	_, err = decodePart(rest, answer)
	return answer, err
}

func (c *Client) writeStep(preamble []byte, callID int32, message proto.Message) error {
	frame, err := encodeRequest(callID, c.id, message)
	if err == nil {
		_, err = c.socket.Write(append(preamble, frame...))
	}
	return err
}
