//go:build hadoop

package rest

import (
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"capstan/test/hadoop/stock"
)

func TestClients(t *testing.T) {
	c := stock.StartCapstan(t, configuration("DefaultResourceCalculator"))
	c.StartNodeManagers(nil, plainHost, labelledHost)

	t.Run("yarn schedulerconf changes and shows the queues", func(t *testing.T) {
		schedulerconf := func(args ...string) string {
			return c.In(t).Java("org.apache.hadoop.yarn.client.cli.SchedConfCLI", args...).OK()
		}
		schedulerconf("-add", "root.new:capacity=10", "-update", "root.default:capacity=30", "-global", "yarn.scheduler.capacity.maximum-applications=777")
		printed := schedulerconf("-getConf")
		for _, want := range []string{"root.new.capacity</name>", "<value>30</value>", "<value>777</value>"} {
			if !strings.Contains(printed, want) {
				t.Errorf("the configuration lacks %s:\n%s", want, printed)
			}
		}
	})

	t.Run("one server is active, also when the first is down", func(t *testing.T) {
		for up := 3; up >= 2; up-- {
			servers := slices.DeleteFunc(c.In(t).Servers(), func(s stock.Server) bool { return !s.Running })
			stock.Eventually(t, "one active server, and the others standing by", func() bool {
				var states []string
				for _, server := range servers[len(servers)-up:] {
					states = append(states, fetch(t, http.MethodGet, "http://"+strings.TrimPrefix(server.YarnHTTP, "http://")+api+"/info", jsonType, "")["clusterInfo.haState"])
				}
				slices.Sort(states)
				return states[0] == `"ACTIVE"` && states[1] == `"STANDBY"` && states[up-1] == `"STANDBY"`
			})
			if up == 3 {
				check(t, syscall.Kill(servers[0].PID, syscall.SIGKILL))
			}
		}
	})

	t.Run("yarn-api-client", func(t *testing.T) {
		folder, err := clientFolder()
		check(t, err)
		client := exec.CommandContext(t.Context(), "python3", "-B", "client.py")
		client.Env = []string{"PATH=" + os.Getenv("PATH"), "PYTHONPATH=" + folder, "HADOOP_CONF_DIR=" + c.ConfDir}
		if printed, err := client.CombinedOutput(); err != nil || !strings.HasSuffix(string(printed), "all is well\n") {
			t.Fatalf("%v\n%s", err, printed)
		}
	})
}
