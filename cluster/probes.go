package cluster

import (
	"fmt"
	"net/http"
	"time"
)

// serveProbes answers /livez while the process runs, and /readyz while it can get calls to a leader.
func (r *replica) serveProbes(parts *closers) error {
	listener, err := listen("HTTP", r.HTTPListen)
	if err != nil {
		return err
	}
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, request *http.Request) {
		if r.Route().Ready() {
			ok(w, request)
		} else {
			http.Error(w, "no leader", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go func() { r.halt(server.Serve(listener)) }()
	parts.add(server.Close)
	return nil
}
