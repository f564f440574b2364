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
	var queues []string
	for _, task := range t.tasks {
		queues = append(queues, task.qos)
	}
	slices.Sort(queues)
	return measure(ctx, options, slices.Compact(queues), len(t.tasks), t.nodes, t.replay)
}

func (t *Trace) replay(ctx context.Context, r *run) (int64, time.Duration, error) {
	longest := 1.0
	for _, task := range t.tasks {
		longest = max(longest, task.seconds)
	}
	r.Progress(fmt.Sprintf("running %d tasks", len(t.tasks)))
	began, total := time.Now(), int64(len(t.tasks))
	err := inParallel(ctx, len(t.tasks), func(ctx context.Context, i int) error {
		task := t.tasks[i]
		if _, err := r.submit(ctx, task.qos, 1, task.size, time.Duration(task.seconds/longest*float64(longestTask))); err != nil {
			return fmt.Errorf("%s: %w", task.origin, err)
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
