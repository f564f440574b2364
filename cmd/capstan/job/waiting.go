package job

import (
	"context"
	"fmt"
	"io"
	"time"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
)

const (
	// stall is how long a job has tasks pending and none starting before the user is told why.
	stall = 3 * time.Second
	// parting bounds the question that a detached job's submitter stays for.
	parting    = 2 * time.Second
	notWaiting = "none"
)

// Why is an explanation as one line.
func Why(why *apipb.Explanation) string {
	return fmt.Sprintf("%s [%s]", why.GetMessage(), why.GetReason())
}

// An explainer tells the user why a job waits, whenever the reason is new.
type explainer struct {
	apps   apipb.AppsClient
	stderr io.Writer
	id     string
	// news holds the latest progress that watch has not taken.
	news chan progress
	told *apipb.Explanation
}

type progress struct {
	runs    uint32
	pending bool
}

func newExplainer(apps apipb.AppsClient, stderr io.Writer, id string) *explainer {
	return &explainer{apps: apps, stderr: stderr, id: id, news: make(chan progress, 1)}
}

// observe is client.LogOptions.Progress, and never blocks.
func (e *explainer) observe(app *apipb.App, runs uint32) {
	select {
	case <-e.news:
	default:
	}
	e.news <- progress{runs: runs, pending: app.GetPending() > 0}
}

// watch asks the cluster only while the job is stalled, apart from once at the start.
func (e *explainer) watch(ctx context.Context) {
	stalled := time.NewTicker(stall)
	defer stalled.Stop()
	e.warnIfHopeless(ctx)
	for last := (progress{pending: true}); ; {
		select {
		case now := <-e.news:
			if now != last {
				last = now
				stalled.Reset(stall)
			}
		case <-stalled.C:
			if last.pending {
				e.tell(e.ask(ctx))
			}
		case <-ctx.Done():
			return
		}
	}
}

func (e *explainer) warnIfHopeless(ctx context.Context) {
	if why := e.ask(ctx); why.GetNever() {
		e.tell(why)
	}
}

// ask returns nil if there is no answer. That the cluster is silent is for other calls to report.
func (e *explainer) ask(ctx context.Context) *apipb.Explanation {
	why, _ := e.apps.ExplainApp(ctx, &apipb.ExplainAppRequest{AppId: e.id})
	return why
}

func (e *explainer) tell(why *apipb.Explanation) {
	if why == nil || why.GetReason() == notWaiting || why.GetReason() == e.told.GetReason() && why.GetNever() == e.told.GetNever() {
		return
	}
	e.told = why
	output.Note(e.stderr, "%s is waiting; %s", e.id, Why(why))
}
