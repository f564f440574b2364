// Package metrics renders a replica's metrics for Prometheus, and takes the census of nodes and queues.
//
// Counters live beside what they count. Whatever is here must not hold up scheduling, wait for a quorum,
// or put the name of a user, an app or a node into a label. Start with page.go.
package metrics

import "github.com/prometheus/client_golang/prometheus"

// Sink takes the samples of a scrape.
type Sink = chan<- prometheus.Metric

// A Series gives a scrape a value that has just been read.
type Series func(to Sink, value float64, labels ...string)

// Gauge declares a value that can go either way.
func Gauge(name, help string, labels ...string) Series {
	return declare(prometheus.GaugeValue, name, help, labels)
}

// Counter declares a value that only rises while the process runs.
func Counter(name, help string, labels ...string) Series {
	return declare(prometheus.CounterValue, name, help, labels)
}

func declare(kind prometheus.ValueType, name, help string, names []string) Series {
	described := prometheus.NewDesc(name, help, names, nil)
	return func(to Sink, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(described, kind, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(described, err)
		}
		to <- metric
	}
}

// Collector is a prometheus.Collector whose series come and go.
type Collector func(Sink)

// Describe implements prometheus.Collector.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c Collector) Collect(to Sink) { c(to) }

// Flag is 1 for true.
func Flag(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
