package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/net/netutil"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"capstan/cluster/memory"
	"capstan/rpc/console"
	"capstan/rpc/wire"
)

// maxConsoleConnections keeps callers, who need no certificate to connect, from using up the replica's files.
const maxConsoleConnections = 1024

// ConsoleOptions configure the web console.
type ConsoleOptions struct {
	// Listen is its host:port. Empty turns it off.
	Listen string
	// Optional lets the replica run without a console if Listen is taken.
	Optional bool
	// URL is the origin at which browsers reach it. Empty means Listen, or for a wildcard this replica's host among the members.
	URL string
	// CertFile and KeyFile replace the replica's own certificate. Without them, a console on loopback speaks plain HTTP.
	CertFile, KeyFile string
}

// consolePort has a memory even if the console is off, since the other replicas' consoles draw on that.
type consolePort struct {
	listener net.Listener
	secure   bool
	handler  *console.Console
	memory   *memory.Memory
	// ready is closed once handler and memory are set.
	ready   chan struct{}
	storing sync.Mutex
}

func (r *replica) bindConsole(parts *closers) (*consolePort, error) {
	port := &consolePort{ready: make(chan struct{})}
	if r.console = port; r.Console.Listen == "" {
		return port, nil
	}
	listener, err := listen("the console", r.Console.Listen)
	if r.Console.Optional && errors.Is(err, syscall.EADDRINUSE) {
		r.Logger.Warn("this replica has no console, as its usual port is taken; set --console-listen", "address", r.Console.Listen)
		return port, nil
	} else if err != nil {
		return nil, err
	}
	parts.add(listener.Close)
	port.listener = netutil.LimitListener(listener, maxConsoleConnections)
	if port.secure = r.Console.CertFile != "" || !listener.Addr().(*net.TCPAddr).IP.IsLoopback(); !port.secure {
		return port, nil
	}
	port.listener = tls.NewListener(port.listener, &tls.Config{MinVersion: tls.VersionTLS13, NextProtos: []string{"h2", "http/1.1"}, GetCertificate: r.consoleCertificate})
	return port, nil
}

// consoleCertificate is asked at each handshake, so that a renewal needs no restart.
func (r *replica) consoleCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if r.Console.CertFile == "" {
		return &r.Credentials.ServerTLS().Certificates[0], nil
	}
	return r.Console.loadCertificate()
}

func (o ConsoleOptions) loadCertificate() (*tls.Certificate, error) {
	cert, certErr := readText(o.CertFile)
	key, keyErr := readText(o.KeyFile)
	pair, err := tls.X509KeyPair(cert, key)
	if err = cmp.Or(certErr, keyErr, err); err != nil {
		return nil, fmt.Errorf("cannot load the console's certificate from %s and %s: %w", o.CertFile, o.KeyFile, err)
	}
	return &pair, nil
}

// readText heeds a byte order mark, behind which PEM would miss the first block.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

func (r *replica) serveConsole(port *consolePort, start func(func())) {
	defer close(port.ready)
	stored := r.storedMemory()
	stored.Since = r.clock.now()
	port.memory = memory.New(stored.Since)
	port.memory.Merge("", stored)
	start(r.watchElections)
	start(r.remember)
	if port.listener == nil {
		return
	}
	port.handler = console.New(console.Options{
		Name: r.Name, Credentials: r.Credentials, Replica: r, API: r.peers.conn(r.Listen), Now: func() time.Time { return time.UnixMilli(r.clock.now()) },
	})
	server := &http.Server{
		Handler: port.handler, MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout: 2 * console.CallLimit, WriteTimeout: 2 * console.CallLimit, IdleTimeout: time.Minute,
		ErrorLog: r.Logger.Named("console").StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	context.AfterFunc(r.ctx, func() { _ = server.Close() })
	start(func() { r.halt(server.Serve(port.listener)) })
	r.Logger.Info("serving the console; sign in with `capstan ui`", "url", r.consoleURL())
}

// consoleURL is written as browsers write an origin. It has no host if the replica knows of none.
func (r *replica) consoleURL() string {
	port := r.console
	if port.listener == nil {
		return ""
	}
	host, _, _ := net.SplitHostPort(r.Console.Listen)
	if own, _ := r.memberNamed(r.Name); wire.IsWildcard(host) {
		if host, _, _ = net.SplitHostPort(own.hostPort); wire.IsWildcard(host) {
			host = ""
		}
	}
	_, number, _ := net.SplitHostPort(port.listener.Addr().String())
	scheme, usual := "http://", ":80"
	if port.secure {
		scheme, usual = "https://", ":443"
	}
	return cmp.Or(r.Console.URL, scheme+strings.TrimSuffix(net.JoinHostPort(strings.ToLower(host), number), usual))
}

// Consoles implements console.Replica.
func (r *replica) Consoles() map[string]string {
	urls := map[string]string{}
	for _, m := range r.members() {
		url := r.remembered().Console(m.name)
		if m.name == r.Name {
			url = r.consoleURL()
		}
		if url != "" && !strings.Contains(url, "://:") {
			urls[m.name] = url
		}
	}
	return urls
}
