package browser

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"capstan/cluster/dev"
)

func TestFailover(t *testing.T) {
	c := newCluster(t, "--agents", "1")
	counter := c.submit(`i=0; while :; do echo "line $((i += 1));"; sleep 0.2; done`)
	b := c.newTab(t)
	b.signIn(c.run("ui"))
	c.submit("sleep 7", "--memory", "5G")
	const peak = `document.querySelector(".chart.memory svg")?.ariaLabel.endsWith("at most 6 GiB")`
	b.sees(".chart.memory", "Memory in use 6 GiB")
	b.sees(".chart.memory", "Memory in use 1 GiB")
	// A follower has the history too, before the leader goes.
	for _, p := range c.Status()[:3] {
		b.until(`(await (await import("./api.js")).callAt(%q, "History", {queue: "root"})).samples.some((s) => s.memoryMb == 6144)`, p.Console)
	}

	// The replica that served the page is made the leader, if it is not, and killed.
	origin, servers := b.eval("location.origin"), c.Status()[:3]
	first := servers[slices.IndexFunc(servers, func(p dev.Process) bool { return p.Console == origin })].Name
	c.run("raft", "transfer", first)
	b.visit("#/apps/" + counter)
	b.sees("capstan-log", "line 1;")
	// A search box or a dialog keeps the page from moving, so this is the same page that goes on.
	b.click("#kill")
	c.kill(first)
	second := c.leader()
	b.sees(".pill", second+" leads")
	lines := strings.Count(b.text("capstan-log"), ";") + 10
	var want strings.Builder
	for i := range lines {
		fmt.Fprintf(&want, "line %d; ", i+1)
	}
	b.sees("capstan-log", want.String())
	b.until("location.origin === %q", origin)
	b.click("dialog button")

	b.until(`location.origin !== %q && location.hash === %q`, origin, "#/apps/"+counter)
	b.sees("capstan-log", "line 1;")
	b.visit("#/raft")
	b.do(chromedp.Reload())
	b.sees(".verdict", "One more failure", first+" is unreachable")
	b.sees(card("Elections")+" tbody", first, second)
	b.shoot("raft")
	b.visit("#/")
	b.until(peak)

	b.visit("#/apps")
	b.sees("tbody", counter)
	second = c.leader()
	c.kill(second)
	b.sees(".banner", "No quorum", "stale")
	b.sees("main.stale tbody", counter)
	b.shoot("no-quorum-apps")
	b.visit("#/raft")
	b.sees(".verdict", "No quorum", "1 of 3 voters answer")
	b.sees(card("Replicas"), first+" unreachable", second+" unreachable")

	fresh := c.newTab(t)
	fresh.signIn(c.run("ui"))
	fresh.sees(".banner", "No quorum", "cannot be read")
	fresh.sees(card("Replicas"), second+" unreachable")
	fresh.shoot("no-quorum")

	c.run("dev", "up")
	fresh.sees(".verdict", "The cluster is healthy")
	fresh.counts(".banner .notice, .stale", 0)
	fresh.until(peak)

	for _, p := range servers {
		c.kill(p.Name)
	}
	fresh.sees(".banner", "No replica answers")
	fresh.shoot("offline")
}

// A replica that hangs, as behind a cut cable, refuses nothing: the page must give up on it by itself.
func TestFrozenLeader(t *testing.T) {
	c := newCluster(t, "--agents", "1")
	b := c.newTab(t)
	var invitation struct{ URL, Replica string }
	if err := json.Unmarshal([]byte(c.run("ui", "-o", "json")), &invitation); err != nil {
		t.Fatal(err)
	}
	c.run("raft", "transfer", invitation.Replica)
	b.signIn(invitation.URL)
	b.visit("#/apps")
	b.sees("main", "no apps yet")
	frozen := c.process(invitation.Replica)
	if err := syscall.Kill(frozen.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	defer c.kill(frozen.Name)
	b.sees("tbody", c.submit("true"))
	b.until("location.origin !== %q", frozen.Console)
	b.sees(".pill.warn", c.leader()+" leads")
}
