package browser

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// gets makes a call from the page, past its buttons, and requires an HTTP status once some replica answers.
func (b *tab) gets(status int, method, request string) {
	b.t.Helper()
	var got string
	b.await(method+" is answered", func() bool {
		got = b.eval(`await import("./api.js").then((api) => api.call(%q, %s)).then(() => 200, (e) => e.status)`, method, request)
		return got != "0"
	})
	if got != fmt.Sprint(status) {
		b.t.Errorf("%s gives %s, want %d", method, got, status)
	}
}

func write(fields string) string {
	return fmt.Sprintf(`{requestId: api.requestId(), %s}`, fields)
}

func TestSignIn(t *testing.T) {
	c := newCluster(t, "--agents", "0")
	b, link := c.newTab(t), c.field("url", "ui")
	origin, _, _ := strings.Cut(link, "#")

	b.open(origin + "#/nodes")
	b.sees("main", "Sign in", "capstan ui")
	b.shoot("sign-in")
	b.open(origin + "#code=" + strings.Repeat("A", 26))
	b.sees("[role=alert]", "was not made by this replica")

	brief := c.run("ui", "--valid", "1s")
	time.Sleep(time.Second)
	b.open(brief)
	b.sees("[role=alert]", "has expired")

	b.signIn(link)
	b.sees(".verdict", "No node is ready")
	b.until(`!location.href.includes("code") && document.cookie === ""`)
	second := c.newTab(t)
	second.open(link)
	second.sees("[role=alert]", "has been used")

	b.open(origin + "#/raft")
	b.sees(card("Elections"), c.leader())

	// Signing out ends the user's other sessions too, at whichever replica.
	c.run("raft", "transfer")
	second.signIn(c.run("ui"))
	second.until("location.origin + '/' !== %q", origin)
	b.click("#sign-out")
	b.sees("main", "You have signed out")
	b.until("localStorage.length === 0")
	second.sees("main", "You have signed out")
	b.signIn(c.run("ui"))

	second.signIn(c.run("ui", c.user("brief", "--validity", "15s")))
	b.signIn(c.run("ui", c.user("eve")))
	c.run("pki", "revoke", "user", "eve")
	b.sees("[role=alert]", "revoked")
	second.sees("[role=alert]", "expired")
}

func TestRights(t *testing.T) {
	c := newCluster(t, "--agents", "1", "--agent-memory", "40G", "--config", "testdata/capacity-scheduler.xml")
	ana, ben := c.user("ana"), c.user("ben")
	own := c.submit("echo mine; "+forEver, ben, "--queue", "etl")
	foreign := c.submit("echo secret; "+forEver, ana, "--queue", "etl")
	administered := c.submit(forEver, ana, "--queue", "research")

	b := c.newTab(t)
	b.signIn(c.run("ui", ben))
	b.sees(".who", "ben user")
	b.visit("#/apps/" + own)
	b.sees("capstan-log", "mine")
	b.counts("#kill", 1)

	b.visit("#/apps/" + foreign)
	b.sees("main", "Only ana and admins")
	b.counts("#kill, capstan-log, .command", 0)
	b.gets(403, "KillApp", write(fmt.Sprintf("appId: %q", foreign)))
	b.gets(403, "InspectApp", fmt.Sprintf("{appId: %q}", foreign))
	b.gets(403, "ListRuns", fmt.Sprintf("{appId: %q}", foreign))

	b.visit("#/nodes/agent-1")
	b.sees(card("Containers"), own)
	b.counts("#drain", 0)
	b.gets(403, "DrainNode", write(`node: "agent-1", graceMs: 0`))

	// The queue's ACL lets him kill, and not look inside.
	b.visit("#/apps/" + administered)
	b.click("#kill")
	b.counts("capstan-log", 0)
	b.click("dialog .danger")
	b.sees(".toolbar", "killed")
	if why := c.field("diagnostics", "app", "status", administered); why != "killed by ben" {
		t.Errorf("the app's diagnostics are %q", why)
	}

	if trail := c.run("audit", "--action", "app.kill", "-o", "json"); !regexp.MustCompile(`"user": "ben",[^{]*"protocol": "console"`).MatchString(trail) {
		t.Errorf("the audit trail lacks the kill:\n%s", trail)
	}

	b.signIn(c.run("ui"))
	b.sees(".who", "admin")
	b.visit("#/apps/" + foreign)
	b.do(chromedp.Reload())
	b.sees("capstan-log", "secret")
	b.gets(200, "KillApp", write(fmt.Sprintf("appId: %q", foreign)))
}
