package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	// maxReadyLag is a few seconds' entries at full load.
	maxReadyLag = 1000
	httpLimit   = 10 * time.Second
)

// A check is one condition of a probe. Its trouble is empty if it holds.
type check struct{ name, trouble string }

func failsIf(name string, fails bool, trouble string) check {
	if !fails {
		trouble = ""
	}
	return check{name, trouble}
}

// liveness has nothing that can fail: a replica that must not go on ends by itself, and a restart brings no quorum back.
func liveness() []check { return []check{{name: "ping"}} }

// readiness takes no lock that a disk, a peer or the scheduler could hold up.
func (r *replica) readiness() []check {
	if !r.serving.Load() {
		const trouble = "it is starting or stopping"
		return []check{{"serving", trouble}, {"leader", trouble}, {"caught_up", trouble}, {"disk", trouble}}
	}
	caughtUp := check{name: "caught_up"}
	switch lag := r.lag(); {
	case r.raft.State() == raft.Leader:
		// It has no route until it has passed its barrier.
	case r.transport.heardCommit.Load() == 0:
		caughtUp.trouble = "it has yet to hear how long the log is"
	case lag > maxReadyLag:
		caughtUp.trouble = fmt.Sprintf("it is %d entries behind", lag)
	}
	return []check{
		{name: "serving"},
		failsIf("leader", !r.Route().Ready(), "it is in touch with no leader"),
		caughtUp,
		failsIf("disk", r.transport.muted.Load(), "a write is waiting for the disk"),
	}
}

// lag is how many entries this replica knows to be committed, and has not applied.
func (r *replica) lag() uint64 {
	applied := r.fsm.Index()
	return max(r.transport.heardCommit.Load(), r.raft.CommitIndex(), applied) - applied
}

// verdict lists the checks as etcd and Kubernetes do.
func verdict(checks []check) (listing string, passed bool) {
	var lines strings.Builder
	passed = true
	for _, c := range checks {
		if c.trouble == "" {
			fmt.Fprintf(&lines, "[+]%s ok\n", c.name)
		} else {
			passed = false
			fmt.Fprintf(&lines, "[-]%s failed: %s\n", c.name, c.trouble)
		}
	}
	return lines.String(), passed
}

// probe answers for all checks, or for the one in the path, less those in ?exclude.
func probe(run func() []check) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		checks, only, query := run(), request.PathValue("check"), request.URL.Query()
		for _, name := range append(query["exclude"], only) {
			if name != "" && !slices.ContainsFunc(checks, func(c check) bool { return c.name == name }) {
				http.Error(w, fmt.Sprintf("there is no check named %.80q; ?verbose lists them", name), http.StatusNotFound)
				return
			}
		}
		listing, passed := verdict(slices.DeleteFunc(checks, func(c check) bool {
			return only != "" && c.name != only || slices.Contains(query["exclude"], c.name)
		}))
		if !passed {
			http.Error(w, strings.TrimSpace(listing), http.StatusServiceUnavailable)
			return
		} else if !query.Has("verbose") {
			listing = ""
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = fmt.Fprintln(w, listing+"ok")
	}
}

// serveHTTP comes first in a start, since checking a large data directory can outlast a probe's patience.
func (r *replica) serveHTTP(parts *closers) error {
	listener, err := listen("HTTP", r.HTTPListen)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	for path, run := range map[string]func() []check{"GET /livez": liveness, "GET /readyz": r.readiness} {
		mux.Handle(path, probe(run))
		mux.Handle(path+"/{check}", probe(run))
	}
	mux.Handle("GET /metrics", r.page)
	server := &http.Server{
		Handler: mux, ReadTimeout: httpLimit, WriteTimeout: httpLimit, MaxHeaderBytes: 16 << 10,
		ErrorLog: r.Logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	go func() { r.halt(server.Serve(listener)) }()
	parts.add(server.Close)
	return nil
}
