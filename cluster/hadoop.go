package cluster

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/hadoop"
	"capstan/rpc/rest"
)

// hadoopPorts are bound before Raft runs, and served once the API is.
type hadoopPorts struct {
	front     *hadoop.Front
	listeners []net.Listener
	web       net.Listener
}

func (r *replica) bindHadoop(parts *closers) (*hadoopPorts, error) {
	ports := &hadoopPorts{front: &hadoop.Front{
		Site: r.Site, Logger: r.Logger.Named("hadoop"), Observers: r.observers,
		Pass: func(ctx context.Context, call *apipb.GatewayCall) (*apipb.GatewayReply, error) {
			return r.api.Pass(ctx, call)
		},
		Role: func() (leads, ready bool) {
			route := r.Route()
			return route.Leader != nil, route.Ready()
		},
	}}
	if r.Site == nil {
		return ports, nil
	}
	for _, port := range ports.front.Ports() {
		listener, err := r.Site.Listen(port.Address)
		if err != nil {
			return nil, fmt.Errorf("cannot serve %s: %w", port.Purpose, err)
		}
		parts.add(listener.Close)
		ports.listeners = append(ports.listeners, listener)
	}
	var err error
	if ports.web, err = r.Site.Listen(r.Site.Web); err != nil {
		return nil, fmt.Errorf("cannot serve YARN's web pages: %w", err)
	}
	parts.add(ports.web.Close)
	return ports, nil
}

// newGateway answers on the leader, whether or not its own Hadoop ports are open.
func newGateway() rpc.Gateway { return rest.NewGateway(hadoop.Serve) }

func (r *replica) serveHadoop(ports *hadoopPorts, start func(func())) {
	if ports.web != nil {
		web := &rest.Server{Front: ports.front, Reserved: slices.AppendSeq([]string{r.Listen, r.HTTPListen, r.gossip.Address()}, maps.Values(r.Peers))}
		r.Logger.Info("serving YARN's web pages, without authentication", "address", ports.web.Addr())
		start(func() { r.halt(web.Serve(r.ctx, ports.web)) })
	}
	for i, listener := range ports.listeners {
		port := ports.front.Ports()[i]
		r.Logger.Info("serving "+port.Purpose+", without authentication", "address", listener.Addr())
		start(func() { r.halt(ports.front.Serve(r.ctx, port, listener)) })
	}
}
