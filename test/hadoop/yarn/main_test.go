//go:build hadoop

// Package yarn tests Capstan as the ResourceManager of stock NodeManagers, tools and jobs. Run `make test-hadoop`.
//
// With -stock, Hadoop's own ResourceManager takes its place, which shows that the expected answers are Hadoop's.
package yarn

import (
	"flag"
	"testing"

	"capstan/test/hadoop/stock"
)

var againstStock = flag.Bool("stock", false, "test Hadoop's ResourceManager instead of Capstan")

func TestMain(m *testing.M) { stock.Main(m) }

// The NodeManagers' addresses.
const hostA, hostB, hostC = "127.0.0.2", "127.0.0.3", "127.0.0.4"

// start returns a shell on a new cluster with a NodeManager on each host.
func start(t *testing.T, config stock.Config, nodeSettings stock.Settings, hosts ...string) shell {
	s := shell{T: t}
	if *againstStock {
		s.Cluster = stock.StartResourceManager(t, config)
	} else {
		s.Cluster = stock.StartCapstan(t, config)
	}
	s.runner = s.StartRunner()
	s.nodes = s.StartNodeManagers(nodeSettings, hosts...)
	return s
}

func needCapstan(t *testing.T, why string) {
	if *againstStock {
		t.Skip(why)
	}
}
