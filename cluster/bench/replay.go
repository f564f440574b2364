package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
)

// longestTask is what a trace's longest duration is scaled to.
const longestTask = 10 * time.Second

// Run submits all the trace's tasks together, each as a job of its own in the
// queue of its qos, and measures the time until the last has finished.
func (t *Trace) Run(ctx context.Context, options Options) (Result, error) {
	var nodes []*apipb.Registration
	for i, node := range t.recorded.Nodes {
		nodes = append(nodes, simulatedNode(i, resourcesOf(node.Size)))
	}
	return measure(ctx, options, t.recorded.Classes(), len(t.recorded.Jobs), nodes, t.replay)
}

func (t *Trace) replay(ctx context.Context, r *run) (int64, time.Duration, error) {
	jobs, longest := t.recorded.Jobs, time.Second
	for _, job := range jobs {
		longest = max(longest, job.Tasks[0].Duration)
	}
	r.Progress(fmt.Sprintf("running %d tasks", len(jobs)))
	began, total := time.Now(), int64(len(jobs))
	err := inParallel(ctx, len(jobs), func(ctx context.Context, i int) error {
		job := jobs[i]
		scaled := time.Duration(job.Tasks[0].Duration.Seconds() / longest.Seconds() * float64(longestTask))
		if _, err := r.submit(ctx, job.Class, 1, resourcesOf(job.Size), scaled); err != nil {
			return fmt.Errorf("%s: %w", job.Origin, err)
		}
		return nil
	})
	if err == nil {
		err = r.awaitCount(ctx, "tasks have finished", total, func() (int64, error) { return r.fleet.released.Load(), nil })
	}
	if err != nil {
		return 0, 0, err
	}
	took := time.Since(began)

	apps, err := r.client.AllApps(ctx, true)
	finished := slices.DeleteFunc(apps, func(app *apipb.App) bool { return app.GetState() != modelpb.AppState_APP_STATE_FINISHED })
	if launched := r.fleet.launched.Load(); err == nil && (int64(len(finished)) != total || launched != total) {
		err = fmt.Errorf("%d tasks gave %d launches and %d finished jobs", total, launched, len(finished))
	}
	return total, took, err
}
