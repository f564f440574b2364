package rest

import (
	"context"
	"errors"
	"hash/crc32"
	"net/url"

	"golang.org/x/sync/semaphore"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/view"
)

// Protocol marks a GatewayCall as this package's. Its method is then a key of routes.
const Protocol = "http"

// A call's headers are these, and the variables of its path.
const (
	queryHeader  = "query"
	formatHeader = "accept"
	bodyHeader   = "content-type"
	// These tell of the replica that was called.
	haStateHeader    = "ha-state"
	clusterIDHeader  = "cluster-id"
	clientPortHeader = "client-port"
)

// lanes bounds the long replies that are being put together. An address always takes the same one, so its flood leaves the others free.
const lanes = 8

// call is one request, on the leader.
type call struct {
	hadoop.Session
	request *apipb.GatewayCall
	query   url.Values
}

// NewGateway returns what answers on the leader. A call that is not the web port's goes to other.
func NewGateway(other rpc.Gateway) rpc.Gateway {
	var turns [lanes]*semaphore.Weighted
	for i := range turns {
		turns[i] = semaphore.NewWeighted(1)
	}
	return func(ctx context.Context, leader rpc.Leader, request *apipb.GatewayCall) (*apipb.GatewayReply, error) {
		if request.GetProtocol() != Protocol {
			return other(ctx, leader, request)
		}
		route, format := routes[request.GetMethod()], request.GetHeaders()[formatHeader]
		if route.long {
			turn := turns[crc32.ChecksumIEEE([]byte(request.GetAddress()))%lanes]
			if err := turn.Acquire(ctx, 1); err != nil {
				return nil, err
			}
			defer turn.Release(1)
		}
		answer, err := route.answer(ctx, leader, request)
		if errors.Is(err, rpc.ErrNotLeading) || err != nil && ctx.Err() != nil {
			return nil, err
		} else if err != nil {
			return refusal(format, err), nil
		}
		answer.compress = route.long
		return render(format, answer), nil
	}
}

func (r route) answer(ctx context.Context, leader rpc.Leader, request *apipb.GatewayCall) (reply, error) {
	if r.serve == nil {
		return reply{}, notImplemented.with("the leader runs a release of Capstan without %s; finish the upgrade", request.GetMethod())
	}
	query, err := url.ParseQuery(request.GetHeaders()[queryHeader])
	if err != nil && !r.foreignQuery {
		return reply{}, badRequest.with("cannot read the query: %v", err)
	}
	return r.serve(call{hadoop.NewSession(leader, request), request, query}, ctx)
}

func (c call) read(ctx context.Context, work func(view.View) error) error {
	return c.Read(ctx, c.Leader, work)
}

// variable returns a part of the path, or another of the headers.
func (c call) variable(name string) string { return c.request.GetHeaders()[name] }

// body decodes the request's.
func (c call) body() (*element, error) {
	return decode(c.variable(bodyHeader), c.request.GetRequest())
}

func (c call) link(path string) string { return "http://" + c.Web + path }
