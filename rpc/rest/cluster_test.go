package rest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/scheduler/schedulertest"
)

func TestBothKindsOfNodeAreCounted(t *testing.T) {
	f := newFixture(t)
	f.master("")
	f.Node("worker", schedulertest.Size(8, 8), "")
	f.Node("trainer", schedulertest.Size(4, 4), "gpu")
	f.Job("alice", "a", 2, 1)
	f.Schedule()
	f.get(api+"/nodes").has("nodes.node.id", "127.0.0.1:8041 worker:0 trainer:0").has("nodes.node.usedMemoryMB", "1024 2048 0")
	f.get(api+"/nodes?states=lost").has("nodes.node.id", "")
	f.get(api+"/nodes/worker:0").has("node.version", "capstan-agent").has("node.availableVirtualCores", "6")
	f.get(api+"/label-mappings").has("labelsToNodes.entry.value.nodes", "trainer:0")
	f.get(api+"/metrics").has("clusterMetrics.appsRunning", "2").has("clusterMetrics.allocatedMB", "3072").has("clusterMetrics.totalMB", "73728").
		has("clusterMetrics.totalClusterResourcesAcrossPartition.memory", "77824").has("clusterMetrics.activeNodes", "3")
	const a = "scheduler.schedulerInfo.queues.queue.0."
	f.get(api+"/scheduler").has(a+"resourcesUsed.vCores", "3").has(a+"users.user.numActiveApplications", "2").has(a+"users.user.userResourceLimit.memory", "36864")
}

func TestTheTreeShowsHowQueuesAreConfigured(t *testing.T) {
	f := newFixture(t, "legacy-queue-mode.enabled=false", "root.a.capacity=[memory=2048,vcores=2]", "root.b.capacity=2w",
		"root.b.auto-queue-creation-v2.enabled=true", "root.b.auto-queue-creation-v2.leaf-template.user-limit-factor=3")
	f.Manager("n1", schedulertest.Size(8, 8))
	f.Start(f.YarnApp("alice", "root.b.new"))
	const queues = "scheduler.schedulerInfo.queues.queue."
	f.get(api+"/scheduler").has(queues+"mode", "absolute weight").has(queues+"autoCreationEligibility", "off flexible").
		has(queues+"capacities.queueCapacitiesByPartition.queueCapacityVectorInfo.configuredCapacityVector", "[memory-mb=2048.0,vcores=2.0] [memory-mb=2.0w,vcores=2.0w]").
		has(queues+"autoQueueLeafTemplateProperties.property.name", "user-limit-factor").
		has(queues+"queues.queue.creationMethod", "dynamicFlexible").has(queues+"queues.queue.userLimitFactor", "3.0")
}

func TestBeansAreSelected(t *testing.T) {
	f := newFixture(t)
	f.master("")
	const queue = "Hadoop:service=ResourceManager,name=QueueMetrics"
	for pattern, want := range map[string]string{
		queue + ",*": "root root.a root.b", queue + ",q0=root": "root", queue: "", "Had*:q1=?,name=Queue*,*": "root.a root.b", "java.lang:*": "",
	} {
		if got := f.get("/jmx?qry=" + url.QueryEscape(pattern)).values("beans.modelerType"); len(got) != len(strings.Fields(want)) {
			t.Errorf("%s selects %q, want the queues %q", pattern, got, want)
		}
	}
	f.get("/jmx?get="+queue+",q0=root,q1=a::AllocatedMB").has("beans.AllocatedMB", "1024").has("beans.AppsRunning", "")
	f.get("/jmx", "Accept", xmlType).is(200, `\"NodeId\":\"127.0.0.1:8041\"`)
	f.get("/jmx?qry=nonsense").is(400)
}

func TestQueuesAreChangedOnlyByAdministrators(t *testing.T) {
	f := newFixture(t, "yarn.acl.enable=true", "yarn.admin.acl=admin")
	const put, settings = "PUT " + api + "/scheduler-conf?user.name=", api + "/scheduler-conf?user.name="
	const change = `{"remove-queue": "root.b", "add-queue": [{"queue-name": "root.c", "params": {"entry": {"key": "capacity", "value": "50"}}}]}`
	f.send(put+"admin", change).is(403, "--yarn-admin")
	f.send("POST "+api+"/add-node-labels?user.name=admin", `{"nodeLabelInfo": {"name": "gpu"}}`).is(403, "--yarn-admin")
	f.server.Site.Administration = true
	f.send(put+"bob", change).is(403, "yarn.admin.acl")
	f.get(settings + "bob").is(403)
	f.send(put+"admin", `{"globalParams": {"yarn.admin.acl": "*"}}`).is(400, "capstan config apply")
	f.send(put+"admin", `{"remove-queue": "root.b"}`).is(400, "100%")
	f.send(put+"admin", `{"remove-queue": "root.x"}`).is(400, "no queue")
	f.send("POST "+api+"/scheduler-conf/validate?user.name=admin", change).is(200, "root.c.capacity")
	f.get(api+"/scheduler-conf/version?user.name=admin").has("configversion.versionID", "1")

	// The second is what a failover makes of the first.
	f.send(put+"admin", change).is(200)
	f.send(put+"admin", change).is(200)
	f.get(settings+"admin").is(200, `"value":"a,c"`).lacks("root.b.", "yarn.admin.acl")
	f.get(api+"/scheduler-conf/version?user.name=admin").has("configversion.versionID", "2")

	f.Start(f.YarnApp("alice", "c"))
	f.send(put+"admin", `{"removeQueueInfo": ["root.c"], "updateQueueInfo": [{"queue": "root.a", "params": {"capacity": "100"}}]}`).is(400, "still has apps")
}

func TestOnlyTheLeaderIsActive(t *testing.T) {
	f := newFixture(t)
	f.get(api+"/info").has("clusterInfo.haState", "ACTIVE")
	pass := f.server.Pass
	f.server.Pass = func(ctx context.Context, call *apipb.GatewayCall) (*apipb.GatewayReply, error) {
		f.follows.Store(true)
		return pass(ctx, call)
	}
	f.get(api+"/info").has("clusterInfo.haState", "STANDBY")
	f.get("/isActive").is(200)
	f.server.Pass = func(context.Context, *apipb.GatewayCall) (*apipb.GatewayReply, error) {
		return nil, status.Error(codes.Unavailable, "no quorum")
	}
	f.get("/isActive").is(503, "StandbyException", "no quorum")
}

// deposed does the work, and then fails to commit it.
type deposed struct{ *fixture }

func (d deposed) View(ctx context.Context, work rpc.Work) error {
	_ = d.fixture.View(ctx, work) // A leader's own error comes first.
	return fmt.Errorf("deposed: %w", rpc.ErrNotLeading)
}

func (d deposed) Update(ctx context.Context, work rpc.Work) error { return d.View(ctx, work) }

func TestADeposedLeaderAnswersNothing(t *testing.T) {
	f := newFixture(t)
	id, _ := f.master("")
	for pattern := range routes {
		reply, err := NewGateway(nil)(t.Context(), deposed{f}, callTo(pattern, id, "", everyField))
		if !errors.Is(err, rpc.ErrNotLeading) && pattern != "GET /{$}" {
			t.Errorf("%s is answered with %v, %.200s", pattern, err, reply.GetBody())
		}
	}
}
