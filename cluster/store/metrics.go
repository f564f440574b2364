package store

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sys/unix"
)

// meters count the work of one directory.
type meters struct {
	writeTime, snapshotTime prometheus.Histogram
	appended                prometheus.Counter
	snapshotSize            prometheus.Gauge
}

func newMeters() *meters {
	return &meters{
		writeTime: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "capstan_storage_write_duration_seconds", Help: "Time of a write to the log or the votes, with its fsync.", Buckets: prometheus.ExponentialBuckets(0.00025, 2, 15),
		}),
		snapshotTime: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "capstan_storage_snapshot_duration_seconds", Help: "Time to write a snapshot, this replica's own or the leader's.", Buckets: prometheus.ExponentialBuckets(0.005, 4, 8),
		}),
		appended:     prometheus.NewCounter(prometheus.CounterOpts{Name: "capstan_storage_appended_bytes_total", Help: "The size of the entries appended to the log."}),
		snapshotSize: prometheus.NewGauge(prometheus.GaugeOpts{Name: "capstan_storage_snapshot_size_bytes", Help: "The size of the last snapshot that this process wrote."}),
	}
}

// Register adds the directory's metrics to a registry.
func (s *Store) Register(registry prometheus.Registerer) {
	m, with := s.db.meters, promauto.With(registry)
	registry.MustRegister(m.writeTime, m.snapshotTime, m.appended, m.snapshotSize)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "capstan_storage_size_bytes", Help: "The size of the data directory."}, func() float64 { return float64(s.Size()) })
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "capstan_storage_available_bytes", Help: "The room that is left on the data directory's file system."}, func() float64 {
		var disk unix.Statfs_t
		if unix.Statfs(s.dir, &disk) != nil {
			return math.NaN()
		}
		return float64(disk.Bavail) * float64(disk.Bsize)
	})
}
