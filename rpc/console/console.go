// Package console serves the web console: its files, its sessions, and a bridge from JSON to the API.
//
// It decides who calls, and never what they may do: each call goes to the replica's
// own API under the user's identity. The page is in assets, from main.js. Start with New.
package console

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"time"

	"google.golang.org/grpc"

	"capstan/proto/logpb"
	"capstan/rpc/pki"
)

//go:embed assets
var assets embed.FS

// Replica is the server that a console belongs to.
type Replica interface {
	// Access is the newest that the replica knows to be committed.
	Access() *logpb.Access
	// Consoles gives the URL of each replica's console, by its name.
	Consoles() map[string]string
	// SignedOut says when a user last signed out, or 0. Times are Unix milliseconds.
	SignedOut(user string) int64
	// SignOut records that, and tells the replicas that it can reach.
	SignOut(ctx context.Context, user string, at int64)
}

// Options configure a console.
type Options struct {
	// Name and Credentials are the replica's.
	Name        string
	Credentials *pki.Credentials
	Replica     Replica
	// API is a connection to the replica's own API, made with its credentials.
	API grpc.ClientConnInterface
	// Now is the cluster's clock.
	Now func() time.Time
}

// A Console is an http.Handler.
type Console struct {
	http.Handler
	options Options
	links   links
}

// New returns a console, which the caller must serve over TLS or on loopback.
func New(options Options) *Console {
	c := &Console{options: options}
	files, _ := fs.Sub(assets, "assets") // It fails only for a malformed name.
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.Handle("POST /api/sign-in", endpoint(c.signIn))
	mux.Handle("POST /api/session", c.signedIn(c.describeSession))
	mux.Handle("POST /api/link", c.signedIn(c.linkAgain))
	mux.Handle("POST /api/sign-out", c.signedIn(c.signOut))
	for name, m := range methods {
		mux.Handle("POST /api/"+name, c.signedIn(c.bridge(m)))
	}
	c.Handler = c.guard(mux)
	return c
}
