//go:build hadoop

package yarn

import (
	"strings"

	"capstan/test/hadoop/stock"
)

func refreshesQueues(s shell) {
	s.Configure(stock.Config{stock.CapacityScheduler: stock.Scheduler(stock.Settings{
		"root.queues": "etl,ml,adhoc", "root.etl.capacity": "60", "root.adhoc.capacity": "15", "root.ml.state": "STOPPED",
	})})
	s.hasFields(s.yarn("queue", "-status", "etl"), fields{"Capacity": "75.00%"})
	s.Yarn("rmadmin", "-refreshQueues").OK()
	s.hasFields(s.yarn("queue", "-status", "etl"), fields{"Capacity": "60.00%"})
	s.hasFields(s.yarn("queue", "-status", "adhoc"), fields{"Capacity": "15.00%", "State": "RUNNING"})
	s.hasFields(s.yarn("queue", "-status", "ml"), fields{"State": "STOPPED"})

	s.Configure(stock.Config{stock.CapacityScheduler: stock.Scheduler(stock.Settings{"root.etl.capacity": "70"})})
	s.contains(s.yarnFails("rmadmin", "-refreshQueues"), "children of", "root")
	s.hasFields(s.yarn("queue", "-status", "etl"), fields{"Capacity": "60.00%"})
	s.Configure(stock.Config{stock.CapacityScheduler: stock.Scheduler(stock.Settings{"root.etl.capacity": "60"})})
}

func labelsNodes(s shell) {
	a, b := s.nodes[0], s.nodes[1]
	s.yarn("rmadmin", "-addToClusterNodeLabels", "fast(exclusive=true),spare(exclusive=false)")
	s.contains(s.Yarn("cluster", "--list-node-labels").OK(), "<fast:exclusivity=true>", "<spare:exclusivity=false>")
	// A node is named with its port, or by its host alone.
	s.yarn("rmadmin", "-replaceLabelsOnNode", a.ID+"=fast "+b.Host+"=spare")
	s.hasFields(s.yarn("node", "-status", a.ID), fields{"Node-Labels": "fast"})
	s.hasFields(s.yarn("node", "-status", b.ID), fields{"Node-Labels": "spare"})
	s.contains(s.yarnFails("rmadmin", "-replaceLabelsOnNode", a.ID+"=unheard"), "unheard")

	s.yarn("rmadmin", "-replaceLabelsOnNode", a.ID+"= "+b.Host+"=")
	s.yarn("rmadmin", "-removeFromClusterNodeLabels", "fast,spare")
	s.hasFields(s.yarn("node", "-status", a.ID), fields{"Node-Labels": ""})
	s.equal("labels", strings.TrimSpace(s.yarn("cluster", "--list-node-labels")), "Node Labels:")
}

func resizesNode(s shell) {
	a, b := s.nodes[0], s.nodes[1]
	s.yarn("rmadmin", "-updateNodeResource", a.ID, "6144", "6")
	s.awaitFields(fields{"Memory-Capacity": "6144MB", "CPU-Capacity": "6 vcores"}, "node", "-status", a.ID)
	s.hasFields(s.yarn("node", "-status", b.ID), fields{"Memory-Capacity": "4096MB", "CPU-Capacity": "4 vcores"})
}

func tellsServiceState(s shell) {
	if *againstStock {
		s.equal("state", s.yarn("rmadmin", "-getServiceState", s.ReplicaIDs()[0]), "active\n")
		return
	}
	for _, leader := range s.ReplicaIDs()[:2] {
		s.makeLeader(leader)
		for _, id := range s.ReplicaIDs() {
			want := "standby\n"
			if id == leader {
				want = "active\n"
			}
			s.equal(id+" while "+leader+" leads", s.yarn("rmadmin", "-getServiceState", id), want)
		}
	}
}

func namesUnsupportedMethods(s shell) {
	needCapstan(s.T, "Hadoop has these methods")
	s.contains(s.yarnFails("rmadmin", "-refreshServiceAcl"), "refreshServiceAcls", "support")
	s.contains(s.yarnFails("cluster", "--list-node-attributes"), "Exception", "getClusterNodeAttributes", "support")
}

func decommissions(s shell) {
	staying, leaving := s.nodes[0], s.nodes[1]
	excludeFile := s.Setting("yarn.resourcemanager.nodes.exclude-path")
	awaitState := func(state string) { s.awaitFields(fields{"Node-State": state}, "node", "-status", leaving.ID) }
	app := s.hold("draining", "etl", leaving.Host)
	containers := s.containers(app)

	s.write(excludeFile, leaving.Host+"\n")
	s.yarn("rmadmin", "-refreshNodes", "-g", "3600", "-server")
	awaitState("DECOMMISSIONING")
	s.equal("running nodes", column(rows(s.yarn("node", "-list"), "127."), 0), []string{staying.ID})
	s.write(excludeFile, "")
	s.yarn("rmadmin", "-refreshNodes")
	awaitState("RUNNING")

	s.write(excludeFile, leaving.Host+"\n")
	waiting := s.Yarn("rmadmin", "-refreshNodes", "-g", "3600", "-client")
	waiting.Await("it had asked thrice", func() bool { return strings.Count(waiting.Stdout(), leaving.ID+"' are still decommissioning") >= 3 })
	s.equal("containers while it drains", s.containers(app), containers)
	s.yarn("application", "-kill", app)
	s.contains(waiting.OK(), "Graceful decommissioning completed")
	leaving.AwaitLog("SHUTDOWN signal from Resourcemanager")
	s.equal("decommissioned nodes", column(rows(s.yarn("node", "-list", "-states", "DECOMMISSIONED"), "127."), 0), []string{leaving.ID})

	s.write(excludeFile, "")
	s.yarn("rmadmin", "-refreshNodes")
	s.nodes = append(s.StartNodeManagers(nil, leaving.Host), staying)
	s.yarn("application", "-kill", s.hold("back", "etl", leaving.Host))
}
