package hadoop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// TrackerProtocol is what NodeManagers call.
const TrackerProtocol = "org.apache.hadoop.yarn.server.api.ResourceTrackerPB"

var trackerMethods = map[string]method{
	"registerNodeManager":   {prepare: locateNode, serve: served(Session.registerNode).serve, limit: largeRequest},
	"nodeHeartbeat":         served(Session.nodeHeartbeat).large(),
	"unRegisterNodeManager": served(Session.unregisterNode),
}

// locateNode finds a node's rack and address, which may take a script or a name server.
func locateNode(ctx context.Context, f *Front, call *apipb.GatewayCall) (proto.Message, error) {
	request := &hadooppb.RegisterNodeManagerRequest{}
	if err := proto.Unmarshal(call.GetRequest(), request); err != nil {
		return nil, ipc.Undecodable(err)
	}
	host := request.GetNodeId().GetHost()
	// Servers connect to that address, so a node cannot point them at one from which it could not have called.
	call.Ip, call.Rack = call.GetAddress(), f.Site.Rack(ctx, host)
	if ip, err := netip.ParseAddr(f.Site.IP(ctx, host)); err == nil && f.Site.Allows(ip) {
		call.Ip = ip.String()
	}
	return nil, nil
}

func (c Session) registerNode(ctx context.Context, request *hadooppb.RegisterNodeManagerRequest) (*hadooppb.RegisterNodeManagerResponse, error) {
	reply := &hadooppb.RegisterNodeManagerResponse{NodeAction: hadooppb.NodeAction_NORMAL.Enum(), RmVersion: new(view.Version)}
	report, invalid := registrationReport(request)
	return reply, c.update(ctx, func(v view.View) error {
		registration, err := c.registration(v, request)
		var orders scheduler.ManagerOrders
		if err = errors.Join(invalid, err); err == nil {
			orders, err = v.AddManager(registration, report)
		}
		if err != nil {
			reply.NodeAction, reply.DiagnosticsMessage = hadooppb.NodeAction_SHUTDOWN.Enum(), new(err.Error())
			return nil
		}
		keys := v.State().TokenKeys
		reply.RmIdentifier = new(v.State().Founded)
		reply.ContainerTokenMasterKey, reply.NmTokenMasterKey = masterKey(v.SigningKey(keys.GetContainer())), masterKey(v.SigningKey(keys.GetNode()))
		reply.AreNodeLabelsAcceptedByRm, reply.DiagnosticsMessage, reply.Resource = outcomeOf(v, orders)
		return nil
	})
}

func (c Session) registration(v view.View, request *hadooppb.RegisterNodeManagerRequest) (scheduler.Registration, error) {
	id := request.GetNodeId()
	if min(id.GetPort(), request.GetHttpPort()) < 0 || max(id.GetPort(), request.GetHttpPort()) > 65535 {
		return scheduler.Registration{}, fmt.Errorf("%w: a node's ports must be from 0 to 65535", scheduler.ErrInvalid)
	}
	m := &logpb.NodeManager{
		Host: id.GetHost(), Port: uint32(id.GetPort()), HttpPort: uint32(request.GetHttpPort()), Ip: c.call.GetIp(), Place: id.GetHost(), Version: request.GetNmVersion(),
	}
	if v.Config().YARN.PortInNodeName {
		m.Place = view.NodeName(id)
	}
	capacity, err := view.AmountsOf(request.GetResource())
	// As in Hadoop. A cluster has few types, for good, so a caller without credentials adds none.
	maps.DeleteFunc(capacity, func(name string, _ int64) bool { return !slices.Contains(v.Config().YARN.ResourceTypes, name) })
	return scheduler.Registration{Name: view.NodeName(id), Capacity: capacity, Rack: c.call.GetRack(), Manager: m}, err
}

func masterKey(key *logpb.TokenKey) *hadooppb.MasterKey {
	return &hadooppb.MasterKey{KeyId: new(key.GetId()), Bytes: key.GetSecret()}
}

// outcomeOf returns the parts that a registration's answer and a heartbeat's share.
func outcomeOf(v view.View, orders scheduler.ManagerOrders) (labelsAccepted *bool, diagnostics *string, capacity *hadooppb.Resource) {
	if orders.LabelRefusal != nil {
		diagnostics = new(orders.LabelRefusal.Error())
	}
	if orders.Capacity != nil {
		capacity = view.Resource(v.Scheduler, *orders.Capacity)
	}
	return new(v.Config().YARN.DistributedLabels && diagnostics == nil), diagnostics, capacity
}

// nodeHeartbeat never asks for a resync over a response id: the report is taken in whole, and a repeat of it changes nothing.
func (c Session) nodeHeartbeat(ctx context.Context, request *hadooppb.NodeHeartbeatRequest) (*hadooppb.NodeHeartbeatResponse, error) {
	report, err := heartbeatReport(request)
	if err != nil {
		return nil, err
	}
	c.heartbeat = true
	reply := &hadooppb.NodeHeartbeatResponse{NodeAction: hadooppb.NodeAction_NORMAL.Enum(), ResponseId: new(int32(scheduler.NextResponseID(report.ResponseID)))}
	return reply, c.update(ctx, func(v view.View) error {
		reply.NextHeartBeatInterval = new(v.Config().Liveness.Heartbeat.Milliseconds())
		orders, err := scheduler.ManagerOrders{}, renewKeys(v.State().TokenKeys, request, reply)
		if err == nil {
			orders, err = v.ManagerHeartbeat(view.NodeName(request.GetNodeStatus().GetNodeId()), report)
		}
		if errors.Is(err, scheduler.ErrUnregistered) {
			reply.NodeAction, reply.DiagnosticsMessage = hadooppb.NodeAction_RESYNC.Enum(), new(err.Error())
		} else if err != nil {
			reply.NodeAction, reply.DiagnosticsMessage = hadooppb.NodeAction_SHUTDOWN.Enum(), new(err.Error())
		} else {
			reply.AreNodeLabelsAcceptedByRm, reply.DiagnosticsMessage, reply.Resource = outcomeOf(v, orders)
			addOrders(reply, orders)
		}
		return nil
	})
}

// renewKeys hands out the keys that will sign next. A node with a key of another ResourceManager has that one's identifier too.
func renewKeys(keys *logpb.TokenKeys, request *hadooppb.NodeHeartbeatRequest, reply *hadooppb.NodeHeartbeatResponse) (err error) {
	renew := func(ring []*logpb.TokenKey, has *hadooppb.MasterKey) *hadooppb.MasterKey {
		known, newest := scheduler.FindKey(ring, has.GetKeyId()), scheduler.NewestKey(ring)
		if known == nil {
			err = fmt.Errorf("%w: the node's keys are not this cluster's", scheduler.ErrUnregistered)
		}
		if known == nil || known == newest {
			return nil
		}
		return masterKey(newest)
	}
	reply.ContainerTokenMasterKey = renew(keys.GetContainer(), request.GetLastKnownContainerTokenMasterKey())
	reply.NmTokenMasterKey = renew(keys.GetNode(), request.GetLastKnownNmTokenMasterKey())
	return err
}

func addOrders(reply *hadooppb.NodeHeartbeatResponse, orders scheduler.ManagerOrders) {
	for _, id := range orders.Kill {
		reply.ContainersToCleanup = append(reply.ContainersToCleanup, view.ContainerID(id))
	}
	for _, id := range orders.Forget {
		reply.ContainersToBeRemovedFromNm = append(reply.ContainersToBeRemovedFromNm, view.ContainerID(id))
	}
	for _, app := range orders.Finished {
		reply.ApplicationsToCleanup = append(reply.ApplicationsToCleanup, view.AppID(app))
	}
	for _, signal := range orders.Signals {
		reply.ContainersToSignal = append(reply.ContainersToSignal, &hadooppb.SignalContainerRequest{
			ContainerId: view.ContainerID(signal.ID), Command: hadooppb.SignalContainerCommand(signal.Command).Enum(),
		})
	}
}

func (c Session) unregisterNode(ctx context.Context, request *hadooppb.UnRegisterNodeManagerRequest) (*hadooppb.UnRegisterNodeManagerResponse, error) {
	return &hadooppb.UnRegisterNodeManagerResponse{}, c.update(ctx, func(v view.View) error {
		if n := v.State().NodeNamed(view.NodeName(request.GetNodeId())); n != nil && n.Kind == state.NodeManagers {
			v.RemoveNode(n.Number, modelpb.NodeState_NODE_STATE_SHUTDOWN)
		}
		return nil
	})
}
