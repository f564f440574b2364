package rest

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/audit"
	"capstan/rpc/hadoop"
	"capstan/scheduler/config"
)

// refusalHeader carries the words of a refusal to the replica that was called, and no further.
const refusalHeader = "capstan-refusal"

// observed answers a request, and tells the meter and the trail.
func (s *Server) observed(r *http.Request, pattern string, meter *rpc.Meter) (reply *apipb.GatewayReply) {
	began := meter.Start()
	request, err := s.callOf(r, pattern)
	var entry *audit.Entry
	if actions[pattern].name != "" {
		entry = s.Trail.Begin(s.eventOf(r, pattern, request))
	}
	if err == nil {
		reply = s.ask(r, request)
	} else {
		reply = refusal(formatOf(r), err)
	}
	outcome, result := judge(reply)
	meter.Count(began, outcome)
	entry.End(outcome, result)
	return reply
}

// recordDenial is for a request that is turned away before it is routed.
func (s *Server) recordDenial(r *http.Request, mux *http.ServeMux, why string) {
	_, pattern := mux.Handler(r)
	if actions[pattern].name == "" {
		return
	}
	// Only serving a request fills in its variables.
	names, values := strings.Split(pattern, "/"), strings.Split(r.URL.Path, "/")
	for i := range min(len(names), len(values)) {
		r.SetPathValue(strings.Trim(names[i], "{}"), values[i])
	}
	s.Trail.Arrive(s.eventOf(r, pattern, nil)).End(audit.Denied, why)
}

// refusal is the reply to an error.
func refusal(format string, err error) *apipb.GatewayReply {
	reply := render(format, failure(err))
	reply.Headers[refusalHeader] = strings.ToValidUTF8(err.Error(), "\uFFFD")
	return reply
}

func judge(reply *apipb.GatewayReply) (audit.Outcome, string) {
	switch status := reply.GetStatus(); {
	case status < http.StatusBadRequest:
		return audit.OK, ""
	case status == http.StatusForbidden:
		return audit.Denied, reply.GetHeaders()[refusalHeader]
	case status == http.StatusNotFound:
		return audit.Refused, reply.GetHeaders()[refusalHeader]
	case status == http.StatusTooManyRequests:
		return audit.Throttled, ""
	case status == http.StatusServiceUnavailable:
		return audit.Unavailable, ""
	case status == http.StatusInternalServerError:
		return audit.Failed, ""
	default:
		return hadoop.Judge(reply.GetHeaders()[refusalHeader])
	}
}

// eventOf describes a write. request is nil if it could not be read.
func (s *Server) eventOf(r *http.Request, pattern string, request *apipb.GatewayCall) audit.Event {
	// A name or an address that cannot be read is left empty, and the leader says what is wrong with a body.
	user, _ := s.userOf(r)
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	action := audit.Action{Name: actions[pattern].name, Target: cmp.Or(r.PathValue("app"), r.PathValue("node"), r.PathValue("container")), Detail: audit.Detail{}}
	if describe := actions[pattern].describe; describe != nil && request != nil {
		describe(call{request: request, query: r.URL.Query()}, &action)
	}
	return hadoop.Unproved("rest", user, from, action)
}

// actions has the routes that go into the audit trail.
var actions = map[string]struct {
	name     string
	describe func(call, *audit.Action)
}{
	"POST " + api + "/apps": {"app.submit", fromBody("application-submission-context", func(body *element, a *audit.Action) {
		a.Target, a.Detail["name"], a.Detail["queue"] = body.text("application-id"), body.text("application-name"), body.text("queue")
	})},
	"PUT " + appPath + "/state":    {"app.kill", oneField("appstate", "state", "state")},
	"PUT " + appPath + "/queue":    {"app.update", oneField("appqueue", "queue", "queue")},
	"PUT " + appPath + "/priority": {"app.update", oneField("applicationpriority", "priority", "priority")},
	"PUT " + appPath + "/timeout":  {"app.update", oneField("timeout", "expiryTime", "deadline")},

	"POST " + api + "/containers/{container}/signal/{command}": {"container.signal", func(c call, a *audit.Action) { a.Detail["command"] = c.variable("command") }},

	"PUT " + api + "/scheduler-conf": {"config.change", describeMutation},
	"POST " + api + "/add-node-labels": {"label.add", fromBody("nodeLabelsInfo", func(body *element, a *audit.Action) {
		a.Target = strings.Join(body.texts("nodeLabelInfo", "name"), ",")
	})},
	"POST " + api + "/remove-node-labels": {"label.remove", func(c call, a *audit.Action) { a.Target = strings.Join(c.list("labels"), ",") }},
	"POST " + api + "/replace-node-to-labels": {"node.label", fromBody("nodeToLabelsName", func(body *element, a *audit.Action) {
		a.Target, a.Detail["labels"] = strings.Join(body.texts("nodeToLabels", "nodeId"), ","), strings.Join(body.texts("nodeToLabels", "labels"), ",")
	})},
	"POST " + api + "/nodes/{node}/replace-labels": {"node.label", func(c call, a *audit.Action) { a.Detail["labels"] = strings.Join(c.list("labels"), ",") }},
	"POST " + api + "/nodes/{node}/resource": {"node.update", fromBody("resourceOption", func(body *element, a *audit.Action) {
		a.Detail["memory"], a.Detail["vcores"] = body.text("resource", "memory"), body.text("resource", "vCores")
	})},
}

func fromBody(root string, describe func(*element, *audit.Action)) func(call, *audit.Action) {
	return func(c call, a *audit.Action) {
		if body, err := c.body(); err == nil {
			describe(body.inside(root), a)
		}
	}
}

func oneField(root, name, as string) func(call, *audit.Action) {
	return fromBody(root, func(body *element, a *audit.Action) { a.Detail[as] = body.text(name) })
}

func describeMutation(c call, a *audit.Action) {
	change, _ := c.mutation()
	var settings []string
	shown := audit.Shown(change.settings)
	for _, key := range slices.Sorted(maps.Keys(shown)) {
		settings = append(settings, strings.TrimPrefix(key, config.QueuePrefix)+"="+shown[key])
	}
	a.Target, a.Detail["add"], a.Detail["remove"], a.Detail["set"] = "queues", strings.Join(change.added, ","), strings.Join(change.removed, ","), strings.Join(settings, " ")
}
