// Package monitoring checks deploy/monitoring and docs/monitoring.md with Prometheus itself, against a live cluster.
//
// Its tests need the build tag "monitoring", and prometheus and promtool on the PATH.
package monitoring
