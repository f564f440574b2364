// Package rpc is the gRPC API: it tells who calls, gets each call to the
// leader, and translates between the wire and the scheduler.
//
// It holds no state of the cluster, and reaches a replica only through the
// interfaces in backend.go. Start with server.go.
package rpc

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"

	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/rpc/pki"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// ErrNotLeading means that a leader stopped before a call had committed. Every
// call may be repeated, so it then goes to the next leader.
var ErrNotLeading = errors.New("this replica is not leading")

// Replica is the server that the API belongs to.
type Replica interface {
	// Route says where calls must go now.
	Route() Route
	// View is what WatchLeader sends.
	View() *apipb.LeaderView
	// Access is the newest that this replica knows to be committed.
	Access() *logpb.Access
	Status(context.Context) *apipb.StatusResponse
	Describe(*apipb.DescribeRequest) *apipb.DescribeResponse
	Digest(ctx context.Context, index uint64) (string, error)
	ReadLog(*apipb.ReadLogRequest) (*apipb.ReadLogResponse, error)
	History(*apipb.HistoryRequest) *apipb.HistoryResponse
	Recall(*apipb.RecallRequest) *apipb.Recollection
	// SignIn makes a link to the console for a certificate whose key the caller has proved to hold.
	SignIn(ctx context.Context, cert *x509.Certificate, valid time.Duration) (*apipb.SignInResponse, error)
	// The rest are called only while the replica leads.
	WriteBackup(io.Writer) error
	// CopyState returns a copy of the committed state, which holds up nothing while it is made.
	CopyState() *state.State
	Verify(context.Context, Leader) (*apipb.VerifyResponse, error)
	Transfer(ctx context.Context, to string) error
	AddReplica(context.Context, Leader, *apipb.AddReplicaRequest) (voter bool, err error)
	RemoveReplica(ctx context.Context, name string) error
	// Revoke runs commit, unless the revocation would miss a node or cost the quorum. It counts its holder's connections to this replica.
	Revoke(ctx context.Context, revocation *logpb.Revocation, commit func() error) (connections int, err error)
}

// Route is the way to the leader. While there is none, Leader and Remote are nil.
type Route struct {
	// Leader is set if this replica leads, and has passed its barrier.
	Leader Leader
	// Remote is set if another replica leads.
	Remote grpc.ClientConnInterface
	// Valid ends when the route changes.
	Valid context.Context
}

// Ready reports whether there is a leader to send calls to.
func (r Route) Ready() bool { return r.Leader != nil || r.Remote != nil }

// Work is done on the leader's draft, under its lock.
type Work func(*scheduler.Scheduler) error

// Leader is one spell of leadership. Each method returns only when everything
// that its work saw or did has committed, and a majority has confirmed the leader since the call.
type Leader interface {
	// View does work that only reads.
	View(context.Context, Work) error
	// Await waits until ready holds, trying it again whenever the app changes, or until
	// the time is up. Unlike the others it confirms nothing, so a View or Update must follow.
	Await(ctx context.Context, app uint32, limit time.Duration, ready func(*scheduler.Scheduler) bool) error
	// Update does work that is harmless to repeat.
	Update(context.Context, Work) error
	// Beat is Update for a heartbeat. If it logs nothing, it waits a little to share its confirmation with others.
	Beat(context.Context, Work) error
	// Once does work once for a user's request id, and returns its outcome to every repeat.
	Once(ctx context.Context, user string, id *apipb.RequestId, work func(*scheduler.Scheduler) []byte) ([]byte, error)
	// Checkpoint makes every replica compute its digest at the index that it returns.
	Checkpoint(context.Context) (uint64, error)

	// Attach serves an agent's stream until it, or the leadership, ends.
	Attach(agent pki.Identity, stream grpc.BidiStreamingServer[apipb.Report, apipb.Orders]) error
	// QueryLogs passes a query to the agent of the node that locate names.
	QueryLogs(ctx context.Context, query *apipb.LogQuery, locate func(*scheduler.Scheduler) (node uint32, err error)) (*apipb.ReadLogsResponse, error)
	// DeliverLogs takes an agent's answer to a query.
	DeliverLogs(agent pki.Identity, answer *apipb.DeliverLogsRequest)
}
