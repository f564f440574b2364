package client

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

// loneLeader is a cluster of one, whose clock a test can move.
type loneLeader struct {
	apipb.UnimplementedRaftServer
	apipb.UnimplementedAppsServer
	address string
	ahead   atomic.Int64 // a time.Duration
}

func (l *loneLeader) now() int64 { return time.Now().Add(time.Duration(l.ahead.Load())).UnixMilli() }

func (l *loneLeader) WatchLeader(_ *apipb.WatchLeaderRequest, stream grpc.ServerStreamingServer[apipb.LeaderView]) error {
	for {
		if err := stream.Send(&apipb.LeaderView{Name: "s1", Leader: "s1", Term: 1, Now: l.now()}); err != nil || !wire.Pause(stream.Context(), 5*time.Millisecond) {
			return err
		}
	}
}

func (l *loneLeader) KillApp(_ context.Context, request *apipb.KillAppRequest) (*apipb.App, error) {
	if life := request.RequestId.Expires - l.now(); life < 0 || life > (10*time.Minute).Milliseconds() {
		return nil, status.Errorf(codes.InvalidArgument, "the id has %d ms to live", life)
	}
	return &apipb.App{}, nil
}

// ListRuns loses its leadership at the end of every wait.
func (l *loneLeader) ListRuns(ctx context.Context, request *apipb.ListRunsRequest) (*apipb.ListRunsResponse, error) {
	if request.WaitMs > 0 {
		wire.Pause(ctx, time.Duration(request.WaitMs)*time.Millisecond)
		return nil, status.Error(codes.Unavailable, "not leading")
	}
	return &apipb.ListRunsResponse{}, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startLeader(t *testing.T, authority *pki.Authority) *loneLeader {
	own := must(authority.Issue(pki.Identity{Role: pki.Server, Name: "s1"}, nil, 0))
	server, listener := grpc.NewServer(grpc.Creds(credentials.NewTLS(own.ServerTLS()))), must(net.Listen("tcp", "127.0.0.1:0"))
	l := &loneLeader{address: listener.Addr().String()}
	apipb.RegisterRaftServer(server, l)
	apipb.RegisterAppsServer(server, l)
	go func() { _ = server.Serve(listener) }() // It fails only if the test ends first.
	t.Cleanup(server.Stop)
	return l
}

func dial(t *testing.T, authority *pki.Authority, servers ...string) *Client {
	c := must(Dial(Options{Servers: servers, Credentials: must(authority.Issue(pki.Identity{Role: pki.User, Name: "ana"}, nil, 0))}))
	t.Cleanup(c.Close)
	return c
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func TestRequestIDsFollowTheClustersClock(t *testing.T) {
	authority := must(pki.NewAuthority())
	leader := startLeader(t, authority)
	c := dial(t, authority, leader.address)
	for _, ahead := range []time.Duration{-time.Hour, time.Hour, 0} {
		leader.ahead.Store(int64(ahead))
		eventually(t, "a write is taken by a clock that is ahead by "+ahead.String(), func() bool {
			_, err := c.KillApp(t.Context(), &apipb.KillAppRequest{})
			return err == nil
		})
	}
}

func TestARepeatedCallWaitsOnlyForWhatIsLeftOfItsWait(t *testing.T) {
	authority := must(pki.NewAuthority())
	request := &apipb.ListRunsRequest{WaitMs: 300}
	if _, err := dial(t, authority, startLeader(t, authority).address).ListRuns(t.Context(), request); err != nil || request.WaitMs != 300 {
		t.Fatalf("got %v, and the caller's request is now %v", err, request)
	}
}

func TestForeignCredentialsAreBlamed(t *testing.T) {
	leader, foreign := startLeader(t, must(pki.NewAuthority())), must(pki.NewAuthority())
	if _, err := dial(t, foreign, leader.address).KillApp(t.Context(), &apipb.KillAppRequest{}); status.Code(err) != codes.Unauthenticated {
		t.Errorf("with one replica: %v", err)
	}
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = silent.Close() }) // It has accepted nothing.
	c := dial(t, foreign, silent.Addr().String(), leader.address)
	eventually(t, "they are blamed though another replica is silent", func() bool { return strings.HasPrefix(c.Diagnose(), "TLS with "+leader.address) })
}
