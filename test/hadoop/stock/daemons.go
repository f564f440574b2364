package stock

import (
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// StartResourceManager starts Hadoop's own. It is the active one of an HA pair whose other half never runs.
func StartResourceManager(t testing.TB, config Config) *Cluster {
	t.Helper()
	c := newCluster(t, config)
	excluded := filepath.Join(c.ConfDir, "yarn.exclude")
	check(t, os.WriteFile(excluded, nil, 0o600))
	site := Settings{
		"yarn.resourcemanager.cluster-id":                    "stock",
		"yarn.resourcemanager.ha.enabled":                    "true",
		"yarn.resourcemanager.ha.automatic-failover.enabled": "false",
		"yarn.resourcemanager.ha.rm-ids":                     "rm1,rm2",
		"yarn.resourcemanager.nodes.exclude-path":            excluded,
		"yarn.node-labels.fs-store.root-dir":                 "file://" + c.NewFolder("labels"),
	}
	for _, id := range []string{"rm1", "rm2"} {
		for _, service := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
			site["yarn.resourcemanager."+service+"address."+id] = "127.0.0.1:" + newPort()
		}
	}
	c.Configure(Config{YarnSite: site})
	manager := c.startDaemon("resourcemanager", "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
		Settings{"yarn.resourcemanager.ha.id": "rm1"})
	manager.Await("its administration port opened", func() bool { return listens(site["yarn.resourcemanager.admin.address.rm1"]) })
	c.Yarn("rmadmin", "-transitionToActive", "--forceactive", "rm1").OK()
	return c
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// A NodeManager is a stock one.
type NodeManager struct {
	*Process
	// ID is the host and port by which YARN knows it.
	ID, Host, WebAddress string
	// LogDir has a folder for each application, and in it one for each container.
	LogDir string
}

// StartNodeManagers starts one with 4 GB and 4 vcores on each loopback address, and waits until all have registered.
// The settings go to them alone.
func (c *Cluster) StartNodeManagers(settings Settings, hosts ...string) (nodes []NodeManager) {
	c.t.Helper()
	for _, host := range hosts {
		nodes = append(nodes, c.startNodeManager(settings, host))
	}
	// Each takes seconds to stop, which they may as well spend together.
	c.t.Cleanup(func() {
		var stops sync.WaitGroup
		for _, node := range nodes {
			stops.Go(node.Stop)
		}
		stops.Wait()
	})
	for _, node := range nodes {
		node.AwaitLog("Registered with ResourceManager as " + node.ID)
	}
	return nodes
}

func (c *Cluster) startNodeManager(settings Settings, host string) NodeManager {
	c.t.Helper()
	port := newPort()
	node := NodeManager{ID: host + ":" + port, Host: host, WebAddress: host + ":" + newPort(), LogDir: c.NewFolder("logs-" + port)}
	own := Settings{
		"yarn.nodemanager.hostname":            host,
		"yarn.nodemanager.address":             node.ID,
		"yarn.nodemanager.webapp.address":      node.WebAddress,
		"yarn.nodemanager.localizer.address":   host + ":" + newPort(),
		"mapreduce.shuffle.port":               newPort(),
		"yarn.nodemanager.local-dirs":          c.NewFolder("local-" + port),
		"yarn.nodemanager.log-dirs":            node.LogDir,
		"yarn.nodemanager.resource.memory-mb":  "4096",
		"yarn.nodemanager.resource.cpu-vcores": "4",
		"yarn.nodemanager.env-whitelist":       "PATH,JAVA_HOME,JAVA_TOOL_OPTIONS,HADOOP_CONF_DIR",
		// It waits this long at every shutdown after it has run an application.
		"yarn.nodemanager.process-kill-wait.ms": "1000",
		// How full this machine is must not decide a test.
		"yarn.nodemanager.pmem-check-enabled":                                           "false",
		"yarn.nodemanager.vmem-check-enabled":                                           "false",
		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
	}
	maps.Copy(own, settings)
	node.Process = c.startDaemon("nodemanager "+host, "org.apache.hadoop.yarn.server.nodemanager.NodeManager", own)
	return node
}

var complaint = regexp.MustCompile(`(?m)^\S+ (WARN|ERROR|FATAL) .*\n([^\d].*\n)?`)

func (c *Cluster) startDaemon(name, class string, settings Settings) *Process {
	c.t.Helper()
	daemon := c.start(name, c.java(class, settings.asOptions()))
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("the last complaints of %s:\n%s", name, tail(strings.Join(complaint.FindAllString(daemon.Stderr(), -1), "")))
		}
	})
	return daemon
}
