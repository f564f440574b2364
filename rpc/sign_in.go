package rpc

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"capstan/proto/apipb"
	"capstan/scheduler"
)

const maxLinkLife = 10 * time.Minute

// SignIn goes by the connection, whose handshake has proved the key, and never by a forwarded identity.
func (a accessService) SignIn(ctx context.Context, request *apipb.SignInRequest) (*apipb.SignInResponse, error) {
	valid := time.Duration(request.GetValidSeconds()) * time.Second
	if valid == 0 || valid > maxLinkLife {
		return nil, fmt.Errorf("%w: a link can be valid for 1s to %v, not %v", scheduler.ErrInvalid, maxLinkLife, valid)
	}
	remote, _ := peer.FromContext(ctx)
	return a.replica.SignIn(ctx, remote.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0], valid)
}
