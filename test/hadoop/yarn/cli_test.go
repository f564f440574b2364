//go:build hadoop

package yarn

import (
	"os/user"
	"strings"
	"testing"

	"capstan/test/hadoop/stock"
)

func TestCLI(t *testing.T) {
	s := start(t, stock.Config{
		stock.YarnSite: {"yarn.cluster.max-application-priority": "10", "yarn.node-labels.enabled": "true"},
		stock.CapacityScheduler: stock.Scheduler(stock.Settings{
			"maximum-am-resource-percent": "1",
			"root.queues":                 "etl,ml",
			"root.etl.capacity":           "75",
			"root.ml.capacity":            "25",
			"root.ml.maximum-capacity":    "50",
			"root.ml.user-limit-factor":   "2",
		}),
	}, nil, hostA, hostB)
	s.step("NodeManagers register", listsIdleNodes)
	var app string
	s.step("an application runs", func(s shell) {
		app = s.hold("first", "etl", hostA, hostB)
		describesApplication(s, app)
	})
	s.step("attempts and containers", func(s shell) { describesContainers(s, app) })
	s.step("queues", describesQueues)
	s.step("move", func(s shell) { moves(s, app) })
	s.step("priority", func(s shell) { changesPriority(s, app) })
	s.step("kill", func(s shell) { kills(s, app) })
	s.step("lifetime", endsLifetime)
	s.step("mistakes", refusesMistakes)
	s.step("refreshQueues", refreshesQueues)
	s.step("labels", labelsNodes)
	s.step("updateNodeResource", resizesNode)
	s.step("getServiceState", tellsServiceState)
	s.step("unsupported methods", namesUnsupportedMethods)
	s.step("refreshNodes", decommissions)
}

func listsIdleNodes(s shell) {
	a, b := s.nodes[0], s.nodes[1]
	// A node is listed a moment after it has been told that it is registered.
	stock.Eventually(s, "both nodes", func() bool { return len(rows(s.yarn("node", "-list"), "127.")) == 2 })
	s.equal("nodes", rows(s.Yarn("node", "-list").OK(), "127."), [][]string{
		{a.ID, "RUNNING", a.WebAddress, "0"},
		{b.ID, "RUNNING", b.WebAddress, "0"},
	})
	s.hasFields(s.yarn("node", "-status", a.ID), fields{
		"Node-Id": a.ID, "Rack": "/default-rack", "Node-State": "RUNNING", "Node-Http-Address": a.WebAddress, "Containers": "0",
		"Memory-Used": "0MB", "Memory-Capacity": "4096MB", "CPU-Used": "0 vcores", "CPU-Capacity": "4 vcores", "Node-Labels": "",
	})
}

func describesApplication(s shell, app string) {
	me, err := user.Current()
	s.check(err)
	s.hasFields(s.Yarn("application", "-status", app).OK(), fields{
		"Application-Id": app, "Application-Name": "first", "Application-Type": "Holder", "User": me.Username, "Queue": "root.etl",
		"Application Priority": "1", "Progress": "50%", "State": "RUNNING", "Final-State": "UNDEFINED", "Finish-Time": "0",
		"RPC Port": "4242", "Unmanaged Application": "false", "ExpiryTime": "UNLIMITED",
	})
	listed := rows(s.yarn("application", "-list"), "application_")
	s.equal("applications", column(listed, 0), []string{app})
	s.equal("its row", listed[0][1:8], []string{"first", "Holder", me.Username, "root.etl", "RUNNING", "UNDEFINED", "50%"})
	for filter, want := range map[string][]string{
		"-appStates RUNNING": {app}, "-appStates ACCEPTED,FINISHED": nil,
		"-appTypes holder": {app}, "-appTypes spark": nil,
		"-appTags first-tag": {app}, "-appTags other": nil,
	} {
		s.equal(filter, s.applications(strings.Fields(filter)...), want)
	}
}

func (s shell) applications(filter ...string) []string {
	s.Helper()
	return column(rows(s.yarn(append([]string{"application", "-list"}, filter...)...), "application_"), 0)
}

func describesContainers(s shell, app string) {
	attempt := strings.Replace(app, "application", "appattempt", 1) + "_000001"
	attempts := rows(s.Yarn("applicationattempt", "-list", app).OK(), "appattempt_")
	s.equal("attempts", column(attempts, 0), []string{attempt})
	s.equal("states", column(attempts, 1), []string{"RUNNING"})
	master := attempts[0][2]
	masterHost := parseFields(s.yarn("application", "-status", app))["AM Host"]
	s.hasFields(s.yarn("applicationattempt", "-status", attempt), fields{
		"ApplicationAttempt-Id": attempt, "State": "RUNNING", "AMContainer": master, "RPC Port": "4242", "AM Host": masterHost,
	})
	s.hasFields(s.yarn("container", "-status", master), fields{"Host": s.nodeOn(masterHost).ID})

	listed := column(rows(s.Yarn("container", "-list", attempt).OK(), "container_"), 0)
	s.equal("containers", len(listed), 3)
	for _, node := range s.nodes {
		// The node's disk says what really runs there.
		folders := s.glob(node.LogDir, app, "*")
		for _, folder := range folders {
			id := folder[strings.LastIndex(folder, "/")+1:]
			s.contains(strings.Join(listed, " "), id)
			report := s.yarn("container", "-status", id)
			s.hasFields(report, fields{
				"Container-Id": id, "State": "RUNNING", "Finish-Time": "0", "Host": node.ID, "NodeHttpAddress": "http://" + node.WebAddress,
			})
			s.contains(parseFields(report)["LOG-URL"], "http://"+node.WebAddress+"/node/containerlogs/"+id+"/")
		}
		want := fields{"Containers": "1", "Memory-Used": "1024MB", "CPU-Used": "1 vcores"}
		if node.Host == masterHost {
			want = fields{"Containers": "2", "Memory-Used": "2048MB", "CPU-Used": "2 vcores"}
		}
		s.hasFields(s.yarn("node", "-status", node.ID), want)
	}
}

func describesQueues(s shell) {
	// The application has 3 GB, of the 6 that etl is guaranteed.
	s.hasFields(s.Yarn("queue", "-status", "etl").OK(), fields{
		"Queue Name": "etl", "Queue Path": "root.etl", "State": "RUNNING",
		"Capacity": "75.00%", "Current Capacity": "50.00%", "Maximum Capacity": "100.00%",
	})
	s.hasFields(s.yarn("queue", "-status", "root.ml"), fields{"Capacity": "25.00%", "Current Capacity": ".00%", "Maximum Capacity": "50.00%"})
	s.contains(s.yarn("queue", "-list", "all"), "2 queues were found", "root.etl", "root.ml")
}
