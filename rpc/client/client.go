// Package client is the Go client of a Capstan cluster.
//
// It keeps a connection open to every replica, follows the leader, and repeats
// calls through elections. Each write carries a request id, so a repeat takes
// effect once. Start with Dial.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"capstan/proto/apipb"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

// ErrNoAnswer means that a call ran out of time, so a write may or may not have taken effect.
var ErrNoAnswer = errors.New("no answer")

const (
	// DefaultTimeout is several elections long.
	DefaultTimeout = 10 * time.Second
	// A request id outlives its call by idMargin, and must expire within the ten minutes that servers allow.
	idMargin, longestID = 30 * time.Second, 9 * time.Minute
	// retryPause keeps a call from spinning on a replica that refuses it at once.
	retryPause = 20 * time.Millisecond
)

// Options say how to reach a cluster.
type Options struct {
	// Servers holds the host:port of at least one replica. The others are learnt from it.
	Servers     []string
	Credentials *pki.Credentials
	// Timeout bounds each call, on top of any wait that the call asks for. Zero means DefaultTimeout.
	Timeout time.Duration
}

// Client calls a cluster. It is safe for concurrent use, and is a grpc.ClientConnInterface.
type Client struct {
	apipb.AppsClient
	apipb.MastersClient
	apipb.ClusterClient
	apipb.RaftClient
	apipb.AccessClient

	options Options
	ctx     context.Context
	stop    context.CancelFunc
	watches sync.WaitGroup

	mu       sync.Mutex
	replicas []*replica
	target   *target
	// cluster is the identity of the first that calls went to. They never go to another.
	cluster int64
	// epoch is the latest that a replica of that cluster has told of.
	epoch int64
	// changed is closed and replaced whenever a replica's view changes.
	changed chan struct{}
}

// Dial starts connecting to the replicas, and does not wait for them.
func Dial(options Options) (*Client, error) {
	if len(options.Servers) == 0 {
		return nil, errors.New("no server address was given")
	}
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	c := &Client{options: options, changed: make(chan struct{})}
	c.AppsClient, c.MastersClient = apipb.NewAppsClient(c), apipb.NewMastersClient(c)
	c.ClusterClient, c.RaftClient, c.AccessClient = apipb.NewClusterClient(c), apipb.NewRaftClient(c), apipb.NewAccessClient(c)
	c.ctx, c.stop = context.WithCancel(context.Background())
	var err error
	c.mu.Lock()
	for _, address := range options.Servers {
		err = errors.Join(err, c.add(address))
	}
	c.mu.Unlock()
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends all calls and connections.
func (c *Client) Close() {
	c.stop()
	c.watches.Wait()
}

// Invoke makes a unary call, and repeats it until some replica gives an answer or the time is up.
func (c *Client) Invoke(caller context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	var wait time.Duration
	if waiting, ok := request.(interface{ GetWaitMs() uint32 }); ok {
		wait = time.Duration(waiting.GetWaitMs()) * time.Millisecond
	}
	limit, waitEnds := c.options.Timeout+wait, time.Now().Add(wait)
	ctx, cancel := context.WithTimeout(caller, limit)
	defer cancel()
	for {
		target, err := c.awaitTarget(ctx)
		if err != nil {
			return c.explain(caller, err)
		}
		request = withRequestID(request, c.clusterNow(target.replica).Add(min(limit+idMargin, longestID)))
		if wait > 0 {
			// Were each repeat to wait in full, a few elections would use up the time.
			request = with(request.(proto.Message), "wait_ms", protoreflect.ValueOfUint32(uint32(max(time.Until(waitEnds).Round(time.Millisecond), 0).Milliseconds())))
		}
		attempt, done := wire.Within(ctx, target.ctx)
		err = target.conn.Invoke(attempt, method, request, reply, options...)
		done()
		// A replica may see the deadline pass a moment before this process does.
		if code := status.Code(err); code != codes.Unavailable && code != codes.Canceled && code != codes.DeadlineExceeded {
			return err
		}
		select {
		case <-target.ctx.Done():
		case <-time.After(retryPause):
		case <-ctx.Done():
		}
	}
}

// NewStream waits for a replica, and opens a stream that is cancelled when another replica would serve better.
func (c *Client) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	target, err := c.awaitTarget(ctx)
	if err != nil {
		return nil, err
	}
	ctx, done := wire.Within(ctx, target.ctx)
	return target.conn.NewStream(ctx, desc, method, append(options, grpc.OnFinish(func(error) { done() }))...)
}

// withRequestID returns a copy of a write with a new request id, unless it has one.
func withRequestID(request any, expires time.Time) any {
	write, ok := request.(interface {
		proto.Message
		GetRequestId() *apipb.RequestId
	})
	if !ok || write.GetRequestId() != nil {
		return request
	}
	id := &apipb.RequestId{Id: []byte(rand.Text()), Expires: expires.UnixMilli()}
	return with(write, "request_id", protoreflect.ValueOfMessage(id.ProtoReflect()))
}

// with returns a copy of a request, with one field set.
func with(request proto.Message, field protoreflect.Name, value protoreflect.Value) proto.Message {
	own := proto.Clone(request).ProtoReflect()
	own.Set(own.Descriptor().Fields().ByName(field), value)
	return own.Interface()
}

// explain turns the end of a call's time into an error that says what the replicas were doing.
func (c *Client) explain(caller context.Context, err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if caller.Err() != nil {
		return fmt.Errorf("%w in time: %s", ErrNoAnswer, c.Diagnose())
	}
	return fmt.Errorf("%w within %v: %s", ErrNoAnswer, c.options.Timeout, c.Diagnose())
}
