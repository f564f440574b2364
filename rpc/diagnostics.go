package rpc

import (
	"context"
	"io"
	"time"

	"google.golang.org/grpc"

	"capstan/proto/apipb"
	"capstan/rpc/audit"
)

// MaxProfile is the longest that a caller can have the CPU profiled.
const MaxProfile = time.Minute

// A Diagnostic is one of a replica's files in a support bundle.
type Diagnostic struct {
	File  string
	Write func(io.Writer) error
}

// Diagnostics lists them. A CPU profile takes some time, unless that is zero or ctx ends.
type Diagnostics func(ctx context.Context, profile time.Duration) []Diagnostic

type diagnosticsService struct {
	apipb.UnimplementedDiagnosticsServer
	server *Server
}

func piecesOf(file string, stream grpc.ServerStreamingServer[apipb.FilePiece]) io.Writer {
	return pieceWriter(func(data []byte) error { return stream.Send(&apipb.FilePiece{File: file, Data: data}) })
}

func (d diagnosticsService) Collect(request *apipb.CollectRequest, stream grpc.ServerStreamingServer[apipb.FilePiece]) error {
	for _, part := range d.server.Diagnostics(stream.Context(), min(time.Duration(request.GetProfileMs())*time.Millisecond, MaxProfile)) {
		// The first piece makes a file that may stay empty.
		if err := stream.Send(&apipb.FilePiece{File: part.File}); err != nil {
			return err
		}
		if failure := part.Write(piecesOf(part.File, stream)); failure != nil {
			if err := stream.Send(&apipb.FilePiece{File: part.File, Error: failure.Error()}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d diagnosticsService) ReadAudit(request *apipb.ReadAuditRequest, stream grpc.ServerStreamingServer[apipb.FilePiece]) error {
	return audit.Copy(piecesOf("", stream), d.server.Trail.DataDir, time.UnixMilli(request.GetSinceMs()))
}
