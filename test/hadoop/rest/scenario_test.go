//go:build hadoop

package rest

import (
	"strings"
	"testing"

	"capstan/test/hadoop/stock"
)

// play takes a new cluster through the scenario.
func play(t *testing.T, c *stock.Cluster) leaves {
	p := &player{T: t, Cluster: c, notes: leaves{}, scene: "empty"}
	p.aliases = []string{
		p.value("info", "clusterInfo.id"), "1700000000000", p.WebURL(), "http://rm", strings.Replace(p.WebURL(), "127.0.0.1", "localhost", 1), "http://rm",
		// Capstan goes on counting containers in a second attempt.
		"_02_000002", "_02_000001",
	}
	p.read("info", "apps", "nodes", "metrics", "appstatistics", "get-node-to-labels", "label-mappings")

	nodes := c.StartNodeManagers(nil, plainHost, labelledHost)
	for _, node := range nodes {
		p.aliases = append(p.aliases, node.ID, node.Host+":8041", node.WebAddress, node.Host+":8042")
	}
	p.await("metrics", "clusterMetrics.totalMB", "8192")
	p.label(nodes[1].ID)
	p.finishApps()
	running, waiting := p.startApps()
	p.survey("busy")
	p.readBeans()
	p.read("nodes/"+nodes[0].ID, "nodes?states=running,lost", "nodes?states=lost")
	p.askAmiss(running)
	p.changeApps(running, waiting)
	p.changeCluster(nodes)
	return p.notes
}

func (p *player) survey(scene string) {
	p.scene = scene
	p.read("apps", "nodes", "metrics", "scheduler", "appstatistics")
}

// readBeans first waits for Hadoop's cache of each bean to expire.
func (p *player) readBeans() {
	const name = "Hadoop:service=ResourceManager,name="
	const gpu = "PartitionQueueMetrics,partition=gpu"
	fresh := func(bean, attribute, want string) {
		p.await("/jmx?get="+name+bean+"::"+attribute, "beans["+name+bean+"]."+attribute, want)
	}
	fresh("QueueMetrics,q0=root", "PendingContainers", "1")
	fresh("ClusterMetrics", "NumActiveNMs", "2")
	for _, queue := range []string{"", ",q0=root", ",q0=root,q1=eng", ",q0=root,q1=eng,q2=ml"} {
		fresh(gpu+queue, "AllocatedContainers", "1")
	}
	for _, beans := range []string{"QueueMetrics,*", gpu + ",*", "ClusterMetrics", "RM*Info"} {
		p.send("GET /jmx?qry="+name+beans, "")
	}
}

func (p *player) label(node string) {
	p.scene = "labels"
	p.send("POST add-node-labels", `{"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}, {"name": "ssd", "exclusivity": false}, {"name": "old"}]}`)
	p.send("POST remove-node-labels?labels=old", "")
	p.send("POST nodes/"+node+"/replace-labels?labels=ssd", "")
	p.read("nodes/" + node + "/get-labels")
	p.send("POST replace-node-to-labels", `{"nodeToLabels": [{"nodeId": "`+node+`", "labels": ["gpu"]}]}`)
	p.await("metrics", "clusterMetrics.totalMB", "4096")
	p.read("get-node-labels", "get-rm-node-labels", "get-node-to-labels", "label-mappings", "label-mappings?labels=ssd", "nodes/unknown:1/get-labels")
}

// finishApps has one fail and one succeed.
func (p *player) finishApps() {
	p.scene = "finished"
	failed := p.submit("bob", "default", "false", fields{"max-app-attempts": 2})
	p.await(failed, "app.state", "FAILED")
	done := p.submit("alice", "etl", "java -Xmx256m capstan.apps.Brief http://history.test/1", nil)
	p.await(done, "app.state", "FINISHED")
	p.await("metrics", "clusterMetrics.allocatedMB", "0")
	p.await(done, "app.runningContainers", "-1")
	p.read(failed, failed+"/appattempts", done, done+"/appattempts", done+"/state")
	p.readXML(attemptOf(done))
}

// startApps leaves one running with two containers, one whose master has yet to register, and one that the AM limit keeps out.
func (p *player) startApps() (running, waiting string) {
	p.scene = "started"
	running = p.submit("alice", "ml", "java -Xmx256m capstan.apps.Holder "+plainHost, fields{"application-type": "HOLDER", "application-tags": fields{"tag": []string{"X", "y"}}})
	p.await(running, "app.runningContainers", "2")
	launched := p.submit("bob", "ml", "sleep 3600", fields{"am-container-node-label-expression": "gpu", "priority": 2})
	stock.Eventually(p, "the master's launch", func() bool { return p.value(launched, "app.launchTime") != "0" })
	waiting = p.submit("carol", "ml", "sleep 3600", nil)
	p.await("metrics", "clusterMetrics.containersPending", "1")

	master := p.call("GET "+running+"/appattempts", xmlType, "")["appAttempts.appAttempt.containerId"]
	p.read(running, running+"/state", running+"/queue", running+"/priority", running+"/timeouts", running+"/timeouts/lifetime",
		running+"/appattempts", launched+"/appattempts", waiting+"/appattempts",
		attemptOf(running)+"/containers", attemptOf(running)+"/containers/"+strings.Trim(master, `"`), attemptOf(waiting)+"/containers",
		"appstatistics?states=accepted,running&applicationTypes=holder")
	p.readXML(attemptOf(running))
	for _, filter := range []string{
		"states=running,failed", "state=ACCEPTED", "finalStatus=SUCCEEDED", "user=bob", "queue=ml", "queue=root.eng", "applicationTypes=holder",
		"applicationTags=x", "name=of+carol", "finishedTimeBegin=1", "startedTimeEnd=1", "user=carol&limit=1",
	} {
		p.send("GET apps?deSelects=resourceRequests,timeouts,resourceInfo,amNodeLabelExpression&"+filter, "")
	}
	return running, waiting
}

func (p *player) askAmiss(app string) {
	p.scene = "amiss"
	p.read("apps/application_1_1")
	for _, path := range []string{
		"apps/nonsense", "apps/application_1_1/state", "apps?states=x", "apps?finalStatus=x", "apps?limit=0", "apps?limit=x", "apps?queue=x", "apps?deSelects=x",
		"apps?startedTimeBegin=2&startedTimeEnd=1", "appstatistics?applicationTypes=a,b", "nodes/unknown:1", "nodes/nonsense", "nodes?states=x", app + "/timeouts/x",
		"/jmx?qry=Nothing:*", "/jmx?get=Hadoop:service=ResourceManager,name=ClusterMetrics::NumActiveNMs", "/jmx?get=Hadoop:service=ResourceManager,name=ClusterMetrics::X",
	} {
		p.send("GET "+path, "")
	}
	p.send("PUT "+app+"/state", `{"state": "FINISHED"}`)
	p.send("PUT "+app+"/state", `{"state": "RUNNING"}`)
	p.send("PUT apps/application_1_1/state", `{"state": "KILLED"}`)
	p.send("POST apps", `{"application-id": "nonsense"}`)
}

func (p *player) changeApps(running, waiting string) {
	p.scene = "changing"
	p.send("PUT "+waiting+"/priority", `{"priority": 99}`)
	p.send("PUT "+waiting+"/timeout", `{"timeout": {"type": "LIFETIME", "expiryTime": "2060-01-01T00:00:00.000+0000"}}`)
	// Hadoop answers 202 until the app has ended, and Capstan ends it at once.
	p.call("PUT "+waiting+"/state?user.name=carol", jsonType, `{"state": "KILLED", "diagnostics": "enough"}`)
	p.await(waiting, "app.state", "KILLED")
	p.send("PUT "+waiting+"/state", `{"state": "KILLED"}`)
	p.await("metrics", "clusterMetrics.appsKilled", "1")
	p.send("PUT "+running+"/queue", `{"queue": "default"}`)
	p.read(waiting, running)
}

func (p *player) changeCluster(nodes []stock.NodeManager) {
	p.scene = "reconfiguring"
	change := func(queue, key, value string) string {
		return `{"queue-name": "` + queue + `", "params": {"entry": [{"key": "` + key + `", "value": "` + value + `"}]}}`
	}
	p.send("POST scheduler-conf/validate", `{"update-queue": `+change("root.default", "user-limit-factor", "3")+`}`)
	p.send("PUT scheduler-conf", `{"add-queue": `+change("root.eng.new", "capacity", "4w")+`, "update-queue": [`+change("root.eng.etl", "state", "STOPPED")+
		`], "global-updates": {"entry": [{"key": "yarn.scheduler.capacity.maximum-applications", "value": "500"}]}}`)
	p.send("PUT scheduler-conf", `{"remove-queue": "root.eng.etl"}`)
	// Hadoop gives its reason as plain text.
	p.note("a bad sum", leaves{"status": p.call("PUT scheduler-conf", jsonType, `{"update-queue": `+change("root.default", "capacity", "1")+`}`)["status"]})
	p.read("scheduler-conf", "scheduler-conf/version")
	p.call("POST nodes/"+nodes[0].ID+"/resource", jsonType, `{"resource": {"memory": 8192, "vCores": 8}, "overCommitTimeout": -1}`)
	p.await("metrics", "clusterMetrics.totalMB", "8192")
	p.send("POST nodes/"+nodes[0].ID+"/resource", `{"resource": {"memory": 8192, "vCores": 8}, "overCommitTimeout": -1}`)
	p.survey("changed")

	p.scene = "stopped"
	nodes[1].Stop()
	p.await("metrics", "clusterMetrics.shutdownNodes", "1")
	p.read("nodes?states=shutdown")
}
