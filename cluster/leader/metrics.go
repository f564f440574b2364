package leader

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler"
	"capstan/scheduler/packing"
	"capstan/scheduler/state"
)

// Metrics outlive a spell, so that no counter goes back. They are touched for each batch and tick, never for each container.
type Metrics struct {
	requests                             *prometheus.CounterVec
	allocated, submitted                 prometheus.Counter
	containersEnded, appsEnded           map[int32]prometheus.Counter
	nodesRemoved                         map[int32]prometheus.Counter
	commitTime, batchSize, firstWaitTime prometheus.Histogram
}

// NewMetrics registers them, unless registry is nil.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	with := promauto.With(registry)
	// byState has a series for each value of an enum from first on.
	byState := func(name, help string, names map[int32]string, first int32) map[int32]prometheus.Counter {
		vector, counters := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"state"}), map[int32]prometheus.Counter{}
		for value, full := range names {
			if _, short, _ := strings.Cut(full, "_STATE_"); value >= first {
				counters[value] = vector.WithLabelValues(strings.ToLower(short))
			}
		}
		return counters
	}
	m := &Metrics{
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "capstan_scheduler_commit_requests_total", Help: "Requests of the schedule threads: accepted, or why they were refused.",
		}, []string{"outcome"}),
		allocated: with.NewCounter(prometheus.CounterOpts{Name: "capstan_containers_allocated_total", Help: "Containers that this replica has allocated."}),
		submitted: with.NewCounter(prometheus.CounterOpts{Name: "capstan_apps_submitted_total", Help: "Apps that this replica has admitted."}),
		containersEnded: byState("capstan_containers_ended_total", "Containers that ended while this replica led.",
			modelpb.RunState_name, int32(modelpb.RunState_RUN_STATE_SUCCEEDED)),
		appsEnded: byState("capstan_apps_ended_total", "Apps that ended while this replica led.",
			modelpb.AppState_name, int32(modelpb.AppState_APP_STATE_FINISHED)),
		nodesRemoved: byState("capstan_nodes_removed_total", "Nodes that stopped running while this replica led.",
			modelpb.NodeState_name, int32(modelpb.NodeState_NODE_STATE_LOST)),
		commitTime: with.NewHistogram(prometheus.HistogramOpts{
			Name: "capstan_raft_commit_duration_seconds", Help: "From appending a batch until a majority has it and it is applied here.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
		}),
		batchSize: with.NewHistogram(prometheus.HistogramOpts{
			Name: "capstan_scheduler_batch_records", Help: "Records in a committed batch.", Buckets: prometheus.ExponentialBuckets(1, 4, 8),
		}),
		firstWaitTime: with.NewHistogram(prometheus.HistogramOpts{
			Name: "capstan_app_first_container_seconds", Help: "From an app's admission until its first container has committed.",
			Buckets: []float64{0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 15, 60, 300, 900, 3600, 14400},
		}),
	}
	for _, outcome := range []scheduler.Outcome{
		scheduler.Accepted, scheduler.StaleAttempt, scheduler.AskMet, scheduler.NodeUnusable,
		scheduler.NodeFull, scheduler.StaleReservation, scheduler.OverUserLimit, scheduler.OverQueueMaximum,
	} {
		m.requests.WithLabelValues(string(outcome))
	}
	return m
}

// A tally is what one batch adds to the metrics, if it commits.
type tally struct {
	records, allocated, submitted int
	containersEnded               [modelpb.RunState_RUN_STATE_PREEMPTED + 1]int
	rare                          []prometheus.Counter
	// served has the time of admission of each app that gets its first container.
	served   []int64
	appended time.Time
}

// A tallier reads the batches of one spell, in order, without the leader's lock.
type tallier struct {
	*Metrics
	clock int64
	// unserved has the time of admission of each app that has had no container.
	unserved map[uint32]int64
}

func (m *Metrics) newTallier(s *state.State) *tallier {
	t := &tallier{Metrics: m, clock: s.Now, unserved: map[uint32]int64{}}
	for app := range s.Apps(0) {
		if !app.Ended() && app.Containers() == 0 && app.History.Len() == 0 {
			t.unserved[app.Number] = app.Submitted
		}
	}
	return t
}

func (t *tallier) read(records []*logpb.Record) tally {
	sum := tally{appended: time.Now()}
	for record := range packing.Unpacked(records) {
		sum.records++
		switch r := record.GetKind().(type) {
		case *logpb.Record_Clock:
			t.clock = r.Clock
		case *logpb.Record_ContainerAllocated:
			sum.allocated++
			if admitted, first := t.unserved[r.ContainerAllocated.GetApp()]; first {
				sum.served = append(sum.served, admitted)
				delete(t.unserved, r.ContainerAllocated.GetApp())
			}
		case *logpb.Record_ContainerEnded:
			sum.containersEnded[r.ContainerEnded.GetOutcome()]++
		case *logpb.Record_AppAdded:
			sum.submitted++
			t.unserved[r.AppAdded.GetApp()] = t.clock
		case *logpb.Record_AppRemoved:
			sum.rare = append(sum.rare, t.appsEnded[int32(r.AppRemoved.GetState())])
			delete(t.unserved, r.AppRemoved.GetApp())
		case *logpb.Record_NodeRemoved:
			sum.rare = append(sum.rare, t.nodesRemoved[int32(r.NodeRemoved.GetState())])
		}
	}
	return sum
}

// add counts a batch that committed at a time of the cluster's clock.
func (m *Metrics) add(sum *tally, now int64) {
	m.commitTime.Observe(time.Since(sum.appended).Seconds())
	m.batchSize.Observe(float64(sum.records))
	m.allocated.Add(float64(sum.allocated))
	m.submitted.Add(float64(sum.submitted))
	for outcome, count := range sum.containersEnded {
		if count > 0 {
			addTo(m.containersEnded[int32(outcome)], count)
		}
	}
	for _, counter := range sum.rare {
		addTo(counter, 1)
	}
	for _, admitted := range sum.served {
		m.firstWaitTime.Observe(float64(now-admitted) / 1000)
	}
}

// addTo passes over a state that has no series.
func addTo(counter prometheus.Counter, count int) {
	if counter != nil {
		counter.Add(float64(count))
	}
}

// countRequests takes over what the threads have counted since the last tick.
func (m *Metrics) countRequests(t *threads) {
	m.requests.WithLabelValues(string(scheduler.Accepted)).Add(float64(t.accepted))
	for outcome, count := range t.refused {
		m.requests.WithLabelValues(string(outcome)).Add(float64(count))
	}
}

// Peek does work under the read lock, and reports false if the spell has ended. It waits for no commit, so what it sees may yet be lost.
func (l *Leader) Peek(work func(*scheduler.Scheduler)) bool { return l.read(work) != nil }

// Backlog returns how many batches await their commit, and at how many the threads pause.
func (l *Leader) Backlog() (batches, limit int64) { return l.backlog.Load(), l.backlogLimit.Load() }
