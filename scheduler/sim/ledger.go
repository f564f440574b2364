package sim

import (
	"maps"
	"math"
	"slices"
	"strings"

	"capstan/scheduler/resource"
)

// Waits sums up the times from ask to container, for the containers that have been granted.
type Waits struct {
	Count  int64 `json:"count"`
	MeanMS int64 `json:"mean_ms"`
	P50MS  int64 `json:"p50_ms"`
	P95MS  int64 `json:"p95_ms"`
	MaxMS  int64 `json:"max_ms"`
}

// Utilisation is what a queue's containers have held in all partitions, averaged
// over the run so far. Its own Share is that of memory.
type Utilisation struct {
	Share
	// Resources has the share of each resource, by name.
	Resources map[string]Share `json:"resources"`
}

// Share holds fractions. Each is 0 if there was nothing to have a fraction of.
type Share struct {
	OfCluster   float64 `json:"of_cluster"`
	OfGuarantee float64 `json:"of_guarantee"`
}

// ledger keeps each queue's history, by path.
type ledger struct {
	accounts map[string]*account
	// rates have held since a time. Stale says that the state has changed after they were taken.
	rates []rate
	since int64
	stale bool
}

type account struct {
	// waits counts the containers by their wait in milliseconds.
	waits map[int64]int64
	// used and guaranteed are amounts times milliseconds.
	used, guaranteed [resource.MaxTypes]float64
}

type rate struct {
	account          *account
	used, guaranteed resource.Vector
}

func (l *ledger) account(path string) *account {
	a := l.accounts[path]
	if a == nil {
		a = &account{waits: map[int64]int64{}}
		l.accounts[path] = a
	}
	return a
}

// addWait counts a wait for a leaf and every queue above it.
func (l *ledger) addWait(leaf string, wait int64) {
	for end := len(leaf); end > 0; end = strings.LastIndexByte(leaf[:end], '.') {
		l.account(leaf[:end]).waits[wait]++
	}
}

// accrue brings the accounts up to a time.
func (l *ledger) accrue(now int64) {
	span := float64(now - l.since)
	for _, r := range l.rates {
		for i := range r.used {
			// The conversions keep a CPU from fusing the operations, which would round otherwise.
			r.account.used[i] += float64(float64(r.used[i]) * span)
			r.account.guaranteed[i] += float64(float64(r.guaranteed[i]) * span)
		}
	}
	l.since = now
}

// sampleUsage must come before the clock moves.
func (w *world) sampleUsage() {
	l := &w.ledger
	if !l.stale {
		return
	}
	l.accrue(w.Now())
	l.rates, l.stale = l.rates[:0], false
	for _, label := range append([]string{""}, w.scenario.labels...) {
		for _, q := range w.partition(label) {
			l.rates = append(l.rates, rate{l.account(q.Queue.Path), q.Used.Sub(q.Reserved), q.Guaranteed})
		}
	}
}

func (l *ledger) utilisation(path string, types resource.Types) Utilisation {
	fraction := func(part, whole float64) float64 {
		if whole == 0 {
			return 0
		}
		return math.Round(part/whole*1e6) / 1e6
	}
	a, cluster, shares := l.account(path), l.account("root"), map[string]Share{}
	for i, name := range types {
		shares[name] = Share{OfCluster: fraction(a.used[i], cluster.guaranteed[i]), OfGuarantee: fraction(a.used[i], a.guaranteed[i])}
	}
	return Utilisation{Share: shares[resource.MemoryName], Resources: shares}
}

// waits takes percentiles by nearest rank, so each is a wait that some container had.
func (l *ledger) waits(path string) (summary Waits) {
	counts := l.account(path).waits
	sorted, total := slices.Sorted(maps.Keys(counts)), 0.0
	for _, wait := range sorted {
		summary.Count, summary.MaxMS, total = summary.Count+counts[wait], wait, total+float64(wait*counts[wait])
	}
	var below int64
	for _, wait := range sorted {
		if below*100 < summary.Count*50 {
			summary.P50MS = wait
		}
		if below*100 < summary.Count*95 {
			summary.P95MS = wait
		}
		below += counts[wait]
	}
	summary.MeanMS = int64(math.Round(total / float64(max(summary.Count, 1))))
	return summary
}
