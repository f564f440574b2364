package rest

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	dialLimit = 5 * time.Second
	// answerLimit is how long a master may think before it begins its reply.
	answerLimit = time.Minute
)

var errElsewhere = errors.New("the UI is not on the node where the master runs")

// destination returns the only address that may be dialled for a master's UI: its node's, at the port that it gave.
func (s *Server) destination(ctx context.Context, ui *url.URL, nodeHost, nodeIP string) (netip.AddrPort, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	ip, err := netip.ParseAddr(nodeIP)
	if ip = ip.Unmap(); err != nil || !strings.EqualFold(ui.Hostname(), nodeHost) && !resolvesTo(ctx, ui.Hostname(), ip) {
		return netip.AddrPort{}, errElsewhere
	}
	port, err := strconv.ParseUint(cmp.Or(ui.Port(), "80"), 10, 16)
	to := netip.AddrPortFrom(ip, uint16(port))
	switch {
	case ui.Scheme != "http":
		return to, errors.New("the UI speaks HTTPS, which this proxy does not")
	case err != nil || port == 0:
		return to, errors.New("the UI's port is not one that can be dialled")
	// A NodeManager chooses its own host name, and so could stand for any address.
	case !s.Site.Allows(ip) || !ip.IsGlobalUnicast() && !ip.IsLoopback():
		return to, errors.New("the master's node has an address outside the networks that --yarn-allow lists")
	case slices.ContainsFunc(slices.Concat(s.Reserved, s.Site.Addresses), func(own string) bool { return isAt(ctx, own, to) }):
		return to, errors.New("the master has named one of a Capstan server's own ports as its UI")
	}
	return to, nil
}

func resolvesTo(ctx context.Context, host string, ip netip.Addr) bool {
	found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // A name that is unknown is not the node's.
	return slices.ContainsFunc(found, func(other netip.Addr) bool { return other.Unmap() == ip })
}

// isAt reports whether dialling an address may reach what listens on a host:port.
func isAt(ctx context.Context, listening string, to netip.AddrPort) bool {
	host, port, err := net.SplitHostPort(listening)
	return err == nil && port == strconv.Itoa(int(to.Port())) && (isLocal(to.Addr()) || resolvesTo(ctx, host, to.Addr()))
}

func isLocal(ip netip.Addr) bool {
	own, err := net.InterfaceAddrs()
	return err != nil || ip.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}

// transportTo dials one address, whatever a request names.
func transportTo(r *http.Request, to netip.AddrPort) *http.Transport {
	dialer := net.Dialer{Timeout: dialLimit}
	// A master knows its proxies by the addresses of their web ports.
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		if from := local.AddrPort().Addr().Unmap(); from.Is4() == to.Addr().Is4() && from.IsLoopback() == to.Addr().IsLoopback() {
			dialer.LocalAddr = &net.TCPAddr{IP: local.IP}
		}
	}
	return &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", to.String())
		},
		DisableKeepAlives: true, DisableCompression: true, ResponseHeaderTimeout: answerLimit, MaxResponseHeaderBytes: maxHeaders,
	}
}
