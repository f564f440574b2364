// Package ipc speaks Hadoop IPC, as a server and as a client, with simple authentication or with
// a token over SASL DIGEST-MD5.
//
// It carries calls and exceptions, and knows nothing of the protocols on top. Nothing is encrypted,
// and simple authentication believes whatever name a caller gives. Start with connection.go.
package ipc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"capstan/rpc/wire"
)

// acceptPause lets a process that is out of file descriptors get some back.
const acceptPause = 100 * time.Millisecond

// Caller is who opened a connection.
type Caller struct {
	// User is the name that the caller gave, or for a proxy user the one it acts for. It is empty with a token.
	User string
	// Token is the identifier of the token that the caller has proved to hold, if any.
	Token  []byte
	Remote netip.AddrPort
}

// Call is one request. Its handler may keep Request.
type Call struct {
	Caller
	Protocol, Method string
	Request          []byte
}

// Options say what a server does. Both functions are called concurrently. An *Exception that either
// returns reaches the client as it is, a context's error as StandbyClass, and any other as RuntimeClass.
type Options struct {
	// Handle returns the encoded reply. Its context ends when the connection closes.
	Handle func(context.Context, Call) ([]byte, error)
	// Password returns the password of a token. If it is set, every caller needs a token; if not, none does.
	// It may wait, for a leader say, until its context ends after a minute.
	Password func(ctx context.Context, identifier []byte) ([]byte, error)
	Logger   hclog.Logger
}

type server struct {
	Options
	limits      limits
	calls       slots
	requests    budget
	unreadBytes atomic.Int64
	// running counts the goroutines of connections and of calls.
	running sync.WaitGroup
}

// Serve answers calls until ctx ends. It then closes the listener and all connections, waits for the
// handlers and returns nil.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	return newServer(options, standardLimits).serve(ctx, listener)
}

func newServer(options Options, limits limits) *server {
	if options.Logger == nil {
		options.Logger = hclog.NewNullLogger()
	}
	return &server{Options: options, limits: limits, calls: make(slots, limits.calls), requests: budget{free: limits.requestBytes}}
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	defer s.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.running.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})
	open := make(slots, s.limits.connections)
	for ctx.Err() == nil {
		if err := open.take(ctx, s.limits.stallTime); err != nil {
			if ctx.Err() == nil {
				s.Logger.Warn("new connections are waiting, because the port has as many as it allows", "address", listener.Addr(), "limit", s.limits.connections)
			}
			continue
		}
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.running.Go(func() {
				defer open.release()
				s.serveConnection(ctx, socket)
			})
		case ctx.Err() != nil:
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accepting connections on %s: %w", listener.Addr(), err)
		default:
			open.release()
			s.Logger.Warn("cannot accept a connection", "address", listener.Addr(), "error", err)
			wire.Pause(ctx, acceptPause)
		}
	}
	return nil
}

// contain, when deferred, turns a panic into an error for the one caller.
func (s *server) contain(what string, err *error) {
	if cause := recover(); cause != nil {
		s.Logger.Error("panic", "in", what, "cause", cause, "stack", string(debug.Stack()))
		*err = exceptionf(RuntimeClass, "internal error in %s; see the server's log", what)
	}
}
