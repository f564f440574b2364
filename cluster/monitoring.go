package cluster

import (
	"runtime"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"capstan/cluster/diagnostics"
	"capstan/cluster/leader"
	"capstan/cluster/metrics"
	"capstan/rpc"
	"capstan/rpc/audit"
)

// DefaultAuditBytes is about 150,000 calls.
const DefaultAuditBytes = 128 << 20

// monitoring is what a replica tells of itself. It lasts as long as the process.
type monitoring struct {
	registry      *prometheus.Registry
	page          *metrics.Page
	census        metrics.Census
	recent        diagnostics.Recent
	observers     rpc.Observers
	scheduling    *leader.Metrics
	leaderChanges prometheus.Counter
	spellFaults   prometheus.Counter
	// Both are set at the end of the start, and serving is cleared when the stop begins.
	serving, running atomic.Bool
}

func (r *replica) startMonitoring(parts *closers) error {
	r.Logger, r.registry = r.recent.Tee(r.Logger), prometheus.NewRegistry()
	r.page, r.scheduling, r.observers.Meters = metrics.NewPage(r.registry, quiet(r.Logger)), leader.NewMetrics(r.registry), rpc.NewMeters(r.registry)
	with := promauto.With(r.registry)
	r.leaderChanges = with.NewCounter(prometheus.CounterOpts{Name: "capstan_raft_leader_changes_total", Help: "Terms in which this replica has seen a leader."})
	r.spellFaults = with.NewCounter(prometheus.CounterOpts{Name: "capstan_scheduler_faults_total", Help: "Times that scheduling stopped for a fault, and began again."})
	with.NewGauge(prometheus.GaugeOpts{
		Name: "capstan_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": Version(), "go_version": runtime.Version()},
	}).Set(1)
	r.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), metrics.Collector(r.collect))
	if r.HTTPListen == "" {
		return nil
	}
	return r.serveHTTP(parts)
}

// monitorStorage follows the taking of the data directory, which keeps a second server from the trail.
func (r *replica) monitorStorage(parts *closers) (err error) {
	r.storage.Register(r.registry)
	r.observers.Trail, err = audit.Open(audit.Options{DataDir: r.DataDir, Replica: r.Name, Bytes: r.AuditBytes, Registry: r.registry, Logger: quiet(r.Logger)})
	if err == nil {
		parts.add(r.observers.Trail.Close)
	}
	return err
}

func (r *replica) diagnostics() rpc.Diagnostics {
	return diagnostics.Sources{
		Settings: map[string]any{
			"name": r.Name, "id": r.storage.ID, "data_dir": r.DataDir, "listen": r.Listen, "peers": r.Peers, "join": r.Join,
			"gossip_listen": r.GossipListen, "gossip_advertise": r.gossip.Address(), "http_listen": r.HTTPListen, "yarn": r.Site != nil,
			"election_timeout_ms": r.ElectionTimeout.Milliseconds(), "snapshot_entries": r.SnapshotEntries, "audit_bytes": r.AuditBytes, "cpus": runtime.NumCPU(),
		},
		Seed: r.Seed, Config: r.fsm.LiveConfig, Log: &r.recent,
		Metrics: func() []byte {
			text, _ := r.page.Render()
			return text
		},
		Readiness: func() string {
			listing, _ := verdict(r.readiness())
			return listing
		},
	}.Files
}
