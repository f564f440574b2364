package rest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"capstan/proto/logpb"
)

// ui plays a master's UI, which tells what it was asked. /go?to=URL redirects.
type ui struct {
	*httptest.Server
	visits atomic.Int32
}

func newUI(t *testing.T, host string) *ui {
	u := &ui{}
	u.Server = &httptest.Server{Listener: must(net.Listen("tcp", host+":0")), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.visits.Add(1)
		w.Header().Set("Set-Cookie", userCookie+"=u=admin; Path=/")
		w.Header().Set("Service-Worker-Allowed", "/")
		w.Header().Set("Access-Control-Allow-Origin", "*")
		if strings.HasSuffix(r.URL.Path, "/go") {
			w.Header().Set("Location", r.URL.Query().Get("to"))
			w.WriteHeader(http.StatusFound)
		}
		_, _ = fmt.Fprintf(w, "uri=%s cookie=%s authorization=%s.", r.RequestURI, r.Header.Get("Cookie"), r.Header.Get("Authorization"))
	})}}
	u.Start()
	t.Cleanup(u.Close)
	return u
}

func (u *ui) unvisited(t *testing.T) {
	t.Helper()
	if n := u.visits.Load(); n != 0 {
		t.Errorf("%s has had %d visits", u.URL, n)
	}
}

func TestProxyFetchesAPageAndPassesNoCredentials(t *testing.T) {
	f := newFixture(t)
	id, _ := f.master(newUI(t, "127.0.0.1").URL + "/base")
	page := f.get("/proxy/"+id+"/jobs/a%2Fb/?x=1;y", "Cookie", "secret=1", "Authorization", "Basic secret")
	page.is(200, "uri=/base/jobs/a%2Fb/?x=1;y cookie=proxy-user=dr.who authorization=.")
	for _, name := range []string{"Set-Cookie", "Service-Worker-Allowed", "Access-Control-Allow-Origin"} {
		if page.header.Get(name) != "" {
			t.Errorf("the master has set %s", name)
		}
	}
	f.get("/proxy/"+id+"/?user.name=a%3Bb").is(200, "cookie=proxy-user=a%3Bb ")
	f.get("/proxy/" + id).leadsTo("/proxy/" + id + "/")
	f.get("/proxy/redirect/" + id + "/jobs/?x=1").leadsTo("/proxy/" + id + "/jobs/?x=1")
	f.send("POST /proxy/"+id+"/", "{}").is(405)
	f.get("/proxy/application_1_1/").is(404)
}

func TestProxyFollowsNoRedirect(t *testing.T) {
	f, own, other := newFixture(t), newUI(t, "127.0.0.1"), newUI(t, "127.0.0.1")
	id, _ := f.master(own.URL)
	redirected := func(to string) response { return f.get("/proxy/" + id + "/go?to=" + url.QueryEscape(to)) }
	for _, to := range []string{own.URL + "/jobs/?a=b", "/jobs/?a=b", "jobs/?a=b", "/proxy/" + id + "/jobs/?a=b"} {
		redirected(to).leadsTo("/proxy/" + id + "/jobs/?a=b")
	}
	redirected(other.URL + "/x").leadsTo(other.URL + "/x")
	redirected("javascript:alert(1)").is(502, "other than a web page")
	redirected("http://"+f.address+"/proxy/redirect/"+id+"/").is(502, "does not know this server as its proxy")
	other.unvisited(t)
}

func TestProxyStaysOnTheMastersNode(t *testing.T) {
	f, driver := newFixture(t), newUI(t, "127.0.0.2")
	id, _ := f.master(driver.URL)
	f.get("/proxy/"+id+"/").is(200, "not on the node where the master runs", `href="`+driver.URL)
	driver.unvisited(t)

	id, _ = f.master(strings.Replace(newUI(t, "127.0.0.1").URL, "http://127.0.0.1", "localhost", 1))
	f.get("/proxy/"+id+"/").is(200, "uri=/")
}

func TestProxyKeepsAwayFromTheServersPorts(t *testing.T) {
	f, probes := newFixture(t), newUI(t, "127.0.0.1")
	f.server.Reserved = []string{strings.TrimPrefix(probes.URL, "http://127.0.0.1")}
	for _, own := range []string{probes.URL, "http://" + f.address + api} {
		id, _ := f.master(own)
		f.get("/proxy/"+id+"/").is(200, "own ports")
	}
	probes.unvisited(t)

	// This server's folder does not list the other.
	id, _ := f.master("http://" + newFixture(t).address + api)
	f.get("/proxy/"+id+"/apps").is(403, "the proxy does not lead there")
}

func TestProxyObeysTheViewACL(t *testing.T) {
	f, own := newFixture(t, "yarn.acl.enable=true", "yarn.admin.acl=admin", "root.acl_administer_queue=admin"), newUI(t, "127.0.0.1")
	id, _ := f.master(own.URL)
	f.get("/proxy/" + id + "/").leadsTo("/cluster/app/" + id)
	f.get("/cluster/app/"+id).is(200, "user.name").lacks("containerlogs", own.URL)
	own.unvisited(t)

	cookie := f.get("/proxy/"+id+"/?user.name=alice").is(200, "proxy-user=alice").header.Get("Set-Cookie")
	cookie, _, _ = strings.Cut(cookie, ";")
	f.get("/proxy/"+id+"/style.css", "Cookie", cookie).is(200, "proxy-user=alice")
}

func TestProxyEndsNoJobForABrowser(t *testing.T) {
	f, own := newFixture(t), newUI(t, "127.0.0.1")
	id, _ := f.master(own.URL)
	for _, path := range []string{"/jobs/job/kill/?id=0", "/jobs/job/%6bill;x?id=0", "/jobs/1/yarn-cancel"} {
		f.get("/proxy/"+id+path, "User-Agent", "Mozilla/5.0").is(403)
	}
	own.unvisited(t)
	f.get("/proxy/"+id+"/jobs/job/kill/?id=0").is(200, "uri=/jobs/job/kill/")
}

func TestProxyLeadsToHistory(t *testing.T) {
	f := newFixture(t)
	for history, want := range map[string]string{
		"https://history.test/job/1": "https://history.test/job/1/tasks?x=1", "history.test:18080/a/": "http://history.test:18080/a/tasks?x=1",
		"": "", "N/A": "", "javascript:alert(1)": "", "javascript://history.test/%0Aalert(1)": "", "file:///etc/hosts": "",
	} {
		id, attempt := f.master("")
		f.get("/proxy/" + id + "/").leadsTo("/cluster/app/" + id)
		f.Must(f.DescribeMaster(attempt, &logpb.MasterWord{TrackingUrl: history, FinalStatus: new(int32(1))}))
		f.Must(f.FinishMaster(attempt, false, ""))
		if want == "" {
			want = "/cluster/app/" + id
		}
		f.get("/proxy/" + id + "/tasks?x=1").leadsTo(want)
	}

	own := newUI(t, "127.0.0.1")
	id, attempt := f.master(own.URL)
	f.Kill(attempt.App, "")
	f.get("/proxy/" + id + "/").leadsTo("/cluster/app/" + id)
	own.unvisited(t)
}
