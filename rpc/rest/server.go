// Package rest is the ResourceManager's web port: YARN's REST API, /jmx, the apps' pages, and the proxy to their masters.
//
// The replica that is called checks and routes a request (server.go), and gets it to the leader, where its gateway
// translates it for the packages hadoop and view (gateway.go). Start with routes.go.
package rest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc/hadoop"
)

const (
	maxBody        = 2 << 20
	maxHeaders     = 32 << 10
	maxConnections = 1024
	readLimit      = 30 * time.Second
	// replyLimit is from the end of a request's headers to the end of its reply.
	replyLimit = 2 * time.Minute
)

// Server is one replica's web port.
type Server struct {
	*hadoop.Front
	// Reserved has the host:port of the servers' other ports, which the proxy must never reach.
	Reserved []string
}

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return ctx }, MaxHeaderBytes: maxHeaders,
		ReadHeaderTimeout: readLimit / 3, ReadTimeout: readLimit, WriteTimeout: replyLimit, IdleTimeout: readLimit,
		ErrorLog: s.Logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(netutil.LimitListener(listener, maxConnections)); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern := range routes {
		if pattern != findMasterRoute {
			meter := s.Meters.For("rest", pattern, true)
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { write(w, r, s.observed(r, pattern, meter)) })
		}
	}
	mux.HandleFunc("GET /proxy/{path...}", s.proxy)
	// Hadoop's clients fetch their cookie in this way. A browser's preflight is refused before it gets here.
	mux.HandleFunc("OPTIONS /", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { refuse(w, r, unrouted(mux, r)) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "SAMEORIGIN")
		// Hadoop overlooks doubled and trailing slashes.
		if !strings.HasPrefix(r.URL.Path, proxyPrefix) {
			r.URL.Path = path.Clean("/" + r.URL.Path)
		}
		if !s.admit(w, r, mux) {
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), replyLimit)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}

// ask has the leader answer a request. Whatever goes wrong is a reply too.
func (s *Server) ask(r *http.Request, request *apipb.GatewayCall) *apipb.GatewayReply {
	for {
		role := s.haState()
		request.Headers[haStateHeader] = role
		reply, err := s.Pass(r.Context(), request)
		if status.Code(err) == codes.ResourceExhausted {
			return render(formatOf(r), failure(tooMany.with("%s", status.Convert(err).Message())))
		} else if err != nil {
			return render(formatOf(r), failure(standby.with("%s", status.Convert(err).Message())))
		}
		// A read that was held through an election may tell the role wrongly.
		if !reads(r) || role == s.haState() {
			return reply
		}
	}
}

// haState has only the leader ACTIVE, so that whoever adds up the active servers counts the cluster once.
func (s *Server) haState() string {
	if leads, _ := s.Role(); leads {
		return "ACTIVE"
	}
	return "STANDBY"
}

func (s *Server) callOf(r *http.Request, pattern string) (*apipb.GatewayCall, error) {
	user, err := s.userOf(r)
	if err != nil {
		return nil, err
	}
	from, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return nil, err
	}
	request := s.NewCall(r.Context(), user, from.Addr())
	request.Protocol, request.Method = Protocol, pattern
	request.Headers = map[string]string{
		queryHeader: r.URL.RawQuery, formatHeader: formatOf(r), bodyHeader: r.Header.Get("Content-Type"), clusterIDHeader: s.Site.ClusterID, clientPortHeader: s.Site.Client,
	}
	for _, name := range pathVariables {
		request.Headers[name] = r.PathValue(name)
	}
	for name, value := range request.Headers {
		request.Headers[name] = strings.ToValidUTF8(value, "\uFFFD")
	}
	if reads(r) {
		return request, nil
	}
	request.Request, err = io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge.with("a request's body can have %d MiB", maxBody>>20)
	} else if err != nil {
		return nil, badRequest.with("cannot read the request's body: %v", err)
	}
	return request, nil
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	write(w, r, render(formatOf(r), failure(err)))
}

func write(w http.ResponseWriter, r *http.Request, reply *apipb.GatewayReply) {
	for name, value := range reply.GetHeaders() {
		w.Header().Set(name, value)
	}
	w.Header().Del(refusalHeader)
	var body io.Reader = bytes.NewReader(reply.GetBody())
	if w.Header().Get("Content-Encoding") != "" && !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Del("Content-Encoding")
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			refuse(w, r, err)
			return
		}
	}
	w.WriteHeader(int(reply.GetStatus()))
	_, _ = io.Copy(w, body) // Only the caller's leaving can make it fail.
}
