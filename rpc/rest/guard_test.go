package rest

import (
	"strings"
	"testing"
)

func TestAPageCanChangeNothing(t *testing.T) {
	f := newFixture(t)
	id, _ := f.master("")
	before := f.Decided()
	for pattern := range routes {
		if !strings.HasPrefix(pattern, "PUT ") && !strings.HasPrefix(pattern, "POST ") {
			continue
		}
		line := strings.Replace(pattern, "{app}", id, 1)
		for _, headers := range [][]string{
			{"Origin", "http://evil.test"}, {"Origin", "null"}, {"Origin", "http://" + f.address},
			{"Origin", "http://evil.test", "Host", "evil.test"}, {"Sec-Fetch-Site", "same-origin"}, {"Referer", "http://evil.test/"},
		} {
			f.send(line, `{"state":"KILLED"}`, headers...).is(403, "a web page may change nothing")
		}
	}
	// These are all that a form can send.
	for _, kind := range []string{"text/plain", "application/x-www-form-urlencoded", "multipart/form-data"} {
		f.send("POST "+api+"/apps", "{}", "Content-Type", kind).is(415)
	}
	if f.send("OPTIONS "+api+"/apps", "", "Origin", "http://evil.test").is(403).header.Get("Access-Control-Allow-Origin") != "" {
		t.Error("a preflight is granted")
	}
	if f.Decided() != before {
		t.Error("something was logged")
	}
}

func TestReadsChangeNothing(t *testing.T) {
	f := newFixture(t)
	id, _ := f.master("")
	before := f.Decided()
	for pattern := range routes {
		if _, path, isPath := strings.Cut(pattern, " "); isPath {
			f.send("GET "+strings.Replace(path, "{app}", id, 1)+"?state=KILLED", `{"state":"KILLED"}`, "X-HTTP-Method-Override", "PUT")
		}
	}
	if f.Decided() != before {
		t.Error("something was logged")
	}
}

func TestABrowserReadsOnlyUnderTheServersOwnNames(t *testing.T) {
	f := newFixture(t)
	f.get(api+"/apps?a=b", "Host", "evil.test", "Accept-Language", "en").leadsTo("http://" + f.address + api + "/apps?a=b")
	for _, host := range []string{"localhost:1", "10.1.2.3", "[::1]:8088"} {
		f.get(api+"/apps", "Host", host, "User-Agent", "Mozilla/5.0").is(200)
	}
	f.get(api+"/apps", "Host", "balancer.test").is(200)
}

func TestACookieKeepsTheUser(t *testing.T) {
	f := newFixture(t, "yarn.acl.enable=true", "yarn.admin.acl=admin", "root.acl_administer_queue=admin")
	id, _ := f.master("")
	cookie, _, _ := strings.Cut(f.send("OPTIONS "+api+"/apps?user.name=alice", "").is(200).header.Get("Set-Cookie"), ";")
	f.send("PUT "+api+"/apps/"+id+"/state", `{"state":"KILLED"}`).is(403, "dr.who")
	f.send("PUT "+api+"/apps/"+id+"/state", `{"state":"KILLED"}`, "Cookie", cookie).has("state", "KILLED")
}

func TestRequestsAreBounded(t *testing.T) {
	f := newFixture(t)
	f.send("POST "+api+"/apps", `"`+strings.Repeat("x", maxBody)+`"`).is(413)
	f.send("POST "+api+"/apps", strings.Repeat("[", 1000)).is(400, "deep")
	f.send("POST "+api+"/apps", strings.Repeat("<a>", 1000), "Content-Type", xmlType).is(400, "deep")
	f.send("POST "+api+"/apps", `{"a":[`+strings.Repeat("1,", maxElements)+"1]}").is(400, "values")
	f.get(api+"/apps?user.name="+strings.Repeat("x", maxUser+1)).is(400, "a user's name")
	f.get(api+"/apps", "Large", strings.Repeat("x", 2*maxHeaders)).is(431)
}

func TestWhatIsNotServedIsNamed(t *testing.T) {
	f := newFixture(t)
	f.get(api+"/nothing").is(404, `"exception":"NotFoundException"`, api+"/nothing")
	f.get(api+"/nothing", "Accept", xmlType).is(404, "<RemoteException><exception>NotFoundException</exception>")
	f.get(api+"/reservation/list").is(501, "/reservation/list")
	f.send("DELETE "+api+"/apps", "").is(405, "takes GET or POST")
	f.get("/" + api + "//apps/").is(200)
}
