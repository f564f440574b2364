//go:build hadoop

package wire

import (
	"errors"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/token"
)

const nodeProtocol = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"

func nodeToken(key []byte) *hadooppb.Token {
	identifier := &hadooppb.NMTokenIdentifier{AppAttemptId: attempt, NodeId: &hadooppb.NodeId{Host: new("n1"), Port: new(int32(1))}, KeyId: new(int32(1))}
	return must(token.NewSigner(token.NodeKind, key).Sign(identifier, "n1:1"))
}

func callOnce(t *testing.T, address string, login ipc.Login, method string, request, reply proto.Message) error {
	client, err := ipc.Dial(t.Context(), address, login)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Call(t.Context(), method, request, reply)
}

func classOf(err error) string {
	if exception, ok := errors.AsType[*ipc.Exception](err); ok {
		return exception.Class
	}
	return "no exception"
}

func TestOurClientLogsInAtHadoopsServer(t *testing.T) {
	simple, guarded := ask(t, "serve", []byte{}), ask(t, "serve", key)
	for name, c := range map[string]struct {
		address       string
		held          *hadooppb.Token
		user, refusal string
	}{
		"by name":          {simple, nil, "ana", ""},
		"a needless token": {simple, nodeToken(key), "ana", ""},
		"a token":          {guarded, nodeToken(key), "appattempt_1234_0007_000001", ""},
		"a forged token":   {guarded, nodeToken([]byte("another key")), "", ipc.SaslClass},
		"no token":         {guarded, nil, "", ipc.AccessControlClass},
	} {
		var reply hadooppb.StartContainersResponse
		err := callOnce(t, c.address, ipc.Login{Protocol: nodeProtocol, User: "ana", Token: c.held}, "startContainers", &hadooppb.StartContainersRequest{}, &reply)
		if c.refusal != "" && classOf(err) != c.refusal || c.refusal == "" && (err != nil || string(reply.ServicesMetaData[0].Value) != c.user) {
			t.Errorf("%s: got %v, %v", name, &reply, err)
		}
	}
}

func TestOurClientCallsHadoopsServerConcurrently(t *testing.T) {
	client := must(ipc.Dial(t.Context(), ask(t, "serve", key), ipc.Login{Protocol: nodeProtocol, Token: nodeToken(key)}))
	defer client.Close()
	var calls sync.WaitGroup
	for i := range int64(50) {
		calls.Go(func() {
			request, reply := &hadooppb.StopContainersRequest{}, &hadooppb.StopContainersResponse{}
			for range 100*i + 1 {
				request.ContainerId = append(request.ContainerId, &hadooppb.ContainerId{AppAttemptId: attempt, Id: &i})
			}
			if err := client.Call(t.Context(), "stopContainers", request, reply); err != nil || !proto.Equal(request, &hadooppb.StopContainersRequest{ContainerId: reply.SucceededRequests}) {
				t.Errorf("call %d got %d containers: %v", i, len(reply.SucceededRequests), err)
			}
		})
	}
	calls.Wait()
}

func TestOurExceptionsHaveHadoopsClasses(t *testing.T) {
	address := ask(t, "serve", []byte{})
	for _, c := range []struct {
		protocol, method string
		want             error
	}{
		{"unknown", "stopContainers", ipc.NoSuchProtocol("")},
		{nodeProtocol, "stopContainers", ipc.Undecodable(errors.ErrUnsupported)},
	} {
		// The request's first field should be a message, and is half of one.
		err := callOnce(t, address, ipc.Login{Protocol: c.protocol, User: "ana"}, c.method, wrapperspb.Bytes([]byte{0x0a}), &hadooppb.StopContainersResponse{})
		if classOf(err) != classOf(c.want) {
			t.Errorf("Hadoop answers %.300v, and we %v", err, c.want)
		}
	}
}
