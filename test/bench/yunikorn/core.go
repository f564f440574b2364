package main

import (
	"log"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/apache/yunikorn-core/pkg/entrypoint"
	corelog "github.com/apache/yunikorn-core/pkg/log"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/common"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"

	"capstan/test/bench/plan"
)

const managerID = "bench"

// core is a running YuniKorn, and takes its callbacks. Nodes and apps are named by their indexes in the plan.
type core struct {
	*entrypoint.ServiceContext
	grants chan *si.Allocation
	// released counts the releases that it has confirmed.
	released   atomic.Int64
	unaccepted sync.WaitGroup
}

// startCore returns once the plan's nodes and apps have been accepted.
func startCore(p *plan.Plan) *core {
	config, err := queueConfig(p)
	check(err)
	corelog.UpdateLoggingConfig(serviceSettings)
	const manualScheduling, webServer = false, false
	// There is room for a grant of every ask, so the scheduler never waits for the driver.
	c := &core{ServiceContext: entrypoint.StartAllServicesWithParams(manualScheduling, webServer), grants: make(chan *si.Allocation, asksPerApp*len(p.Apps))}
	_, err = c.RMProxy.RegisterResourceManager(&si.RegisterResourceManagerRequest{RmID: managerID, PolicyGroup: "queues", Config: config, ExtraConfig: serviceSettings}, c)
	check(err)

	nodes, apps := &si.NodeRequest{RmID: managerID}, &si.ApplicationRequest{RmID: managerID}
	for i, node := range p.Nodes {
		nodes.Nodes = append(nodes.Nodes, nodeInfo(i, node, si.NodeInfo_CREATE))
	}
	for i, app := range p.Apps {
		apps.New = append(apps.New, &si.AddApplicationRequest{
			ApplicationID: strconv.Itoa(i), QueueName: app.Queue, PartitionName: partitionOf(app.Label),
			Ugi: &si.UserGroupInformation{User: app.User, Groups: []string{"users"}},
		})
	}
	c.unaccepted.Add(len(p.Nodes) + len(p.Apps))
	check(c.RMProxy.UpdateNode(nodes))
	check(c.RMProxy.UpdateApplication(apps))
	c.unaccepted.Wait()
	return c
}

func nodeInfo(index int, node plan.Node, action si.NodeInfo_ActionFromRM) *si.NodeInfo {
	return &si.NodeInfo{
		NodeID: strconv.Itoa(index), Action: action, SchedulableResource: resourceOf(node.Size),
		Attributes: map[string]string{common.NodePartition: partitionOf(node.Label)},
	}
}

// drain has it stop granting.
func (c *core) drain(nodes []plan.Node) {
	request := &si.NodeRequest{RmID: managerID}
	for i, node := range nodes {
		request.Nodes = append(request.Nodes, nodeInfo(i, node, si.NodeInfo_DRAIN_NODE))
	}
	check(c.RMProxy.UpdateNode(request))
}

func (c *core) countContainers() (count int64) {
	for _, partition := range c.Scheduler.GetClusterContext().GetPartitionMapClone() {
		for _, node := range partition.GetNodes() {
			count += int64(len(node.GetYunikornAllocations()))
		}
	}
	return count
}

func (c *core) UpdateAllocation(response *si.AllocationResponse) error {
	checkNone(response.RejectedAllocations)
	for _, granted := range response.New {
		c.grants <- granted
	}
	c.released.Add(int64(len(response.Released)))
	return nil
}

func (c *core) UpdateApplication(response *si.ApplicationResponse) error {
	checkNone(response.Rejected)
	c.unaccepted.Add(-len(response.Accepted))
	return nil
}

func (c *core) UpdateNode(response *si.NodeResponse) error {
	checkNone(response.Rejected)
	c.unaccepted.Add(-len(response.Accepted))
	return nil
}

// A shim would run Kubernetes' filters here, and tell it of events. The plans need neither.

func (*core) Predicates(*si.PredicatesArgs) error { return nil }
func (*core) PreemptionPredicates(*si.PreemptionPredicatesArgs) *si.PreemptionPredicatesResponse {
	return nil
}
func (*core) SendEvent([]*si.EventRecord)                                              {}
func (*core) UpdateContainerSchedulingState(*si.UpdateContainerSchedulingStateRequest) {}

func checkNone[T any](rejected []T) {
	if len(rejected) > 0 {
		log.Fatalf("rejected: %v", rejected[0])
	}
}
