package hadoop

import (
	"context"

	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/ipc"
)

// HAProtocol asks one replica about itself, so it is answered even without a leader.
const HAProtocol = "org.apache.hadoop.ha.HAServiceProtocol"

const healthCheckFailed = "org.apache.hadoop.ha.HealthCheckFailedException"

var haMethods = map[string]method{
	"getServiceStatus":    {prepare: serviceStatus},
	"monitorHealth":       {prepare: health},
	"transitionToActive":  {prepare: refuseTransition},
	"transitionToStandby": {prepare: refuseTransition},
}

const noLeader = "this replica can reach no leader; see `capstan raft status`"

// serviceStatus calls the leader active, although every replica takes calls.
func serviceStatus(_ context.Context, f *Front, _ *apipb.GatewayCall) (proto.Message, error) {
	leads, ready := f.Role()
	reply := &hadooppb.GetServiceStatusResponse{State: hadooppb.HAServiceState_STANDBY.Enum(), ReadyToBecomeActive: &ready}
	if leads {
		reply.State = hadooppb.HAServiceState_ACTIVE.Enum()
	}
	if !ready {
		reply.NotReadyReason = new(noLeader)
	}
	return reply, nil
}

func health(_ context.Context, f *Front, _ *apipb.GatewayCall) (proto.Message, error) {
	if _, ready := f.Role(); !ready {
		return nil, &ipc.Exception{Class: healthCheckFailed, Message: noLeader}
	}
	return &hadooppb.MonitorHealthResponse{}, nil
}

func refuseTransition(_ context.Context, _ *Front, call *apipb.GatewayCall) (proto.Message, error) {
	return nil, &ipc.Exception{Class: ipc.AccessControlClass, Message: "Capstan does not support " + call.GetMethod() + ", since Raft elects the leader; use `capstan raft transfer`"}
}
