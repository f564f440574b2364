package browser

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
)

const forEver = "exec sleep 1000"

// TestPages has four nodes of 10G. Of those 40G, etl is guaranteed 9.6G and uses 14G, and research is held to 16G.
func TestPages(t *testing.T) {
	c := newCluster(t, "--agents", "4", "--agent-memory", "10G", "--config", "testdata/capacity-scheduler.xml")
	ana := c.user("ana")
	etl := c.submit(forEver, ana, "--name", "nightly-etl", "--queue", "etl", "-n", "7", "--memory", "2G")
	capped := c.submit(forEver, "--name", "protein-folding", "--queue", "research", "-n", "12", "--memory", "2G")
	broken := c.submit(`echo "no such table" >&2; exit $((CAPSTAN_TASK_INDEX * 3))`, "--name", "report", "-n", "2")
	b := c.newTab(t)
	b.signIn(c.run("ui"))
	step := func(name string, steps func()) {
		t.Run(name, func(t *testing.T) {
			outer := b.t
			defer func() { b.t, c.t = outer, outer }()
			b.t, c.t = t, t
			steps()
		})
	}

	step("overview", func() {
		b.sees(".verdict", "The cluster is healthy", "survives the loss of 1 replica")
		b.sees(".tiles", "Nodes ready 4 of 4", "Apps running 2", "1 failed", "Containers 15 4 pending", "30 GiB of 40 GiB")
		b.shoot("overview")
	})
	step("queues", func() {
		b.visit("#/queues?queue=root.eng.etl")
		b.sees(card("Tree"), "etl 9.6 GiB 14 GiB 4.4 GiB 0 40 GiB 1", "research 12 GiB 16 GiB 4 GiB 8 GiB 16 GiB 1")
		b.until(`document.querySelector("tr:has([aria-current=true]) .borrowed").style.left.startsWith("2")`)
		b.until(`document.querySelector(".chart.memory").dataset.samples > 0`)
		b.sees(card("root.eng.etl"), "Memory in use 14 GiB")
		b.shoot("queues")
		b.click(card("Queues in root.eng"))
		b.counts("tbody tr", 4)
		b.visit("#/queues?label=gpu")
		b.sees(card("Tree"), "etl 0 0 0 0 0")
	})
	step("apps", func() {
		b.visit("#/apps")
		b.counts("tbody tr", 3)
		b.shoot("apps")
		for route, want := range map[string]string{"state=failed": broken, "q=NIGHTLY+ana": etl, "user=ana": etl, "queue=root.eng": etl, "q=" + capped: capped} {
			b.visit("#/apps?" + route)
			b.sees("tbody", want)
			b.counts("tbody tr", 1)
		}
		b.visit("#/apps?queue=root.en")
		b.sees("main", "No app matches")
		b.visit("#/apps?order=memory")
		b.sees("tbody tr:first-child", capped)
	})
	step("why", func() {
		b.visit("#/apps/" + capped)
		b.sees("#why", c.field("reason", "app", "why", capped), "root.research")
		b.sees(card("Containers"), "pending 4 × 2 GiB, 1 vcore")
		b.until(`getComputedStyle(document.querySelector(".track .info")).opacity < 0.5`)
		b.shoot("app")
		b.click("a[href$=held]")
		b.sees("thead", "Size")
		b.counts("tbody tr", 8)
	})
	step("failed runs", func() {
		b.visit("#/apps/" + broken + "?list=failures")
		b.counts(card("Containers")+" tbody tr", 1)
		b.sees(card("Containers"), "1 1 failed", " 3")
		b.sees("capstan-log .stderr", "no such table")
		b.sees("capstan-log p", "has ended")
	})
	step("attempts", func() {
		api := must(c.Dial(patience))
		defer api.Close()
		master := &apipb.MasterSpec{Size: &apipb.Resources{MemoryMb: 1024, Vcores: 1}, Attempts: 2, Command: &modelpb.Command{Argv: []string{"false"}}}
		id := must(api.SubmitApp(t.Context(), &apipb.SubmitAppRequest{Name: "driver", Kind: &apipb.SubmitAppRequest_Master{Master: master}})).GetAppId()
		b.visit("#/apps/" + id)
		b.sees(card("Attempts"), "_000002 failed", "_000001 failed")
	})
	step("live logs, and kill", func() {
		gate := filepath.Join(t.TempDir(), "gate")
		// The euro sign is split between two writes.
		id := c.submit(`printf 'first \342\202'; until [ -e ` + gate + ` ]; do sleep 0.05; done; printf '\254 second\n'; ` + forEver)
		b.visit("#/apps/" + id)
		b.sees("capstan-log", "first", "Following")
		if err := os.WriteFile(gate, nil, 0o600); err != nil {
			b.t.Fatal(err)
		}
		b.sees("capstan-log", "first € second")
		b.click("#kill")
		b.shoot("kill")
		b.click("dialog .danger")
		b.sees(".toolbar", "killed")
		b.sees("capstan-log p", "has ended")
		if state := c.field("state", "app", "status", id); state != "KILLED" {
			b.t.Errorf("the app is %s", state)
		}
	})
	step("a long log", func() {
		b.visit("#/apps/" + c.submit("seq 500000"))
		b.sees("capstan-log p", "has ended", "Only the end is shown")
		b.until(`((log) => log.textContent.endsWith("\n500000\n") && log.textContent.length <= 400000 && log.scrollTop > 0)(document.querySelector("capstan-log pre"))`)
	})
	step("hostile text", func() {
		const markup = `<img src=x onerror=alert(1)><script>alert(2)</script>"'&amp;`
		id := c.submit(`printf '%s \033]0;title\007 \342\200\256\n' "$TEXT"; `+forEver, "--name", markup+"\u202eevil\x1b[2J", "--env", "TEXT="+markup)
		shown := markup + `\u202eevil\u001b[2J`
		b.visit("#/apps?q=onerror")
		b.sees("tbody", shown)
		b.click("tbody a")
		b.sees("h1", shown)
		b.sees("capstan-log", markup+` \u001b]0;title\u0007 \u202e`)
		b.click("#kill")
		b.sees("dialog", shown)
		b.counts("main img, main script, dialog img, dialog script", 0)
		b.shoot("hostile")
		b.press(kb.Escape)
		for _, args := range [][]string{{"app", "list"}, {"app", "status", id}, {"app", "status", id, "-o", "json"}, {"app", "why", id}, {"raft", "log"}, {"app", "kill", id}} {
			if out := c.run(args...); strings.ContainsAny(out, "\u202e\x1b") {
				b.t.Errorf("capstan %v prints %q", args, out)
			}
		}
		for _, route := range []string{"#/apps/%3Cb%3E", "#/nodes/%E0%A4%A", "#/constructor", "#/apps?order=%3Cb%3E"} {
			b.visit("#/raft")
			b.sees("main", "Elections")
			b.visit(route)
			b.sees("main .notice", "Start again")
			b.counts("main b", 0)
		}
	})
	step("keyboard", func() {
		b.visit("#/")
		b.press("ga")
		b.sees("h1", "Apps")
		b.stroke("/")
		b.press("nightly")
		b.counts("tbody tr", 1)
		b.press(kb.Escape + "j")
		// A refresh must leave the focus where it is.
		b.until("document.querySelector('.bottom').innerText !== %q", b.text(".bottom"))
		b.press(kb.Enter)
		b.sees("h1", "nightly-etl")
		b.press("?")
		b.sees("dialog", "Next page")
		b.press(kb.Escape + "gn")
		b.counts("canvas", 1)
		b.await("Tab reaches the map", func() bool {
			b.press(kb.Tab)
			return b.eval("document.activeElement.tagName") == "CANVAS"
		})
		b.press(kb.ArrowRight + kb.ArrowRight)
		b.sees("capstan-map p", "agent-3: ready")
		b.press(kb.Enter)
		b.sees("h1", "Nodes / agent-3")
		b.shoot("node")
	})
	step("dark and light", func() {
		const background, dark, light = "getComputedStyle(document.body).backgroundColor === %q", "rgb(14, 18, 24)", "rgb(244, 246, 249)"
		b.visit("#/")
		b.prefer("dark")
		b.until(background, dark)
		b.sees("main", "Busiest queues")
		b.shoot("overview-dark")
		b.press("t")
		b.until(background, light)
		b.do(chromedp.Reload())
		b.sees("main", "Busiest queues")
		b.until(background, light)
		b.do(chromedp.EmulateViewport(420, 800))
		b.until("document.documentElement.scrollWidth <= innerWidth")
		b.shoot("narrow")
		b.do(chromedp.EmulateViewport(1280, 800))
	})
	step("nodes", func() {
		b.visit("#/nodes/agent-1")
		b.click("#drain")
		b.click("dialog .danger")
		b.sees(".toolbar", "draining")
		c.kill("agent-2")
		b.visit("#/nodes")
		b.sees("tbody tr:nth-child(1)", "agent-2 skipped", "its agent has")
		b.sees("tbody tr:nth-child(2)", "agent-1 draining")
		b.shoot("nodes")
		b.visit("#/nodes?condition=ready&q=AGENT")
		b.counts("tbody tr", 2)
		b.visit("#/")
		b.sees(".verdict", "needs attention", "1 node is")
		b.visit("#/nodes")
		b.sees("tbody tr:nth-child(1)", "agent-2 lost", "silent for so long")
		b.until(`document.querySelector("canvas").getContext("2d").getImageData(88, 4, 1, 1).data.join() === "242,98,106,255"`)
	})
	step("partitions", func() {
		c.run("node", "update", "agent-4", "--label", "gpu")
		c.submit(forEver, "--queue", "ml", "--label", "gpu", "-n", "3", "--memory", "8G")
		b.visit("#/queues?label=gpu&queue=root.eng.ml")
		b.until(`/ml 10 GiB (0 0 24|8 GiB 0 16) GiB 10 GiB/.test(document.querySelector("tbody").innerText.replace(/\s+/g, " "))`)
	})
}

func TestYARNApplication(t *testing.T) {
	c := newCluster(t, "--yarn", "--replicas", "1", "--agents", "0")
	post := func(path, body string) (reply map[string]any) {
		response, err := http.Post(c.process("server-1").YARNHTTP+"/ws/v1/cluster/apps"+path+"?user.name=ana", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		if text := must(io.ReadAll(response.Body)); response.StatusCode >= 300 || len(text) > 0 && json.Unmarshal(text, &reply) != nil {
			t.Fatalf("%s: %s", response.Status, text)
		}
		return reply
	}
	id := fmt.Sprint(post("/new-application", "")["application-id"])
	post("", `{"application-id": "`+id+`", "application-name": "spark", "am-container-spec": {"commands": {"command": "true"}}, "resource": {"memory": 1024, "vCores": 1}}`)
	b := c.newTab(t)
	b.signIn(c.run("ui"))
	b.visit("#/apps/" + id)
	b.sees("main", "spark accepted", "yarn logs -applicationId "+id, "It holds no containers")
	b.sees(card("Attempts"), "_000001 accepted", fmt.Sprint(time.Now().Year()))
	b.counts("#why", 1)
	b.shoot("yarn")
}
