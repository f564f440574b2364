package leader

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"capstan/proto/apipb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	. "capstan/scheduler/schedulertest"
)

func valueOf(metric prometheus.Metric) int {
	read := &dto.Metric{}
	_ = metric.Write(read)
	return int(read.GetCounter().GetValue()) + int(read.GetHistogram().GetSampleCount())
}

func TestTheMetricsCountWhatHasCommitted(t *testing.T) {
	const jobs, tasks = 3, 20
	f := start(t, config.Default())
	agent := f.attach(node("n1", 8))
	for range jobs {
		if err := f.submit(JobOf("ana", "default", tasks, Size(1, 1))); err != nil {
			t.Fatal(err)
		}
	}
	for ran := 0; ran < jobs*tasks; {
		report := &apipb.Report{}
		for _, launch := range (<-agent.orders).GetLaunches() {
			ran, report.Exits = ran+1, append(report.Exits, exitOf(launch))
		}
		agent.report(report)
	}
	eventually(f.peek(func(s *scheduler.Scheduler) bool { return activeApps(s) == 0 }))
	// A batch is counted before the next is let out.
	f.view(func(*scheduler.Scheduler) {})
	f.view(func(*scheduler.Scheduler) {})
	f.log.mu.Lock()
	f.log.dropNext = true
	f.log.mu.Unlock()
	if f.submit(JobOf("ana", "default", tasks, Size(1, 1))) == nil {
		t.Fatal("a dropped batch was answered")
	}
	_ = f.Wait()

	m := f.Metrics
	for name, c := range map[string]struct{ got, want int }{
		"submitted":       {valueOf(m.submitted), jobs},
		"finished":        {valueOf(m.appsEnded[int32(modelpb.AppState_APP_STATE_FINISHED)]), jobs},
		"first container": {valueOf(m.firstWaitTime), jobs},
		"allocated":       {valueOf(m.allocated), jobs * tasks},
		"succeeded":       {valueOf(m.containersEnded[int32(modelpb.RunState_RUN_STATE_SUCCEEDED)]), jobs * tasks},
	} {
		if c.got != c.want {
			t.Errorf("%s: counted %d, want %d", name, c.got, c.want)
		}
	}
	if accepted := valueOf(m.requests.WithLabelValues(string(scheduler.Accepted))); accepted < jobs*tasks {
		t.Errorf("%d accepted requests for %d containers", accepted, jobs*tasks)
	}
}
