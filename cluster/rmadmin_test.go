package cluster

import (
	"net"
	"testing"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop"
	"capstan/scheduler/config"
)

const queueState = "yarn.scheduler.capacity.root.default.state"

func TestEachRefreshCommitsItsPartOfTheCalledReplicasFiles(t *testing.T) {
	a := newAdministered(t)
	const priority = "yarn.cluster.max-application-priority"
	a.set(config.SchedulerFile, config.Properties{queueState: "STOPPED", priority: "7"})
	a.set(config.SiteFile, config.Properties{"yarn.admin.acl": "ann", "some.password": "hush"})
	a.write("exclude", "gone")
	for _, step := range [][2]string{
		{"refreshQueues", queueState}, {"refreshNodes", "capstan.nodes.exclude"}, {"refreshClusterMaxPriority", priority}, {"refreshAdminAcls", "yarn.admin.acl"},
	} {
		before := a.live().GetProperties()
		a.twice(step[0], nothing())
		a.expect(step[0], config.Properties(a.live().GetProperties()).Differences(before), step[1:])
	}
	a.must(a.call("s2", "ann", hadoop.AdminProtocol, "refreshQueues", nothing(), nothing()))
	a.expect("the state by another replica's files", a.live().GetProperties()[queueState], "")

	a.set(config.SchedulerFile, config.Properties{queueState: "ASLEEP"})
	a.refused(a.rmadmin("refreshQueues", nothing()), a.folders["s1"]+"/capacity-scheduler.xml:")
	a.must(a.rmadmin("refreshNodes", nothing()))
	a.verify()
}

func TestAdministrationTakesTheFlagAndTheACL(t *testing.T) {
	a := newAdministered(t)
	for _, method := range []string{
		"refreshQueues", "refreshNodes", "refreshAdminAcls", "refreshClusterMaxPriority", "refreshUserToGroupsMappings",
		"updateNodeResource", "addToClusterNodeLabels", "removeFromClusterNodeLabels", "replaceLabelsOnNodes",
	} {
		a.refused(a.call("s3", "ann", hadoop.AdminProtocol, method, nothing(), nothing()), "--yarn-admin")
		a.refused(a.call("s1", "bob", hadoop.AdminProtocol, method, nothing(), nothing()), "yarn.admin.acl does not admit bob")
		a.must(a.call("s1", "oli", hadoop.AdminProtocol, method, nothing(), nothing()))
	}
	for _, method := range []string{"getGroupsForUser", "checkForDecommissioningNodes"} {
		a.refused(a.call("s3", "bob", hadoop.AdminProtocol, method, nothing(), nothing()), "does not admit bob")
	}
	a.refused(a.rmadmin("refreshServiceAcls", nothing()), "refreshServiceAcls")

	groupsOfBob := func(replica string) []string {
		reply := &hadooppb.GetGroupsForUserResponse{}
		a.must(a.call(replica, "ann", hadoop.AdminProtocol, "getGroupsForUser", &hadooppb.GetGroupsForUserRequest{User: new("bob")}, reply))
		return reply.GetGroups()
	}
	a.set(config.SiteFile, config.Properties{"hadoop.user.group.static.mapping.overrides": "bob=ops"})
	a.twice("refreshUserToGroupsMappings", nothing())
	a.expect("groups", [][]string{groupsOfBob("s1"), groupsOfBob("s3")}, "[[ops] [eng ml]]")
}

// busyManager registers a node that is given a master, and never answers its launch.
func (a administered) busyManager() *hadooppb.NodeId {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	a.t.Cleanup(func() { _ = silent.Close() })
	id, app := managerID("127.0.0.1", silent.Addr().(*net.TCPAddr).Port), &hadooppb.GetNewApplicationResponse{}
	a.register(id)
	a.must(a.call("s1", "bob", hadoop.ClientProtocol, "getNewApplication", nothing(), app))
	a.must(a.call("s1", "bob", hadoop.ClientProtocol, "submitApplication", &hadooppb.SubmitApplicationRequest{ApplicationSubmissionContext: &hadooppb.ApplicationSubmissionContext{
		ApplicationId: app.GetApplicationId(), Resource: memoryOf(2048), AmContainerSpec: &hadooppb.ContainerLaunchContext{Command: []string{"true"}},
	}}, nothing()))
	a.eventually("the master is placed", func() bool { return a.report(id).GetNumContainers() == 1 })
	return id
}

func TestDecommissioning(t *testing.T) {
	a := newAdministered(t)
	id := a.busyManager()
	refresh := func(exclude string, kind hadooppb.DecommissionType, want hadooppb.NodeState, waiting int) {
		t.Helper()
		a.write("exclude", exclude)
		a.twice("refreshNodes", &hadooppb.RefreshNodesRequest{DecommissionType: &kind, DecommissionTimeout: new(int32(-1))})
		left := &hadooppb.CheckForDecommissioningNodesResponse{}
		a.must(a.call("s3", "ann", hadoop.AdminProtocol, "checkForDecommissioningNodes", nothing(), left))
		a.expect(kind.String(), []any{a.report(id).GetNodeState(), len(left.GetDecommissioningNodes())}, []any{want, waiting})
	}
	refresh("127.0.0.1", hadooppb.DecommissionType_GRACEFUL, hadooppb.NodeState_NS_DECOMMISSIONING, 1)
	refresh("", hadooppb.DecommissionType_NORMAL, hadooppb.NodeState_NS_RUNNING, 0)
	refresh("127.0.0.1", hadooppb.DecommissionType_GRACEFUL, hadooppb.NodeState_NS_DECOMMISSIONING, 1)
	refresh("127.0.0.1", hadooppb.DecommissionType_FORCEFUL, hadooppb.NodeState_NS_DECOMMISSIONED, 0)
	a.expect("an excluded node that registers", a.register(id), hadooppb.NodeAction_SHUTDOWN)
	refresh("", hadooppb.DecommissionType_NORMAL, hadooppb.NodeState_NS_DECOMMISSIONED, 0)
	a.expect("one that is admitted again", a.register(id), hadooppb.NodeAction_NORMAL)
}

func TestResizingANodeManager(t *testing.T) {
	a := newAdministered(t)
	resize := func(id *hadooppb.NodeId, mb int64, timeout int32) *hadooppb.UpdateNodeResourceRequest {
		option := &hadooppb.ResourceOption{Resource: memoryOf(mb), OverCommitTimeout: &timeout}
		return &hadooppb.UpdateNodeResourceRequest{NodeResourceMap: []*hadooppb.NodeResourceMap{{NodeId: id, ResourceOption: option}}}
	}
	id := a.busyManager()
	a.twice("updateNodeResource", resize(id, 3000, 0))
	a.refused(a.rmadmin("updateNodeResource", resize(id, 1000, 0)), "over-commit timeout")
	a.refused(a.rmadmin("updateNodeResource", resize(id, -1, -1)), "invalid")
	a.expect("memory", a.report(id).GetCapability().GetMemory(), 3000)
	a.refused(a.rmadmin("updateNodeResource", resize(managerID("other", 1), 1000, -1)), "no running NodeManager other:1")
}

func TestLabelsFromRMAdminOutlastFiles(t *testing.T) {
	a := newAdministered(t)
	first, second := managerID("127.0.0.1", 1), managerID("127.0.0.1", 2)
	a.register(first)
	add := func(name string, exclusive bool) *hadooppb.AddToClusterNodeLabelsRequest {
		return &hadooppb.AddToClusterNodeLabelsRequest{NodeLabels: []*hadooppb.NodeLabel{{Name: &name, IsExclusive: &exclusive}}}
	}
	put := func(id *hadooppb.NodeId, labels ...string) *hadooppb.ReplaceLabelsOnNodeRequest {
		return &hadooppb.ReplaceLabelsOnNodeRequest{NodeToLabels: []*hadooppb.NodeIdToLabels{{NodeId: id, NodeLabels: labels}}, FailOnUnknownNodes: new(true)}
	}
	remove := func(name string) *hadooppb.RemoveFromClusterNodeLabelsRequest {
		return &hadooppb.RemoveFromClusterNodeLabelsRequest{NodeLabels: []string{name}}
	}
	expectLabels := func(when, want string) {
		t.Helper()
		a.expect(when, [][]string{a.report(first).GetNodeLabels(), a.report(second).GetNodeLabels()}, want)
	}
	a.twice("addToClusterNodeLabels", add("gpu", true))
	a.twice("addToClusterNodeLabels", add("spare", false))
	a.refused(a.rmadmin("addToClusterNodeLabels", add("spare", true)), "exists with exclusive=false")
	a.refused(a.rmadmin("addToClusterNodeLabels", add("a=b", true)), "cannot be a label")
	a.refused(a.rmadmin("replaceLabelsOnNodes", put(first, "tpu")), "no label tpu")
	a.refused(a.rmadmin("replaceLabelsOnNodes", put(second, "gpu")), "unknown nodes 127.0.0.1:2")
	a.refused(a.rmadmin("replaceLabelsOnNodes", put(managerID("a b", 0), "gpu")), "is not a host")

	a.twice("replaceLabelsOnNodes", put(first, "spare"))
	a.twice("replaceLabelsOnNodes", put(managerID("127.0.0.1", 0), "gpu"))
	a.register(second)
	expectLabels("of a whole host", "[[gpu] [gpu]]")
	a.twice("replaceLabelsOnNodes", put(second, "spare"))

	a.set(config.SchedulerFile, config.Properties{"yarn.scheduler.capacity.root.default.accessible-node-labels": "gpu"})
	must(a.admin.ApplyConfig(t.Context(), &apipb.ApplyConfigRequest{Properties: config.Default()}))
	a.twice("refreshQueues", nothing())
	expectLabels("after files that say nothing of them", "[[gpu] [spare]]")

	a.refused(a.rmadmin("removeFromClusterNodeLabels", remove("gpu")), "root.default.accessible-node-labels still names the label gpu")
	a.refused(a.rmadmin("removeFromClusterNodeLabels", remove("spar")), "no label spar")
	a.twice("removeFromClusterNodeLabels", remove("spare"))
	expectLabels("after a removal", "[[gpu] []]")
	must(a.admin.ApplyConfig(t.Context(), &apipb.ApplyConfigRequest{Properties: config.Default().Exactly()}))
	expectLabels("after a rollback", "[[] []]")
}

func TestEachReplicaTellsItsHAState(t *testing.T) {
	a := newAdministered(t)
	stateOf := func(replica string) hadooppb.HAServiceState {
		reply := &hadooppb.GetServiceStatusResponse{}
		a.must(a.call(replica, "bob", hadoop.HAProtocol, "getServiceStatus", nothing(), reply))
		return reply.GetState()
	}
	health := func(replica string) error {
		return a.call(replica, "bob", hadoop.HAProtocol, "monitorHealth", nothing(), nothing())
	}
	a.eventually("the leader is active, and a follower a healthy standby", func() bool {
		leader, follower := a.roles()
		return stateOf(leader) == hadooppb.HAServiceState_ACTIVE && stateOf(follower) == hadooppb.HAServiceState_STANDBY && health(follower) == nil
	})
	a.refused(a.call("s1", "ann", hadoop.HAProtocol, "transitionToActive", nothing(), nothing()), "capstan raft transfer")

	a.stop("s2")
	a.twice("refreshQueues", nothing())
	a.stop("s3")
	a.eventually("the last replica is an unhealthy standby", func() bool { return stateOf("s1") == hadooppb.HAServiceState_STANDBY && health("s1") != nil })
}
