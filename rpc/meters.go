package rpc

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"capstan/rpc/audit"
)

// Meters count the calls that a replica is asked, on any port. A nil one counts nothing.
type Meters struct {
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

// NewMeters registers them.
func NewMeters(registry prometheus.Registerer) *Meters {
	with := promauto.With(registry)
	return &Meters{
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "capstan_rpc_calls_total", Help: "Calls and streams that have ended, counted by the replica that was called.",
		}, []string{"protocol", "method", "outcome"}),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "capstan_rpc_duration_seconds", Help: "Time to answer, but for streams, heartbeats and calls that may ask to wait.",
			Buckets: []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10},
		}, []string{"protocol", "method"}),
	}
}

// A Meter counts the calls of one method. It has no series until the first. A nil one counts nothing.
type Meter struct {
	calls    func() []prometheus.Counter
	duration func() prometheus.Observer
}

// For returns the meter of a method, whose name must never be a caller's choice.
func (m *Meters) For(protocol, method string, timed bool) *Meter {
	if m == nil {
		return nil
	}
	meter := &Meter{calls: sync.OnceValue(func() (counters []prometheus.Counter) {
		for _, outcome := range audit.Outcomes {
			counters = append(counters, m.calls.WithLabelValues(protocol, method, string(outcome)))
		}
		return counters
	})}
	if timed {
		meter.duration = sync.OnceValue(func() prometheus.Observer { return m.durations.WithLabelValues(protocol, method) })
	}
	return meter
}

// Start reads the clock only if the method is timed.
func (m *Meter) Start() (began time.Time) {
	if m != nil && m.duration != nil {
		began = time.Now()
	}
	return began
}

// Count notes the end of a call.
func (m *Meter) Count(began time.Time, outcome audit.Outcome) {
	if m == nil {
		return
	}
	m.calls()[slices.Index(audit.Outcomes, outcome)].Inc()
	if m.duration != nil {
		m.duration().Observe(time.Since(began).Seconds())
	}
}
