// Package wire holds the gRPC settings on which clients and servers must agree.
package wire

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"capstan/rpc/pki"
)

const (
	// MaxRequestBytes bounds each message that a server takes.
	MaxRequestBytes = 16 << 20
	// MaxReplyBytes leaves room for the largest page that a server sends.
	MaxReplyBytes = 64 << 20
	// pingInterval is the shortest that gRPC allows. It only clears out dead connections; failover does not wait for it.
	pingInterval = 10 * time.Second
	// maxStreams bounds the calls in progress on one connection.
	maxStreams = 4096
	// Fixed windows spare each message the ping with which gRPC would size them. They allow 100 MB/s at a round trip of 10 ms.
	streamWindow, connectionWindow = 1 << 20, 4 << 20
	// readBuffer is none, since TLS has one.
	readBuffer = 0
)

// Dial starts connecting to one replica, and reconnects soon after it restarts.
func Dial(address string, creds *pki.Credentials) (*grpc.ClientConn, error) {
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 50*time.Millisecond, time.Second
	// The passthrough scheme resolves the name at each attempt, where gRPC's own resolver would keep an address for 30 s.
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(renewing{credentials.NewTLS(creds.ClientTLS()), creds}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 5 * time.Second}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingInterval, PermitWithoutStream: true}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxReplyBytes)),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connectionWindow), grpc.WithReadBufferSize(readBuffer),
		grpc.WithIdleTimeout(0),
		grpc.WithNoProxy(),
	)
	if err == nil {
		conn.Connect()
	}
	return conn, err
}

// renewing makes each connection with the credentials as they are then.
type renewing struct {
	credentials.TransportCredentials
	creds *pki.Credentials
}

func (r renewing) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(r.creds.ClientTLS()).ClientHandshake(ctx, authority, raw)
}

func (r renewing) Clone() credentials.TransportCredentials { return r }

// ServerOptions returns the server's side of the settings in Dial.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 3 * pingInterval, Timeout: pingInterval}),
		grpc.MaxRecvMsgSize(MaxRequestBytes),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow), grpc.ReadBufferSize(readBuffer),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.ConnectionTimeout(pingInterval),
	}
}

// Pause waits between two tries, and reports false if the context ends first.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// Within returns a context that ends with parent or with limit, and a function that releases it.
func Within(parent, limit context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(parent)
	stop := context.AfterFunc(limit, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// IsWildcard reports whether a host stands for every address of the machine.
func IsWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
