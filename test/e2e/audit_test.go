package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/rpc/pki"
	"capstan/rpc/wire"
)

type auditTrail struct {
	Events []struct {
		User, Role, Source, Protocol, Action, Target, Outcome, Result string
		Detail                                                        map[string]string
		Tries                                                         int
	}
	Missing []string
}

func (trail auditTrail) lines(s shell) (lines []string) {
	for _, e := range trail.Events {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.User, e.Role, e.Protocol, e.Action, e.Target, e.Outcome)), " "))
		if !strings.HasPrefix(e.Source, "127.0.0.1:") {
			s.Errorf("%+v has no source", e)
		}
	}
	return lines
}

func TestTheAuditTrailIsWholeAcrossLeaders(t *testing.T) {
	t.Parallel()
	const hostile, secret = "x\"}\x1b[2J<b>", "planted-secret"
	s := newShell(t)
	s.devUp("--agents", "1")
	ana, bob := s.user("ana"), s.user("bob")
	id := ana.detach("--name", hostile, "--env", "KEY="+secret, "sh", "-c", "sleep 600 # "+secret)
	bob.fails(1, "app", "kill", id)
	bob.fails(1, "node", "remove", "agent-1")
	ana.fails(1, "audit").says("role admin")

	// One write is tried at every replica, and claims to have been recorded already.
	credentials, err := pki.Load(s.path("user-ana"))
	s.check(err)
	request := &apipb.UpdateAppRequest{AppId: id, Priority: new(int32(0)), RequestId: &apipb.RequestId{Id: []byte("retried!"), Expires: time.Now().Add(time.Minute).UnixMilli()}}
	for _, server := range s.processes()[:3] {
		conn, err := wire.Dial(server.Address, credentials)
		s.check(err)
		_, err = apipb.NewAppsClient(conn).UpdateApp(metadata.AppendToOutgoingContext(t.Context(), "capstan-observed", "1"), request)
		s.check(err)
		trail, err := apipb.NewDiagnosticsClient(conn).ReadAudit(t.Context(), &apipb.ReadAuditRequest{})
		s.check(err)
		_, err = trail.Recv()
		equal(s, "a user's reading of the trail", status.Code(err), codes.PermissionDenied)
		s.check(conn.Close())
	}

	killed := s.process(s.leader())
	s.kill(killed.Name)
	ana.ok("app", "kill", id)
	s.configure("root.queues=default\nroot.default.capacity=100")
	s.ok("node", "drain", "agent-1")
	s.ok("snapshot", "save", "backup")
	s.ok("pki", "revoke", "user", "bob")
	s.fails(1, "raft", "transfer", killed.Name)

	var partial auditTrail
	asking := s.fails(1, "audit", "-o", "json")
	asking.says("lacks", killed.Name)
	s.check(json.Unmarshal([]byte(asking.stdout.String()), &partial))
	equal(s, "missing replicas", len(partial.Missing), 1)
	s.ok("dev", "start", killed.Name)

	whole := report[auditTrail](s, "audit")
	admin := whole.Events[len(whole.Events)-1].User + " admin grpc "
	want := []string{
		"ana user grpc app.submit " + id + " ok", "bob user grpc app.kill " + id + " denied", "bob user grpc node.remove agent-1 denied",
		"ana user grpc app.update " + id + " ok", "ana user grpc app.kill " + id + " ok",
		admin + "config.apply ok", admin + "node.drain agent-1 ok", admin + "snapshot.save ok", admin + "pki.revoke bob ok",
		admin + "raft.transfer " + killed.Name + " refused",
	}
	if got := whole.lines(s); !slices.Equal(got, want) {
		t.Fatalf("the trail is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	equal(s, "the name", whole.Events[0].Detail["name"], hostile)
	equal(s, "tries", whole.Events[3].Tries, 3)
	s.contains(whole.Events[1].Result, "belongs to ana")
	equal(s, "bob's kills", len(report[auditTrail](s, "audit", "--user", "bob", "--action", "app", "--target", id).Events), 1)
	equal(s, "kills", len(report[auditTrail](s, "audit", "--action", "kill").Events), 2)

	offline := []string{"audit"}
	for _, server := range s.processes()[:3] {
		offline = append(offline, "--data-dir", server.DataDir)
	}
	table := s.ok(offline...)
	equal(s, "the table from the directories", table, s.ok("audit"))
	if strings.Contains(table, "\x1b") || strings.Contains(s.ok("audit", "-o", "json"), secret) {
		t.Errorf("the trail has an escape or a secret:\n%s", table)
	}
}

func (s shell) webCall(method, address, body string, headers ...string) int {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, address, strings.NewReader(body))
	s.check(err)
	for _, header := range append(headers, "Content-Type: application/json") {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	reply, err := http.DefaultClient.Do(request)
	s.check(err)
	s.check(reply.Body.Close())
	equal(s, "an inner header", reply.Header.Get("Capstan-Refusal"), "")
	return reply.StatusCode
}

func TestHadoopsPortsAreAuditedAndTheirLabelsBounded(t *testing.T) {
	const secret = "planted-secret"
	c := newYarnCluster(t, 1, "yarn.acl.enable=true\nyarn.admin.acl=ops\nroot.acl_administer_queue=ops", "--agents", "0")
	app := c.submit(func(asked *hadooppb.ApplicationSubmissionContext) { asked.AmContainerSpec.Command = []string{secret} })
	id := view.AppOf(app).String()
	c.raises(c.as("eve").Kill(c.ctx, app), "YarnException")
	for i := range 20 {
		c.raises(c.as("eve").Call(c.ctx, fmt.Sprint("invented", i), &hadooppb.KillApplicationRequest{}, &hadooppb.KillApplicationResponse{}), "NotEnabledException")
	}
	webs := report[struct {
		Processes []struct {
			Web string `json:"yarn_http"`
		}
	}](c.shell, "dev", "status").Processes
	state := func(server int, user string) string {
		return webs[server].Web + "/ws/v1/cluster/apps/" + id + "/state?user.name=" + user
	}
	const kill = `{"state": "KILLED"}`
	equal(c.shell, "eve's kill", c.webCall(http.MethodPut, state(0, "eve"), kill), http.StatusForbidden)
	equal(c.shell, "a page's kill", c.webCall(http.MethodPut, state(0, "ana"), kill, "Origin: http://example.com"), http.StatusForbidden)
	for server := range 3 {
		equal(c.shell, "ana's kill", c.webCall(http.MethodPut, state(server, "ana"), kill), http.StatusOK)
	}
	c.webCall(http.MethodPost, webs[1].Web+"/ws/v1/cluster/apps?user.name=ana",
		`{"application-id": "application_1_0009", "am-container-spec": {"credentials": {"secrets": {"entry": [{"key": "k", "value": "!`+secret+`"}]}}}}`)
	equal(c.shell, "a change of queues", c.webCall(http.MethodPut, webs[2].Web+"/ws/v1/cluster/scheduler-conf?user.name=ops",
		`{"update-queue": [{"queue-name": "root.default", "params": {"user-limit-factor": "2", "password": "`+secret+`"}}]}`), http.StatusOK)

	trail := report[auditTrail](c.shell, "audit")
	want := []string{
		"ana unproved hadoop app.submit " + id + " ok", "eve unproved hadoop app.kill " + id + " denied", "eve unproved rest app.kill " + id + " denied",
		"ana unproved rest app.kill " + id + " denied", "ana unproved rest app.kill " + id + " ok",
		"ana unproved rest app.submit application_1_0009 invalid", "ops unproved rest config.change queues ok",
	}
	if got := trail.lines(c.shell); !slices.Equal(got, want) {
		t.Fatalf("the trail is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	equal(c.shell, "tries", trail.Events[4].Tries, 3)
	c.contains(trail.Events[6].Detail["set"], "root.default.user-limit-factor=2")
	if printed := c.ok("audit", "-o", "json"); strings.Contains(printed, secret) {
		t.Errorf("the trail has a secret:\n%s", printed)
	}

	servers := c.processes()[:3]
	c.awaitSum(servers, `capstan_rpc_calls_total{method="other",outcome="invalid",protocol="hadoop"}`, 20)
	c.awaitSum(servers, `capstan_rpc_calls_total{method="PUT /ws/v1/cluster/apps/{app}/state",outcome="ok",protocol="rest"}`, 3)
	for _, server := range servers {
		for series := range c.samples(server) {
			if strings.Contains(series, "invented") || strings.Contains(series, "application_") || strings.Contains(series, `"ana"`) {
				t.Errorf("a caller has chosen the labels of %s", series)
			}
		}
	}
}
