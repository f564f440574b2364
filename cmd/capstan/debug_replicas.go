package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

type pieceStream = grpc.ServerStreamingClient[apipb.FilePiece]

// A sweep asks each replica in person, since each answers only for itself.
type sweep struct {
	credentials *pki.Credentials
	timeout     time.Duration
	status      *apipb.StatusResponse
}

// newSweep learns the replicas from any one of them, and needs no quorum.
func newSweep(ctx context.Context, c call) (s sweep, err error) {
	if s.credentials, err = pki.Load(c.settings.Credentials); err != nil {
		return s, err
	}
	// The servers check this too. Here it keeps a result of nothing but refusals from being written.
	if holder := s.credentials.Identity; holder.Role != pki.Admin {
		return s, fmt.Errorf("%s needs a certificate with the role admin, and that of %s has the role %s", c.cmd.CommandPath(), holder.Name, holder.Role)
	}
	if s.timeout, err = answerTimeout(c.cmd); err != nil {
		return s, err
	}
	if s.status, err = c.Status(ctx, &apipb.StatusRequest{}); err != nil {
		return s, err
	}
	if replicas := s.status.GetReplicas(); len(replicas) == 1 {
		// A server that is alone may know itself only by a wildcard.
		if host, _, _ := net.SplitHostPort(replicas[0].GetAddress()); wire.IsWildcard(host) {
			replicas[0].Address = c.settings.Servers[0]
		}
	}
	return s, nil
}

// each opens a stream at all replicas at once, and passes on the pieces one at a time. It returns what went wrong, by replica.
func (s sweep) each(ctx context.Context, open func(context.Context, apipb.DiagnosticsClient) (pieceStream, error), take func(replica string, piece *apipb.FilePiece)) (troubles []string) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, replica := range s.status.GetReplicas() {
		asking.Go(func() {
			err := s.ask(ctx, replica.GetAddress(), open, func(piece *apipb.FilePiece) {
				mu.Lock()
				defer mu.Unlock()
				if take(replica.GetName(), piece); piece.GetError() != "" {
					troubles = append(troubles, fmt.Sprintf("%s of %s: %s", piece.GetFile(), replica.GetName(), piece.GetError()))
				}
			})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				troubles = append(troubles, fmt.Sprintf("%s at %s: %s", replica.GetName(), replica.GetAddress(), status.Convert(err).Message()))
			}
		})
	}
	asking.Wait()
	return troubles
}

func (s sweep) ask(ctx context.Context, address string, open func(context.Context, apipb.DiagnosticsClient) (pieceStream, error), take func(*apipb.FilePiece)) error {
	conn, err := wire.Dial(address, s.credentials)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(s.timeout, func() { cancel(fmt.Errorf("it was silent for %v", s.timeout)) })
	defer silence.Stop()
	stream, err := open(ctx, apipb.NewDiagnosticsClient(conn))
	for err == nil {
		var piece *apipb.FilePiece
		if piece, err = stream.Recv(); err == nil {
			take(piece)
			silence.Reset(s.timeout)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
