package rest

import (
	"bytes"
	"context"
	_ "embed" // for the templates
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"time"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// maxRows bounds each table of a page.
const maxRows = 200

//go:embed pages.html
var pagesText string

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"app":       func(id *hadooppb.ApplicationId) string { return view.AppOf(id).String() },
	"container": func(id *hadooppb.ContainerId) string { return view.ContainerOf(id).String() },
	"node":      view.NodeName, "memory": resource.FormatMemory, "finalStatus": finalStatuses.name, "attemptState": attemptStates.name,
	"percent": func(fraction float32) int { return int(100 * fraction) },
	"time": func(at int64) string {
		if at == 0 {
			return "–"
		}
		return time.UnixMilli(at).UTC().Format(time.DateTime + " UTC")
	},
}).Parse(pagesText))

func page(status int, name string, data any) reply {
	var text bytes.Buffer
	if err := pages.ExecuteTemplate(&text, name, data); err != nil {
		return failure(err)
	}
	return reply{status: status, text: text.Bytes(), headers: map[string]string{
		"Content-Type": "text/html;charset=utf-8", "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
	}}
}

func (c call) home(context.Context) (reply, error) {
	return redirect(http.StatusFound, "/cluster"), nil
}

// appsPage lists the newest of the unfinished apps, and of the finished ones.
func (c call) appsPage(ctx context.Context) (reply, error) {
	type table struct {
		Title   string
		Total   int
		Apps    []*hadooppb.ApplicationReport
		numbers []uint32
	}
	unfinished, finished := &table{Title: "Unfinished"}, &table{Title: "Finished"}
	err := c.EachApp(ctx, c.Leader, func(_ view.View, app *state.App) bool {
		t := unfinished
		if app.Ended() {
			t = finished
		}
		t.Total, t.numbers = t.Total+1, append(t.numbers[max(len(t.numbers)+1-maxRows, 0):], app.Number)
		return true
	})
	if err != nil {
		return reply{}, err
	}
	tables := []*table{unfinished, finished}
	err = c.read(ctx, func(v view.View) error {
		for _, t := range tables {
			for _, number := range slices.Backward(t.numbers) {
				if app := v.State().App(number); app != nil {
					t.Apps = append(t.Apps, v.App(app))
				}
			}
		}
		return nil
	})
	return page(http.StatusOK, "apps", tables), err
}

type (
	appFacts struct {
		Report *hadooppb.ApplicationReport
		Viewer string
		// Open says that the viewer may look into the app.
		Job, Open  bool
		Waits, UI  string
		Attempts   []attemptFacts
		Containers []*hadooppb.ContainerReport
	}
	attemptFacts struct {
		Report *hadooppb.ApplicationAttemptReport
		Master master
	}
)

func (c call) appPage(ctx context.Context) (reply, error) {
	var facts appFacts
	_, err := c.describeApp(ctx, func(v view.View, app *state.App) reply {
		facts = factsOf(v, app)
		return reply{}
	})
	if errors.Is(err, scheduler.ErrNotFound) || errors.Is(err, ids.ErrMalformed) {
		return page(http.StatusNotFound, "missing", err.Error()), nil
	} else if err != nil {
		return reply{}, err
	}
	return page(http.StatusOK, "app", facts), nil
}

func factsOf(v view.View, app *state.App) appFacts {
	facts := appFacts{Report: v.App(app), Viewer: v.User, Job: app.Yarn == nil, Open: v.May(view.Look, app)}
	if !facts.Open {
		return facts
	}
	if facts.Report.GetYarnApplicationState() == hadooppb.YarnApplicationState_ACCEPTED {
		facts.Waits = v.Explained(app).GetDiagnostics()
	} else if !app.Ended() && len(app.Outstanding) > 0 {
		facts.Waits = v.Explain(app.Number).Message
	}
	if webLink(app.LastAttempt().GetMaster().GetTrackingUrl()) != nil && (app.Unregistered() || !app.Ended()) {
		facts.UI = proxyPrefix + v.ID(app).String() + "/"
	}
	attempts := app.Yarn.GetAttempts()
	for _, attempt := range slices.Backward(attempts[max(len(attempts)-maxRows, 0):]) {
		facts.Attempts = append(facts.Attempts, attemptFacts{v.Attempt(app, attempt), masterOf(v, app, attempt)})
	}
	for container := range v.State().ContainersOf(app) {
		if facts.Containers = append(facts.Containers, v.Container(container)); len(facts.Containers) == maxRows {
			break
		}
	}
	return facts
}

// explain says why the proxy does not show a master's UI.
func (v visit) explain(status int, ui *url.URL, why error) *apipb.GatewayReply {
	return render("", page(status, "unreached", struct{ App, Link, Why string }{v.app, v.below(ui).String(), why.Error()}))
}
