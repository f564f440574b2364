package cluster

import (
	"context"
	"fmt"
	"net"

	"capstan/proto/apipb"
	"capstan/rpc/hadoop"
)

// hadoopPorts are bound before Raft runs, and served once the API is.
type hadoopPorts struct {
	front     *hadoop.Front
	listeners []net.Listener
}

func (r *replica) bindHadoop(parts *closers) (*hadoopPorts, error) {
	ports := &hadoopPorts{front: &hadoop.Front{
		Site: r.Site, Logger: r.Logger.Named("hadoop"),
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
	return ports, nil
}

func (r *replica) serveHadoop(ports *hadoopPorts, start func(func())) {
	for i, listener := range ports.listeners {
		port := ports.front.Ports()[i]
		r.Logger.Info("serving "+port.Purpose+", without authentication", "address", listener.Addr())
		start(func() { r.halt(ports.front.Serve(r.ctx, port, listener)) })
	}
}
