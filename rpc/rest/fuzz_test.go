package rest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"capstan/proto/apipb"
	"capstan/scheduler/schedulertest"
)

// everyField is a body that each route can read.
const everyField = `{
	"state": "KILLED", "queue": "b", "priority": 1, "type": "LIFETIME", "expiryTime": "2040-01-01T00:00:00.000+0000",
	"application-id": "application_1700000000000_0002", "resource": {"memory": 1024, "vCores": 1, "resourceInformations": {"resourceInformation": {"name": "x", "value": 0}}},
	"am-container-spec": {
		"commands": {"command": "true"}, "credentials": {"secrets": {"entry": {"key": "k", "value": "AA"}}}, "application-acls": {"entry": {"key": "VIEW_APP", "value": "*"}},
		"local-resources": {"entry": {"key": "x", "value": {"resource": "hdfs://u@h:1/x", "type": "FILE"}}}
	},
	"update-queue": {"queue-name": "root.a", "params": {"state": "STOPPED"}}, "nodeLabelInfo": {"name": "gpu"}, "nodeToLabels": {"nodeId": "127.0.0.1", "labels": []}
}`

// callTo is an administrator's call about an app, its master and the master's node.
func callTo(pattern, app, query, body string) *apipb.GatewayCall {
	numbers := strings.TrimPrefix(app, "application")
	return &apipb.GatewayCall{Protocol: Protocol, Method: pattern, Request: []byte(body), User: "alice", Administration: true, Headers: map[string]string{
		queryHeader: query, bodyHeader: choose(strings.HasPrefix(body, "<"), xmlType, jsonType), formatHeader: choose(len(body)%2 == 0, xmlType, jsonType),
		"app": app, "attempt": "appattempt" + numbers + "_1", "container": "container" + numbers + "_1_1", "node": "127.0.0.1:8041", "type": lifetimeType, "command": "graceful_shutdown",
	}}
}

func TestEveryStateCanBeShown(t *testing.T) {
	for _, seed := range []uint64{1, 3, 5} {
		w := schedulertest.NewWorkload(t, seed)
		f := &fixture{Cluster: w.Cluster, t: t}
		for step := range 600 {
			if w.Step(); step%20 != 0 {
				continue
			}
			app := w.AppName(w.Random.Uint32N(w.State().LastApp + 1))
			for pattern := range routes {
				if strings.HasPrefix(pattern, "GET ") {
					checkWellFormed(t, must(NewGateway(nil)(t.Context(), f, callTo(pattern, app, "", strings.Repeat(" ", step/20)))))
				}
			}
		}
	}
}

// FuzzRequests checks that whatever is asked, nothing panics, the reply is well formed, and the scheduler's books still add up.
func FuzzRequests(fuzz *testing.F) {
	patterns := slices.Sorted(maps.Keys(routes))
	for i := range patterns {
		fuzz.Add(uint8(i), "application_1700000000000_0001", "states=running&limit=1&labels=gpu&qry=*:name=Q*,*", everyField)
		fuzz.Add(uint8(i), "application_1700000000000_0003", "", `<a><state>KILLED</state><queue>b</queue><remove-queue>root.b</remove-queue></a>`)
	}
	fuzz.Fuzz(func(t *testing.T, route uint8, app, query, body string) {
		f := withoutPort(t)
		f.master("http://127.0.0.1:1")
		must(f.Promise())
		f.Node("worker", schedulertest.Size(8, 8), "")
		f.Job("bob", "b", 1, 1)
		reply := must(NewGateway(nil)(t.Context(), f, callTo(patterns[int(route)%len(patterns)], app, query, body)))
		checkWellFormed(t, reply)
		f.Schedule()
		f.CheckBooks()
	})
}

func checkWellFormed(t *testing.T, reply *apipb.GatewayReply) {
	t.Helper()
	text := reply.GetBody()
	if reply.GetHeaders()["Content-Encoding"] != "" {
		text = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(text)))))
	}
	format := reply.GetHeaders()["Content-Type"]
	if reply.GetStatus() >= http.StatusInternalServerError ||
		strings.HasPrefix(format, jsonType) && !json.Valid(text) || strings.HasPrefix(format, xmlType) && xml.Unmarshal(text, new(struct{})) != nil {
		t.Errorf("the reply has the status %d and the body %.2000s", reply.GetStatus(), text)
	}
}
