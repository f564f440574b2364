package rest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/proto/modelpb"
	"capstan/rpc/hadoop/token"
	"capstan/scheduler/schedulertest"
)

func TestAppsAreFiltered(t *testing.T) {
	f := newFixture(t)
	start := func(name, user, queue, kind string, tags ...string) uint32 {
		f.Run(time.Second)
		sub := f.YarnApp(user, queue)
		sub.Name, sub.Yarn.Type, sub.Yarn.Tags = name, kind, tags
		return f.Start(sub)
	}
	start("one", "alice", "a", "SPARK", "x")
	two := start("two", "bob", "b", "SPARK", "x", "y")
	start("three", "bob", "a", "MAPREDUCE")
	f.Kill(two, "enough")
	second := f.State().App(two)
	for query, want := range map[string]string{
		"": "one two three", "limit=2": "one two", "user=bob": "two three", "user=nobody": "", "name=two": "two",
		"states=killed": "two", "state=ACCEPTED": "one three", "states=running,accepted&states=killed": "one two three",
		"finalStatus=KILLED&limit=1": "two", "queue=a": "one three", "queue=root": "one three",
		"applicationTypes=spark": "one two", "applicationTags=Y,z": "two", "applicationTypes=spark&user=alice": "one",
		fmt.Sprint("startedTimeBegin=", second.Submitted): "two three", fmt.Sprint("startedTimeEnd=", second.Submitted): "one two",
		fmt.Sprint("finishedTimeBegin=", second.Finished): "two",
	} {
		if got := strings.Join(f.get(api+"/apps?"+query).values("apps.app.name"), " "); got != want {
			t.Errorf("%s lists %q, want %q", query, got, want)
		}
	}
	for _, query := range []string{"states=x", "finalStatus=x", "limit=0", "limit=x", "queue=c", "deSelects=x", "startedTimeBegin=2&startedTimeEnd=1", "a=%zz"} {
		f.get(api+"/apps?"+query).is(400, "RemoteException")
	}
	f.get(api+"/apps").is(200, "resourceRequests", "resourceInfo", "timeouts")
	f.get(api+"/apps?deSelects=resourceRequests,timeouts&deSelects=resourceinfo").lacks("resourceRequests", "resourceInfo", "timeouts")
	f.get(api+"/appstatistics?states=accepted,killed&applicationTypes=Spark").has("appStatInfo.statItem.count", "1 1")
}

func TestTenThousandAppsAreListedAPageAtATime(t *testing.T) {
	f := newFixture(t, "maximum-applications=30000")
	for range 10_000 {
		f.Start(f.YarnApp("alice", "a"))
	}
	if listed := strings.Count(f.get(api+"/apps", "Accept-Encoding", "identity").is(200).body, `"id":"application_`); listed != 10_000 || f.locked < 20 {
		t.Errorf("%d apps are listed, under the lock %d times", listed, f.locked)
	}
	if rows := strings.Count(f.get("/cluster").is(200, "Unfinished: 10000", f.AppName(10_000)).body, `href="/cluster/app/`); rows != maxRows {
		t.Errorf("the page has %d rows", rows)
	}
}

func TestJobsAreShownAndNothingMore(t *testing.T) {
	f := newFixture(t)
	f.Nodes(1, 8)
	sub := schedulertest.JobOf("alice", "a", 2, schedulertest.Size(1, 1))
	sub.Name, sub.Job.Command = "nightly", &modelpb.Command{Argv: []string{"secret", "--secret"}}
	job := f.Start(sub)
	f.Schedule()
	id := f.AppName(job)
	f.get(api+"/apps/"+id).has("app.applicationType", "CAPSTAN").has("app.state", "RUNNING").has("app.allocatedMB", "2048")
	for part, body := range map[string]string{"state": `{"state":"KILLED"}`, "queue": `{"queue":"b"}`, "priority": `{"priority":1}`} {
		f.send("PUT "+api+"/apps/"+id+"/"+part+"?user.name=alice", body).is(403, "capstan app")
	}
	f.Kill(job, "a secret")
	for _, path := range []string{api + "/apps", api + "/apps/" + id, api + "/apps/" + id + "/appattempts", "/cluster", "/cluster/app/" + id} {
		f.get(path + "?user.name=alice").is(200).lacks("secret")
	}
}

func TestAnAppIsSubmittedChangedAndKilled(t *testing.T) {
	f := newFixture(t, "yarn.acl.enable=true", "yarn.admin.acl=admin", "root.acl_administer_queue=admin")
	id := f.send("POST "+api+"/apps/new-application", "").values("application-id")[0]
	app, body := api+"/apps/"+id, `{"application-id": "`+id+`", "queue": "a", "resource": {"memory": "2048", "vCores": 1}, "am-container-spec": {
		"commands": {"command": "sleep 1"}, "environment": {"entry": [{"key": "A", "value": 1}]},
		"local-resources": {"entry": {"key": "x.jar", "value": {"resource": "hdfs://nn:9000/a%20b.jar", "type": "FILE", "visibility": "APPLICATION", "size": 1, "timestamp": 2}}},
		"credentials": {"tokens": null, "secrets": {"entry": [{"key": "k", "value": "c2VjcmV0"}]}}}}`
	for range 2 {
		if at := f.send("POST "+api+"/apps?user.name=alice", body).is(202).header.Get("Location"); at != "http://"+f.address+app {
			t.Errorf("the app is said to be at %s", at)
		}
	}
	launch := &hadooppb.ContainerLaunchContext{}
	f.Must(proto.Unmarshal(f.State().App(1).Spec.GetYarn().GetLaunch(), launch))
	file, secret := launch.GetLocalResources()[0].GetValue().GetResource(), must(token.DecodeCredentials(launch.GetTokens())).GetSecrets()[0]
	got := fmt.Sprintf("%s %s %s:%d%s %s", launch.GetCommand(), launch.GetEnvironment()[0].GetValue(), file.GetHost(), file.GetPort(), file.GetFile(), secret.GetSecret())
	if want := "[sleep 1] 1 nn:9000/a b.jar secret"; got != want {
		t.Errorf("the launch has %q, want %q", got, want)
	}
	f.send("POST "+api+"/apps", strings.Replace(body, `"2048"`, `"much"`, 1)).is(400, "memory")
	f.get(app+"?user.name=alice").has("app.user", "alice").has("app.resourceRequests.capability.memory", "2048")

	f.send("PUT "+app+"/queue?user.name=alice", `<appqueue><queue>b</queue></appqueue>`, "Content-Type", xmlType).has("queue", "root.b")
	f.send("PUT "+app+"/queue?user.name=alice", `{"queue": "c"}`).is(400)
	f.send("PUT "+app+"/priority?user.name=alice", `{"priority": 99}`).has("priority", "9")
	f.send("PUT "+app+"/timeout?user.name=alice", `{"timeout": {"type": "LIFETIME", "expiryTime": "2040-01-01T01:00:00.000+0100"}}`).
		has("timeout.expiryTime", "2040-01-01T00:00:00.000+0000")
	f.send("PUT "+app+"/state?user.name=alice", `{"state": "RUNNING"}`).is(400)
	f.send("PUT "+app+"/state?user.name=admin&doAs=bob", `{"state": "KILLED"}`).is(403, "bob")
	f.send("PUT "+app+"/state?user.name=alice", `{"state": "KILLED", "diagnostics": "enough"}`).has("state", "KILLED")
	f.get(app+"?user.name=alice").is(200, "enough")
	f.get(app + "?user.name=bob").is(200).lacks("enough")
}

func TestUsersTextStaysText(t *testing.T) {
	f := newFixture(t)
	const markup = "<script>\"\x01</script>"
	sub := f.YarnApp("alice", "a")
	sub.Name = markup
	waiting := f.AppName(f.Start(sub))
	f.get("/cluster/app/"+waiting).is(200, "Why it waits", "no running NodeManager", "&lt;script&gt;").lacks("<script")
	f.get(api+"/apps/"+waiting).has("app.name", markup)
	f.get(api+"/apps/"+waiting, "Accept", xmlType).is(200, "<name>&lt;script&gt;&#34;\uFFFD&lt;/script&gt;</name>")

	id, attempt := f.master("http://127.0.0.1:1/")
	f.get("/cluster/app/"+id).is(200, "/node/containerlogs/container_", `href="/proxy/`+id+`/"`)
	f.Kill(attempt.App, markup)
	for _, path := range []string{"/cluster", "/cluster/app/" + id, "/cluster/app/%3Cscript%3E"} {
		page := f.get(path)
		page.is(page.status, "&lt;script&gt;").lacks("<script")
	}
}
