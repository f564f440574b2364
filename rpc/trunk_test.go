package rpc

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
)

const heldCalls = 50

// backwards gathers calls, and answers the last first. It hangs up on the method "break", and refuses the odd ones.
type backwards struct {
	apipb.UnimplementedGatewayServer
}

func (backwards) PassMany(stream grpc.BidiStreamingServer[apipb.NumberedCall, apipb.NumberedReply]) error {
	var held []*apipb.NumberedCall
	for len(held) < heldCalls {
		in, err := stream.Recv()
		if err != nil || in.GetCall().GetMethod() == "break" {
			return err
		}
		held = append(held, in)
	}
	for _, in := range slices.Backward(held) {
		method := in.GetCall().GetMethod()
		reply := &apipb.NumberedReply{Number: in.GetNumber(), Reply: &apipb.GatewayReply{Body: []byte(method)}}
		if n, _ := strconv.Atoi(method); n%2 == 1 {
			reply = &apipb.NumberedReply{Number: in.GetNumber(), Code: uint32(codes.Internal), Error: []byte(method)}
		}
		if err := stream.Send(reply); err != nil {
			return err
		}
	}
	<-stream.Context().Done()
	return nil
}

func TestATrunkOpensAgainAfterABreakAndGivesEachCallerItsOwnAnswer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	apipb.RegisterGatewayServer(server, backwards{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()

	var lines trunks
	route := Route{Remote: conn, Valid: t.Context()}
	if _, err := lines.pass(t.Context(), route, &apipb.GatewayCall{Method: "break"}); !errors.Is(err, ErrNotLeading) {
		t.Fatalf("a call on a broken trunk gave %v, and would not be repeated", err)
	}
	var callers sync.WaitGroup
	for n := range heldCalls {
		callers.Go(func() {
			method := strconv.Itoa(n)
			reply, err := lines.pass(t.Context(), route, &apipb.GatewayCall{Method: method})
			refused := status.Code(err) == codes.Internal && status.Convert(err).Message() == method
			if n%2 == 1 && !refused || n%2 == 0 && (err != nil || string(reply.GetBody()) != method) {
				t.Errorf("call %d got %v, %v", n, reply, err)
			}
		})
	}
	callers.Wait()
	lines.newest.waiting.Range(func(number, _ any) bool {
		t.Errorf("call %v is still remembered", number)
		return true
	})
}
