package rpc

import (
	"context"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"capstan/proto/apipb"
)

// SignIn goes by the connection, whose handshake has proved the key, and never by a forwarded identity.
func (a accessService) SignIn(ctx context.Context, _ *apipb.SignInRequest) (*apipb.SignInResponse, error) {
	remote, _ := peer.FromContext(ctx)
	return a.replica.SignIn(ctx, remote.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0])
}
