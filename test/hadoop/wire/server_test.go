//go:build hadoop

package wire

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/token"
)

type password = func(context.Context, []byte) ([]byte, error)

func signedWithKey(_ context.Context, identifier []byte) ([]byte, error) {
	return token.Password(identifier, key), nil
}

func refusingWith(class string) password {
	return func(context.Context, []byte) ([]byte, error) {
		return nil, &ipc.Exception{Class: class, Message: "not here"}
	}
}

// ourServer answers an allocate with the count of its asks as the count of nodes, and anything else with nothing.
type ourServer struct {
	address string
	last    atomic.Pointer[ipc.Call]
}

func serve(t *testing.T, password password, failure error) *ourServer {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &ourServer{address: listener.Addr().String()}
	var serving sync.WaitGroup
	serving.Go(func() {
		err := ipc.Serve(t.Context(), listener, ipc.Options{Password: password, Handle: func(_ context.Context, call ipc.Call) ([]byte, error) {
			if s.last.Store(&call); failure != nil || call.Method != "allocate" {
				return nil, failure
			}
			var request hadooppb.AllocateRequest
			if err := proto.Unmarshal(call.Request, &request); err != nil {
				return nil, ipc.Undecodable(err)
			}
			return proto.Marshal(&hadooppb.AllocateResponse{NumClusterNodes: new(int32(len(request.Ask)))})
		}})
		if err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(serving.Wait)
	return s
}

func (s *ourServer) then(next *ourServer) string { return s.address + "," + next.address }

func masterToken(key []byte) *hadooppb.Token {
	return must(token.NewSigner(token.MasterKind, key).Sign(&hadooppb.AMRMTokenIdentifier{AppAttemptId: attempt, KeyId: new(int32(1))}, ""))
}

func TestHadoopsClientCallsOurServerByName(t *testing.T) {
	for _, held := range []string{"", urlString(t, masterToken(key))} {
		s := serve(t, nil, nil)
		ask(t, "submit", s.then(s), "zoë", held, 1<<20)
		call, request := s.last.Load(), &hadooppb.SubmitApplicationRequest{}
		if err := proto.Unmarshal(call.Request, request); err != nil || len(request.GetApplicationSubmissionContext().GetApplicationName()) != 1<<20 {
			t.Errorf("the request has %d bytes: %v", len(call.Request), err)
		}
		if call.User != "zoë" || call.Token != nil || call.Protocol != "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB" || call.Method != "submitApplication" {
			t.Errorf("got %s of %s from %+v", call.Method, call.Protocol, call.Caller)
		}
	}
}

func TestHadoopsClientLearnsThatItsRequestIsTooLong(t *testing.T) {
	s := serve(t, nil, nil)
	if got := try("submit", s.then(s), "ana", "", 33<<20); !strings.HasPrefix(got, "threw "+ipc.RuntimeClass+": frame too long") {
		t.Errorf("the client %s", got)
	}
}

func TestHadoopsClientCallsOurServerWithAToken(t *testing.T) {
	s, held := serve(t, signedWithKey, nil), masterToken(key)
	if got := ask(t, "allocate", s.then(s), urlString(t, held), 100_000); got != "100000" {
		t.Errorf("the server counted %s asks", got)
	}
	call := s.last.Load()
	if !bytes.Equal(call.Token, held.Identifier) || call.Protocol != "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB" {
		t.Errorf("got a call of %s from %+v", call.Protocol, call.Caller)
	}
	t.Logf("100,000 asks take %d bytes", len(call.Request))
}

func TestHadoopsClientFailsOverOnlyWhenItShould(t *testing.T) {
	good, forged := urlString(t, masterToken(key)), urlString(t, masterToken([]byte("another key")))
	const notFound = "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException"
	for name, c := range map[string]struct {
		password password
		failure  error
		held     string
		// thrown is empty if the next server is to answer.
		thrown string
	}{
		"standby at login":   {refusingWith(ipc.StandbyClass), nil, good, ""},
		"standby at a call":  {signedWithKey, &ipc.Exception{Class: ipc.StandbyClass}, good, ""},
		"a call given up":    {signedWithKey, context.DeadlineExceeded, good, ""},
		"an invalid token":   {refusingWith(ipc.InvalidTokenClass), nil, good, ipc.InvalidTokenClass + ": not here"},
		"a forged token":     {signedWithKey, nil, forged, ipc.SaslClass},
		"no token":           {signedWithKey, nil, "", ipc.AccessControlClass + ": this port needs a token"},
		"an error of YARN's": {signedWithKey, &ipc.Exception{Class: notFound, Message: "gone"}, good, notFound + ": gone"},
		"any other error":    {signedWithKey, errors.New("disk full"), good, ipc.RuntimeClass + ": disk full"},
	} {
		first, next := serve(t, c.password, c.failure), serve(t, nil, nil)
		got := try("allocate", first.then(next), c.held, 3)
		if failedOver := next.last.Load() != nil; c.thrown == "" && (!failedOver || got != "3") || c.thrown != "" && (failedOver || !strings.HasPrefix(got, "threw "+c.thrown)) {
			t.Errorf("%s: the client failed over: %t, and then: %s", name, failedOver, got)
		}
	}
}
