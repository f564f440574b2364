package browser

import (
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

func TestAStatusThatFailsIsNeitherBlankNorLive(t *testing.T) {
	c := newCluster(t, "--replicas", "1", "--agents", "0")
	b := c.newTab(t)
	must(chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `{
		const real = fetch;
		window.failing = true;
		window.fetch = async (url, options) => failing && url.endsWith("/Status") ? new Response("planted fault", {status: 500}) : real(url, options);
	}`}))
	b.open(c.run("ui"))
	b.sees("main", "cannot be read", "planted fault")
	b.eval("failing = false")
	b.sees(".pill", "leads")
	b.eval("failing = true")
	b.sees(".pill", "Disconnected")
}
