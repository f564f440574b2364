//go:build hadoop

package yarn

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"capstan/test/hadoop/stock"
)

// tourReport is what the second attempt of apps/hadoop's Tour must see. Exit status -102 is PREEMPTED.
const tourReport = `attempt 2 in root.small, up to 4096 MB
host 127.0.0.2: got 127.0.0.2, exit status 3
host 127.0.0.2: got 127.0.0.2, exit status 3
host 127.0.0.3: got 127.0.0.3, exit status 3
host 127.0.0.3: got 127.0.0.3, exit status 3
rack /west: got 127.0.0.3, exit status 3
rack /west: got 127.0.0.3, exit status 3
label fast: got 127.0.0.4, exit status 3
label fast: got 127.0.0.4, exit status 3
holding 7
lost one after a warning, exit status -102
`

func TestAMRM(t *testing.T) {
	s := startForTour(t)
	history := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, "history of ", r.URL.Path) // The client checks what arrives.
	}))
	defer history.Close()

	// The two nodes without a label have room for the master and seven more.
	app := strings.TrimSpace(s.Java(submitClass, "tour", "small", "Tour", hostA, hostB, "/west", "fast", "7", history.URL+"/tours/1").OK())
	s.step("it borrows the whole cluster and is preempted", func(s shell) {
		stock.Eventually(s, "the cluster to fill", func() bool {
			if report := s.yarn("application", "-status", app); parseFields(report)["Final-State"] != "UNDEFINED" {
				s.Fatalf("the tour ended early:\n%s", report)
			}
			return strings.Contains(s.containerLogs(app, "*", "stdout"), "holding")
		})
		s.yarn("application", "-kill", s.hold("owner", "large"))
	})
	s.step("it completes on its second attempt", func(s shell) {
		report := s.awaitFields(fields{"State": "FINISHED"}, "application", "-status", app)
		s.hasFields(report, fields{"Final-State": "SUCCEEDED", "Progress": "100%", "Diagnostics": "the tour is over"})
		// As in Hadoop, the attempt is FINISHING until its master's exit has been reported.
		s.awaitIdleNodes()
		attempts := s.attempts(app)
		s.equal("attempts", column(attempts, 1), []string{"FAILED", "FINISHED"})
		s.contains(parseFields(s.yarn("applicationattempt", "-status", attempts[0][0]))["Diagnostics"], "17")
	})
	s.step("yarn logs prints what it saw", func(s shell) { printsAggregatedLogs(s, app) })
	s.step("its tracking URL leads to its history", func(s shell) {
		reply, err := http.Get(parseFields(s.yarn("application", "-status", app))["Tracking-URL"])
		s.check(err)
		page, err := io.ReadAll(reply.Body)
		s.check(err)
		s.check(reply.Body.Close())
		s.equal("page", strings.TrimSuffix(string(page), "/"), "history of /tours/1")
	})
}

func startForTour(t *testing.T) shell {
	shared := t.TempDir()
	racks := filepath.Join(shared, "racks")
	shell{T: t}.write(racks, hostA+" /east\n"+hostB+" /west\n"+hostC+" /east\n")
	const preemption = "yarn.resourcemanager.monitor.capacity.preemption."
	s := start(t, stock.Config{
		stock.CoreSite: {"net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping", "net.topology.table.file.name": racks},
		stock.YarnSite: {
			"yarn.log-aggregation-enable":                   "true",
			"yarn.nodemanager.remote-app-log-dir":           filepath.Join(shared, "logs"),
			"yarn.node-labels.enabled":                      "true",
			"yarn.scheduler.maximum-allocation-mb":          "4096",
			"yarn.resourcemanager.scheduler.monitor.enable": "true",
			preemption + "monitoring_interval":              "1000",
			preemption + "max_wait_before_kill":             "5000",
			preemption + "natural_termination_factor":       "1",
			preemption + "total_preemption_per_round":       "1",
		},
		stock.CapacityScheduler: stock.Scheduler(stock.Settings{
			"maximum-am-resource-percent":                     "1",
			"root.queues":                                     "small,large",
			"root.large.capacity":                             "75",
			"root.small.capacity":                             "25",
			"root.small.user-limit-factor":                    "4",
			"root.accessible-node-labels.fast.capacity":       "100",
			"root.small.accessible-node-labels":               "fast",
			"root.small.accessible-node-labels.fast.capacity": "100",
			// With any delay, Hadoop never grants a request for a rack alone.
			"node-locality-delay": "0",
		}),
	}, nil, hostA, hostB, hostC)
	s.yarn("rmadmin", "-addToClusterNodeLabels", "fast")
	s.yarn("rmadmin", "-replaceLabelsOnNode", s.nodeOn(hostC).ID+"=fast")
	return s
}

func printsAggregatedLogs(s shell, app string) {
	// A NodeManager uploads and deletes an application's logs only when it is told that the application is over.
	for _, node := range s.nodes {
		stock.Eventually(s, node.Host+" to hand in its logs", func() bool { return len(s.glob(node.LogDir, app)) == 0 })
	}
	printed := s.Yarn("logs", "-applicationId", app, "-log_files", "stdout").OK()
	s.contains(printed, "attempt 1 in root.small", tourReport+"\nEnd of LogType")
	for _, line := range []string{"host 127.0.0.2 ran on 127.0.0.2", "host 127.0.0.3 ran on 127.0.0.3", "rack /west ran on 127.0.0.3", "label fast ran on 127.0.0.4"} {
		s.logs("the containers", printed, line, 2)
	}
}
