package console

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/rpc"
	"capstan/rpc/pki"
)

const (
	// SessionLife is how long a sign-in lasts, unless the certificate ends first.
	SessionLife = 12 * time.Hour
	sealPurpose = "capstan console session"
)

// claims are what a token says. One replica seals them, and any can check them alone.
type claims struct {
	Certificate []byte
	// Began is in Unix milliseconds.
	Began int64
}

// A session is claims that hold now.
type session struct {
	claims
	user pki.Holder
}

// userCall answers the body of a request from someone who is signed in.
type userCall func(ctx context.Context, s session, body []byte) (any, error)

func (c *Console) signIn(_ *http.Request, body []byte) (any, error) {
	var request struct{ Code string }
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	granted, valid := c.links.take(request.Code, c.options.Now())
	if !valid {
		return nil, status.Error(codes.Unauthenticated, "this link has expired, has been used, or was not made by this replica")
	}
	if _, err := c.check(granted); err != nil {
		return nil, status.Error(codes.Unauthenticated, err.Error())
	}
	token, err := c.seal(granted)
	return map[string]string{"token": token}, err
}

func (c *Console) seal(granted claims) (token string, err error) {
	message, err := json.Marshal(granted)
	if err != nil {
		return "", err
	}
	sealed, err := c.options.Credentials.Seal(sealPurpose, message)
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(sealed)
	return base64.RawURLEncoding.EncodeToString(encoded), err
}

func (c *Console) unseal(token string) (session, error) {
	var sealed pki.Sealed
	if encoded, err := base64.RawURLEncoding.DecodeString(token); err != nil || json.Unmarshal(encoded, &sealed) != nil {
		return session{}, errors.New("you are not signed in")
	}
	var granted claims
	sealer, err := c.options.Credentials.SealerOf(sealPurpose, sealed)
	if err != nil || sealer.Role != pki.Server || c.revoked(sealer) || json.Unmarshal(sealed.Message, &granted) != nil {
		return session{}, errors.New("no current server of this cluster vouches for this session")
	}
	return c.check(granted)
}

func (c *Console) check(granted claims) (session, error) {
	user, err := c.options.Credentials.HolderOf(granted.Certificate)
	switch {
	case err != nil:
		err = fmt.Errorf("your certificate is no longer good: %w", err)
	case user.Role != pki.User && user.Role != pki.Admin:
		err = errors.New("only users and admins can sign in")
	case c.revoked(user):
		err = errors.New("your certificate has been revoked")
	case c.options.Now().After(time.UnixMilli(granted.Began).Add(SessionLife)):
		err = errors.New("your session has expired")
	case granted.Began <= c.options.Replica.SignedOut(user.Name):
		err = errors.New("you have signed out")
	}
	return session{granted, user}, err
}

func (c *Console) revoked(holder pki.Holder) bool {
	return rpc.Revoked(c.options.Replica.Access(), holder.Identity, pki.IssuanceOf(holder.Certificate))
}

func (c *Console) signedIn(call userCall) endpoint {
	return func(r *http.Request, body []byte) (any, error) {
		s, err := c.unseal(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if err != nil {
			return nil, status.Error(codes.Unauthenticated, err.Error())
		}
		return call(rpc.CalledFrom(r.Context(), r.RemoteAddr), s, body)
	}
}

func (c *Console) describeSession(_ context.Context, s session, _ []byte) (any, error) {
	return map[string]any{
		"user": s.user.Name, "role": s.user.Role, "replica": c.options.Name, "consoles": c.options.Replica.Consoles(), "now": c.options.Now().UnixMilli(),
	}, nil
}

// linkAgain lets a page move to this replica's address. The session does not get any longer.
func (c *Console) linkAgain(_ context.Context, s session, _ []byte) (any, error) {
	return map[string]string{"code": c.links.add(s.user.Name, s.claims, c.options.Now(), CallLimit)}, nil
}

// signOut ends all of the user's sessions, which takes one number to remember.
func (c *Console) signOut(ctx context.Context, s session, _ []byte) (any, error) {
	c.options.Replica.SignOut(ctx, s.user.Name, max(c.options.Now().UnixMilli(), s.Began))
	return struct{}{}, nil
}
