package peer

import (
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"capstan/scheduler/config"
)

// Mode is when Hadoop's scheduler looks for work.
type Mode int

const (
	// Async has threads of its own that go round the nodes.
	Async Mode = iota
	// Heartbeat fills a node when it reports.
	Heartbeat
)

func (m Mode) String() string { return [...]string{"async", "heartbeat"}[m] }

// HA is how a ResourceManager's death is survived.
type HA int

const (
	// None is one ResourceManager that stores nothing.
	None HA = iota
	// Default is two on ZooKeeper, with every timing at Hadoop's default.
	Default
	// Tuned is the same, with timeouts as low as is stable.
	Tuned
)

func (h HA) String() string { return [...]string{"none", "default", "tuned"}[h] }

const (
	rm       = "yarn.resourcemanager."
	capacity = "yarn.scheduler.capacity."
)

// README.md gives the reason for each setting in this file.
var (
	jvmFlags = []string{
		"-Xms4g", "-Xmx8g", "-Xmn2g", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages", "-XX:MetaspaceSize=256m",
		"-XX:+PerfDisableSharedMem", "-Djava.net.preferIPv4Stack=true", "--add-opens=java.base/java.lang=ALL-UNNAMED",
	}
	zooKeeperFlags = []string{"-Xms512m", "-Xmx1g", "-XX:+UseParallelGC", "-XX:+PerfDisableSharedMem", "-Djava.net.preferIPv4Stack=true"}
	serverSettings = map[string]string{
		rm + "client.thread-count":                  "16",
		rm + "scheduler.client.thread-count":        "16",
		rm + "resource-tracker.client.thread-count": "16",
		"ipc.server.handler.queue.size":             "1000",
		"ipc.server.listen.queue.size":              "4096",
		"yarn.node-labels.configuration-type":       "distributed",
	}
	recoverySettings = map[string]string{
		rm + "ha.enabled":                       "true",
		rm + "cluster-id":                       "peer",
		rm + "recovery.enabled":                 "true",
		rm + "work-preserving-recovery.enabled": "true",
		rm + "store.class":                      "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore",
	}
	tunedSettings = map[string]string{
		"hadoop.zk.timeout-ms":                             "2000",
		"hadoop.zk.retry-interval-ms":                      "100",
		rm + "work-preserving-recovery.scheduling-wait-ms": "0",
		"yarn.client.failover-sleep-base-ms":               "50",
		"yarn.client.failover-sleep-max-ms":                "200",
	}
	zooKeeperTickMillis = map[HA]int{Default: 2000, Tuned: 50}
)

func schedulerSettings(mode Mode) map[string]string {
	return map[string]string{
		capacity + "schedule-asynchronously.enable":                   strconv.FormatBool(mode == Async),
		capacity + "schedule-asynchronously.scheduling-interval-ms":   "1",
		capacity + "per-node-heartbeat.multiple-assignments-enabled":  "true",
		capacity + "per-node-heartbeat.maximum-container-assignments": "-1",
		capacity + "per-node-heartbeat.maximum-offswitch-assignments": "1000000",
		capacity + "reservations-continue-look-all-nodes":             "false",
		"yarn.node-labels.enabled":                                    "true",
		"hadoop.security.group.mapping":                               "org.apache.hadoop.security.NullGroupsMapping",
	}
}

// overlay lets the later settings win.
func overlay(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// keepFromDNS writes a hosts file, and returns the flag that has a JVM look up every name there alone.
func keepFromDNS(dir string) (string, error) {
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "hosts")
	return "-Djdk.net.hosts.file=" + path, os.WriteFile(path, []byte("127.0.0.1 localhost "+host+"\n"), 0o600)
}

// writeConf puts each setting in the file where Hadoop looks for it.
func writeConf(dir string, settings map[string]string) error {
	files := map[string]config.Properties{"core-site.xml": {}, "yarn-site.xml": {}, "capacity-scheduler.xml": {}, "resource-types.xml": {}}
	for key, value := range settings {
		file := "core-site.xml"
		switch {
		case strings.HasPrefix(key, capacity):
			file = "capacity-scheduler.xml"
		case strings.HasPrefix(key, "yarn.resource-types"):
			file = "resource-types.xml"
		case strings.HasPrefix(key, "yarn."):
			file = "yarn-site.xml"
		}
		files[file][key] = value
	}
	for file, properties := range files {
		if err := os.WriteFile(filepath.Join(dir, file), properties.XML(), 0o600); err != nil {
			return err
		}
	}
	return nil
}
