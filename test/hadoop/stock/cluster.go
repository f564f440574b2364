package stock

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

var keep = flag.String("keep", "", "leave each cluster's configuration and logs in a new folder under this `folder`")

// A Cluster is something that acts as a ResourceManager, and the configuration folder that leads to it.
type Cluster struct {
	t testing.TB
	// Dir takes the files of all its processes, and ConfDir is their HADOOP_CONF_DIR.
	Dir, ConfDir string
	javaHome     string
}

// newCluster writes a configuration folder, with one queue unless config has others.
func newCluster(t testing.TB, config Config) *Cluster {
	t.Helper()
	c := &Cluster{t: t, Dir: t.TempDir()}
	var err error
	if *keep != "" {
		c.Dir, err = os.MkdirTemp(*keep, filepath.Base(t.Name())+"-")
		check(t, err)
	}
	c.ConfDir = c.NewFolder("conf")
	c.Configure(Config{CoreSite: {"hadoop.tmp.dir": c.NewFolder("tmp")}, YarnSite: {}})
	if config[CapacityScheduler] == nil {
		c.Configure(Config{CapacityScheduler: Scheduler(Settings{"root.queues": "default", "root.default.capacity": "100"})})
	}
	c.Configure(config)

	java, err := exec.LookPath("java")
	check(t, err)
	java, err = filepath.EvalSymlinks(java)
	check(t, err)
	c.javaHome = filepath.Join(java, "..", "..")
	host, err := os.Hostname()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(c.Dir, "hosts"), []byte("127.0.0.1 localhost "+host+"\n"), 0o600))
	return c
}

// In returns the cluster for use in a subtest.
func (c *Cluster) In(t testing.TB) *Cluster {
	inner := *c
	inner.t = t
	return &inner
}

// NewFolder makes a folder under Dir.
func (c *Cluster) NewFolder(name string) string {
	c.t.Helper()
	path := filepath.Join(c.Dir, name)
	check(c.t, os.Mkdir(path, 0o755))
	return path
}

// Configure changes the files in ConfDir. No process is told.
func (c *Cluster) Configure(changes Config) {
	c.t.Helper()
	changes.layOver(c.t, c.ConfDir)
}

// Setting returns a property of yarn-site.xml, which must be set.
func (c *Cluster) Setting(name string) string {
	c.t.Helper()
	value, set := readSettings(c.t, filepath.Join(c.ConfDir, YarnSite))[name]
	if !set {
		c.t.Fatalf("%s does not set %s", YarnSite, name)
	}
	return value
}

// ReplicaIDs returns the rm-ids, in the order in which clients try them.
func (c *Cluster) ReplicaIDs() []string {
	return strings.Split(c.Setting("yarn.resourcemanager.ha.rm-ids"), ",")
}

// WebURL returns the base URL of the first replica's REST API.
func (c *Cluster) WebURL() string {
	return "http://" + c.Setting("yarn.resourcemanager.webapp.address."+c.ReplicaIDs()[0])
}

// environment has none of the user's own settings for Hadoop, Spark or Capstan.
func (c *Cluster) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"JAVA_HOME=" + c.javaHome,
		"HADOOP_CONF_DIR=" + c.ConfDir,
		// These JVMs are short-lived and share few cores. The hosts file keeps their addresses away from DNS.
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms64m -Djava.net.preferIPv4Stack=true" +
			" -Djdk.net.hosts.file=" + filepath.Join(c.Dir, "hosts") + " -Djava.io.tmpdir=" + filepath.Join(c.Dir, "tmp"),
	}
}

var portsTaken atomic.Int32

// newPort needs no search: the namespace is the suite's own, and neither the kernel nor a dev cluster chooses ports this low.
func newPort() string { return fmt.Sprint(5000 + portsTaken.Add(1)) }
