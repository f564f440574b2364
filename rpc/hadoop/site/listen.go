package site

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// refusalPause keeps a scanner from filling the log.
const refusalPause = time.Minute

// ParseNetworks reads a list such as 10.0.0.0/8,192.168.1.7, in which an address stands for itself.
func ParseNetworks(text string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		network, err := netip.ParsePrefix(item)
		if ip, notIP := netip.ParseAddr(item); notIP == nil {
			network, err = ip.Prefix(ip.BitLen())
		}
		if err != nil || network.Addr().Is4In6() {
			return nil, fmt.Errorf("%q is not a network; write it like 10.0.0.0/16", item)
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}

// Listen opens a Hadoop port, which hands on only the connections from the allowed networks.
func (s *Site) Listen(address string) (net.Listener, error) {
	// The name is resolved once, so that the address that is checked is the one that is bound.
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w; correct the address in %s", address, err, s.folder)
	}
	if len(s.allowed) == 0 && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("will not listen on %s for everyone: Hadoop's simple authentication believes any name, "+
			"so whoever connects can run code on the NodeManagers; list the networks that may with --yarn-allow", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("cannot open a Hadoop port: %w; stop whatever holds it, such as the old ResourceManager, or correct the address in %s", err, s.folder)
	}
	return &gate{Listener: listener, site: s}, nil
}

// Allows reports whether an address may connect.
func (s *Site) Allows(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	return len(s.allowed) == 0 && ip.IsLoopback() || slices.ContainsFunc(s.allowed, func(network netip.Prefix) bool { return network.Contains(ip) })
}

type gate struct {
	net.Listener
	site *Site
	// quietUntil is in Unix nanoseconds.
	quietUntil atomic.Int64
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if from, ok := conn.RemoteAddr().(*net.TCPAddr); ok && g.site.Allows(from.AddrPort().Addr()) {
			return conn, nil
		}
		if now := time.Now(); now.UnixNano() > g.quietUntil.Load() {
			g.quietUntil.Store(now.Add(refusalPause).UnixNano())
			g.site.logger.Warn("closed a connection from outside --yarn-allow", "from", conn.RemoteAddr(), "to", g.Addr())
		}
		_ = conn.Close()
	}
}
