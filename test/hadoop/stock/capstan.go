package stock

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A Server is one of a dev cluster's processes.
type Server struct {
	Name, Log string
	PID       int
	Running   bool
	YarnHTTP  string `json:"yarn_http"`
}

type devStatus struct {
	Processes []Server
	ConfDir   string `json:"hadoop_conf_dir"`
}

// StartCapstan starts a dev cluster of three servers, with no agents unless the flags for `dev up` ask for some.
func StartCapstan(t testing.TB, config Config, flags ...string) *Cluster {
	t.Helper()
	c := newCluster(t, config)
	t.Cleanup(func() { c.Capstan("dev", "down").OK() })
	c.Capstan(append([]string{"dev", "up", "--yarn", "--agents", "0", "--config", c.ConfDir}, flags...)...).OK()
	status := report[devStatus](c, "dev", "status")
	c.ConfDir = status.ConfDir
	t.Cleanup(func() {
		if t.Failed() {
			for _, server := range status.Processes {
				log, _ := os.ReadFile(server.Log) // This only adds detail to a failure.
				t.Logf("%s:\n%s", server.Name, tail(string(log)))
			}
		}
	})
	return c
}

// Capstan starts `capstan ARGS` on the dev cluster.
func (c *Cluster) Capstan(args ...string) *Process {
	c.t.Helper()
	cmd := exec.Command(os.Getenv(binaryVariable), args...)
	cmd.Env = []string{"CAPSTAN_HOME=" + filepath.Join(c.Dir, "capstan")}
	return c.start("capstan "+args[0], cmd)
}

// Servers returns the dev cluster's processes.
func (c *Cluster) Servers() []Server {
	c.t.Helper()
	return report[devStatus](c, "dev", "status").Processes
}

// Leader waits until the dev cluster has one, and returns its name.
func (c *Cluster) Leader() (name string) {
	c.t.Helper()
	Eventually(c.t, "a leader", func() bool {
		name = report[struct{ Leader string }](c, "raft", "status").Leader
		return name != ""
	})
	return name
}

func report[T any](c *Cluster, args ...string) (decoded T) {
	c.t.Helper()
	check(c.t, json.Unmarshal([]byte(c.Capstan(append(args, "-o", "json")...).OK()), &decoded))
	return decoded
}
