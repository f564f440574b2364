package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"

	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/rpc"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/site"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/schedulertest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a web port on a real socket, before a scheduler without Raft.
type fixture struct {
	*schedulertest.Cluster
	rpc.Leader
	t       testing.TB
	server  *Server
	address string
	lock    sync.Mutex
	// locked counts the times that the scheduler was locked.
	locked  int
	follows atomic.Bool
}

func withoutPort(t testing.TB, settings ...string) *fixture {
	queues := []string{"root.queues=a,b", "root.a.capacity=50", "root.b.capacity=50", "maximum-am-resource-percent=1", "yarn.cluster.max-application-priority=9"}
	return &fixture{Cluster: schedulertest.New(t, schedulertest.Properties(append(queues, settings...)...)), t: t}
}

func newFixture(t testing.TB, settings ...string) *fixture {
	f, listener := withoutPort(t, settings...), must(net.Listen("tcp", "127.0.0.1:0"))
	f.address = listener.Addr().String()
	folder := t.TempDir()
	f.Must(os.WriteFile(filepath.Join(folder, config.SiteFile), config.Properties{"yarn.resourcemanager.webapp.address": f.address}.XML(), 0o600))
	gateway := NewGateway(nil)
	f.server = &Server{Front: &hadoop.Front{
		Site: must(site.Load(folder, site.Options{})), Logger: hclog.NewNullLogger(), Role: func() (bool, bool) { return !f.follows.Load(), true },
		Pass: func(ctx context.Context, call *apipb.GatewayCall) (*apipb.GatewayReply, error) {
			return gateway(ctx, f, call)
		},
	}}
	var served sync.WaitGroup
	served.Go(func() {
		if err := f.server.Serve(t.Context(), listener); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(served.Wait)
	return f
}

func (f *fixture) View(_ context.Context, work rpc.Work) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.locked++
	defer f.Settle()
	return work(f.Scheduler)
}

func (f *fixture) Update(ctx context.Context, work rpc.Work) error { return f.View(ctx, work) }

// master starts an application of alice's, whose master registers a UI. It runs on the NodeManager at 127.0.0.1.
func (f *fixture) master(ui string) (id string, attempt scheduler.Attempt) {
	if f.State().LastNode == 0 {
		node := schedulertest.ManagerAt("127.0.0.1", schedulertest.Size(64, 64))
		node.Manager.Ip = "127.0.0.1"
		must(f.AddManager(node, scheduler.ManagerReport{}))
		(&schedulertest.Manager{Cluster: f.Cluster, Name: node.Name}).Beat()
	}
	attempt = scheduler.Attempt{App: f.Start(f.YarnApp("alice", "a")), Number: 1}
	f.Schedule()
	f.Must(f.DescribeMaster(attempt, &logpb.MasterWord{TrackingUrl: ui}))
	must(f.RegisterMaster(attempt))
	return f.AppName(attempt.App), attempt
}

type response struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// send makes one request, such as "GET /jmx", and follows no redirect. Headers are pairs of a name and a value.
func (f *fixture) send(line, body string, headers ...string) response {
	f.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(f.t.Context(), method, "http://"+f.address+path, strings.NewReader(body)))
	if body != "" {
		request.Header.Set("Content-Type", jsonType)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	answer, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	f.Must(err)
	defer func() { _ = answer.Body.Close() }()
	text, err := io.ReadAll(answer.Body)
	// That refusal ends with a reset of the connection.
	if answer.StatusCode != http.StatusRequestHeaderFieldsTooLarge {
		f.Must(err)
	}
	return response{f.t, answer.StatusCode, answer.Header, string(text)}
}

func (f *fixture) get(path string, headers ...string) response {
	f.t.Helper()
	return f.send("GET "+path, "", headers...)
}

// is checks the status, and that the body has some texts.
func (r response) is(status int, texts ...string) response {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got status %d, want %d: %.2000s", r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Fatalf("the reply lacks %q: %.4000s", text, r.body)
		}
	}
	return r
}

func (r response) lacks(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.t.Fatalf("the reply has %q: %.4000s", text, r.body)
		}
	}
}

func (r response) leadsTo(location string) {
	r.t.Helper()
	if got := r.header.Get("Location"); got != location || r.status/100 != 3 {
		r.t.Fatalf("got status %d and Location %q, want a redirect to %q: %.1000s", r.status, got, location, r.body)
	}
}

// values returns what the JSON has at a dotted path. At a list, a number takes one item and anything else all.
func (r response) values(path string) (texts []string) {
	r.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(r.is(http.StatusOK).body))
	decoder.UseNumber()
	var document any
	if err := decoder.Decode(&document); err != nil {
		r.t.Fatalf("%v: %.2000s", err, r.body)
	}
	var walk func(any, []string)
	walk = func(value any, steps []string) {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			walk(value[steps[0]], steps[1:])
		case []any:
			if at, err := strconv.Atoi(strings.Join(steps[:min(len(steps), 1)], "")); err == nil {
				value, steps = value[at:at+1], steps[1:]
			}
			for _, item := range value {
				walk(item, steps)
			}
		default:
			texts = append(texts, fmt.Sprint(value))
		}
	}
	walk(document, strings.Split(path, "."))
	return texts
}

// has checks the values at a path, joined by spaces.
func (r response) has(path, want string) response {
	r.t.Helper()
	if got := strings.Join(r.values(path), " "); got != want {
		r.t.Errorf("%s is %q, want %q", path, got, want)
	}
	return r
}
