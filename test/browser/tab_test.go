package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// tab is a browser of its own. It fails its test on a script's error, a breach of the
// page's policy, a dialog of the browser's, or a request to anything but the given origins.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	requests int
	faults   []string
}

func (c *cluster) newTab(t *testing.T) *tab {
	var origins []string
	for _, p := range c.Status() {
		if p.Console != "" {
			origins = append(origins, p.Console)
		}
	}
	return newTab(t, origins)
}

func newTab(t *testing.T, origins []string, more ...chromedp.ExecAllocatorOption) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("these tests need Chromium: %v", err)
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], more, []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	b := &tab{t: t}
	b.ctx, stop = chromedp.NewContext(allocator, chromedp.WithListener(func(event any) { b.note(origins, event) }))
	t.Cleanup(func() {
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.faults) > 0 || b.requests == 0 {
			t.Errorf("in %d requests, the page did this:\n%s", b.requests, strings.Join(b.faults, "\n"))
		}
	})
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *tab) note(origins []string, event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if b.requests++; !slices.ContainsFunc(origins, func(origin string) bool { return strings.HasPrefix(e.Request.URL, origin+"/") }) {
			b.faults = append(b.faults, "asked for "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, string(must(json.Marshal(e.ExceptionDetails))))
	case *log.EventEntryAdded:
		// Refused calls and dead replicas are part of the tests.
		if e.Entry.Level == "error" && e.Entry.Source != "network" {
			b.faults = append(b.faults, e.Entry.Text)
		}
	case *page.EventJavascriptDialogOpening:
		b.faults = append(b.faults, "opened a dialog: "+e.Message)
	}
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// open loads an address afresh, even if only its fragment is new.
func (b *tab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func (b *tab) signIn(link string) {
	b.t.Helper()
	b.open(link)
	b.sees(".top", "Sign out")
}

// eval gives an expression's value as text, or the error, since the page may be between two addresses.
func (b *tab) eval(format string, args ...any) string {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => String("+fmt.Sprintf(format, args...)+"))()", chromedp.EvalAwaitPromise))
	if err != nil {
		return err.Error()
	}
	return value
}

func (b *tab) visit(route string) { b.eval("location.hash = %q", route) }

func (b *tab) text(selector string) string {
	return b.eval(`[...document.querySelectorAll(%q)].map((e) => e.innerText).join("\n").replace(/\s+/g, " ")`, selector)
}

func (b *tab) await(what string, holds func() bool) {
	b.t.Helper()
	held := false
	defer func() {
		if !held {
			b.t.Logf("at %s the page says: %.3000s", b.eval("location.href"), b.text("body"))
		}
	}()
	eventually(b.t, what, holds)
	held = true
}

func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	b.await(fmt.Sprintf(format, args...), func() bool { return b.eval(format, args...) == "true" })
}

func (b *tab) sees(selector string, phrases ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%s says %q", selector, phrases), func() bool {
		text := b.text(selector)
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
	})
}

func (b *tab) counts(selector string, n int) {
	b.t.Helper()
	b.until("document.querySelectorAll(%q).length === %d", selector, n)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.until("document.querySelector(%q) !== null", selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// stroke presses a key as a keyboard does, so that the page can keep its character from being typed.
func (b *tab) stroke(key string) {
	must(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: key}))
}

// prefer sets the colour scheme of the user's system.
func (b *tab) prefer(scheme string) {
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
}

func (b *tab) shoot(name string) {
	if dir := os.Getenv("CAPSTAN_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o644); err != nil {
			b.t.Fatal(err)
		}
	}
}

// card selects one by its title.
func card(title string) string { return fmt.Sprintf("[aria-label=%q]", title) }
