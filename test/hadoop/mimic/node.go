package mimic

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/view"
	"capstan/rpc/wire"
	"capstan/scheduler/ids"
)

// Node is a NodeManager. It ends the command "true" at once, and holds any other until it is told to end it.
type Node struct {
	ID       *hadooppb.NodeId
	Capacity *hadooppb.Resource
	// Masters gets each master that it has been asked to start.
	Masters chan<- Launch

	tracker  *Caller
	listener net.Listener

	mu                      sync.Mutex
	identifier              int64
	containerKeys, nodeKeys keys
	// running holds the containers' sizes in MB, and started the expiry in each one's token.
	running, started     map[ids.Stamped]int64
	heldMB, unreportedMB int64
	ended                []*hadooppb.ContainerStatus
	apps                 map[ids.App]bool
	seen                 Seen
}

// Seen is what a Node has been through.
type Seen struct {
	Registrations, Starts, Stops, NewKeys int
	// PeakMB is the most that its containers have held.
	PeakMB int64
	// PeakUnreportedMB also counts those that had ended, until a heartbeat said so.
	PeakUnreportedMB int64
	// Containers and Apps count what it has now.
	Containers, Apps int
	// Answered is when a heartbeat last was.
	Answered time.Time
}

// keys holds the newest key, and the one before.
type keys [2]*hadooppb.MasterKey

func (k *keys) take(key *hadooppb.MasterKey) bool {
	fresh := key != nil && (k[0] == nil || key.GetKeyId() != k[0].GetKeyId())
	if fresh {
		k[0], k[1] = key, k[0]
	}
	return fresh
}

// Node returns a NodeManager on a loopback address, which must then be run.
func (c *Cluster) Node(host string, capacity *hadooppb.Resource, masters chan<- Launch) (*Node, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	return &Node{
		ID: &hadooppb.NodeId{Host: &host, Port: new(int32(netip.MustParseAddrPort(listener.Addr().String()).Port()))}, Capacity: capacity, Masters: masters,
		tracker: c.caller(trackerPort, ipc.Login{Protocol: hadoop.TrackerProtocol, User: "yarn"}), listener: listener,
		running: map[ids.Stamped]int64{}, started: map[ids.Stamped]int64{}, apps: map[ids.App]bool{},
	}, nil
}

// Seen returns the counts so far.
func (n *Node) Seen() Seen {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.seen.Containers, n.seen.Apps = len(n.running), len(n.apps)
	return n.seen
}

// Run sends heartbeats until ctx ends, or it is told to shut down.
func (n *Node) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var server sync.WaitGroup
	defer server.Wait()
	defer stop()
	defer n.tracker.Close()
	server.Go(func() {
		_ = ipc.Serve(ctx, n.listener, ipc.Options{Handle: n.serve, Password: n.password, Logger: hclog.NewNullLogger()})
	})
	var err error
	for err == nil {
		if err = n.register(ctx); err == nil {
			err = n.beat(ctx)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (n *Node) register(ctx context.Context) error {
	request, reply := &hadooppb.RegisterNodeManagerRequest{NodeId: n.ID, HttpPort: new(int32(0)), Resource: n.Capacity, NmVersion: new(view.Version), NodeStatus: n.status(0)}, &hadooppb.RegisterNodeManagerResponse{}
	n.mu.Lock()
	for _, status := range n.statuses() {
		request.ContainerStatuses = append(request.ContainerStatuses, &hadooppb.NMContainerStatus{
			ContainerId: status.ContainerId, ContainerState: status.State, ContainerExitStatus: status.ExitStatus,
			Resource: Size(n.running[view.ContainerOf(status.ContainerId)]), Priority: view.Priority(1), NodeLabelExpression: new(""),
		})
	}
	for app := range n.apps {
		request.RunningApplications = append(request.RunningApplications, view.AppID(app))
	}
	n.mu.Unlock()
	if err := n.tracker.Call(ctx, "registerNodeManager", request, reply); err != nil {
		return err
	}
	if reply.GetNodeAction() == hadooppb.NodeAction_SHUTDOWN {
		return fmt.Errorf("told to shut down: %s", reply.GetDiagnosticsMessage())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.seen.Registrations++
	n.identifier = reply.GetRmIdentifier()
	n.containerKeys.take(reply.GetContainerTokenMasterKey())
	n.nodeKeys.take(reply.GetNmTokenMasterKey())
	return nil
}

func (n *Node) status(responseID int32) *hadooppb.NodeStatus {
	return &hadooppb.NodeStatus{NodeId: n.ID, ResponseId: &responseID, NodeHealthStatus: &hadooppb.NodeHealthStatus{IsNodeHealthy: new(true)}}
}

// statuses lists the ended containers first.
func (n *Node) statuses() []*hadooppb.ContainerStatus {
	statuses := slices.Clone(n.ended)
	for id := range maps.Keys(n.running) {
		statuses = append(statuses, &hadooppb.ContainerStatus{ContainerId: view.ContainerID(id), State: hadooppb.ContainerState_C_RUNNING.Enum()})
	}
	return statuses
}

// beat returns nil when it is told to register again.
func (n *Node) beat(ctx context.Context) error {
	for responseID := int32(0); ; {
		n.mu.Lock()
		reported, reply := len(n.ended), &hadooppb.NodeHeartbeatResponse{}
		request := &hadooppb.NodeHeartbeatRequest{
			NodeStatus: n.status(responseID), LastKnownContainerTokenMasterKey: n.containerKeys[0], LastKnownNmTokenMasterKey: n.nodeKeys[0],
		}
		request.NodeStatus.ContainersStatuses, n.unreportedMB = n.statuses(), 0
		n.mu.Unlock()
		switch err := n.tracker.Call(ctx, "nodeHeartbeat", request, reply); {
		case err != nil || reply.GetNodeAction() == hadooppb.NodeAction_RESYNC:
			return err
		case reply.GetNodeAction() == hadooppb.NodeAction_SHUTDOWN:
			return fmt.Errorf("told to shut down: %s", reply.GetDiagnosticsMessage())
		}
		n.obey(reply, reported)
		responseID = reply.GetResponseId()
		wire.Pause(ctx, time.Duration(reply.GetNextHeartBeatInterval())*time.Millisecond)
	}
}

func (n *Node) obey(reply *hadooppb.NodeHeartbeatResponse, reported int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ended, n.seen.Answered = n.ended[reported:], time.Now()
	if n.nodeKeys.take(reply.GetNmTokenMasterKey()); n.containerKeys.take(reply.GetContainerTokenMasterKey()) {
		n.seen.NewKeys++
	}
	for _, id := range reply.GetContainersToCleanup() {
		n.end(view.ContainerOf(id), -106)
	}
	for _, id := range reply.GetApplicationsToCleanup() {
		delete(n.apps, view.AppOf(id))
		for container := range n.running {
			if container.Of() == view.AppOf(id) {
				n.end(container, -107)
			}
		}
	}
}
