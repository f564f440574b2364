package mimic

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/view"
)

// Master is an application's master. Only one goroutine may use it.
type Master struct {
	*Caller
	responseID int32
	// nodeTokens is keyed by a node's name.
	nodeTokens map[string]*hadooppb.Token
}

// Master returns the master that holds a token.
func (c *Cluster) Master(own *hadooppb.Token) *Master {
	return &Master{Caller: c.caller(masterPort, ipc.Login{Protocol: hadoop.MasterProtocol, Token: own}), nodeTokens: map[string]*hadooppb.Token{}}
}

// Token returns the one that it logs in with.
func (m *Master) Token() *hadooppb.Token { return m.login.Token }

// Register is its first call, and that after a ResourceManager has forgotten it.
func (m *Master) Register(ctx context.Context, trackingURL string) (*hadooppb.RegisterApplicationMasterResponse, error) {
	reply := &hadooppb.RegisterApplicationMasterResponse{}
	m.responseID = 0
	return reply, m.Call(ctx, "registerApplicationMaster", &hadooppb.RegisterApplicationMasterRequest{Host: new("localhost"), RpcPort: new(int32(-1)), TrackingUrl: &trackingURL}, reply)
}

// Ask is for some containers anywhere.
func Ask(requestID int64, count int32, mb int64) *hadooppb.ResourceRequest {
	return &hadooppb.ResourceRequest{AllocationRequestId: &requestID, Priority: view.Priority(1), ResourceName: new("*"), NumContainers: &count, Capability: Size(mb)}
}

// Forgotten reports whether a call failed because the master must register again.
func Forgotten(err error) bool {
	refusal, ok := errors.AsType[*ipc.Exception](err)
	return ok && strings.HasSuffix(refusal.Class, "ApplicationMasterNotRegisteredException")
}

// Allocate is its heartbeat.
func (m *Master) Allocate(ctx context.Context, request *hadooppb.AllocateRequest) (*hadooppb.AllocateResponse, error) {
	reply := &hadooppb.AllocateResponse{}
	request.ResponseId = new(m.responseID)
	if err := m.Call(ctx, "allocate", request, reply); err != nil {
		return nil, err
	}
	m.responseID = reply.GetResponseId()
	for _, given := range reply.GetNmTokens() {
		m.nodeTokens[view.NodeName(given.GetNodeId())] = given.GetToken()
	}
	if renewed := reply.GetAmRmToken(); renewed != nil {
		m.login.Token = renewed
	}
	return reply, nil
}

// Start has a container's NodeManager run a command.
func (m *Master) Start(ctx context.Context, container *hadooppb.Container, command string) error {
	node := view.NodeName(container.GetNodeId())
	client, err := ipc.Dial(ctx, node, ipc.Login{Protocol: hadoop.ContainerProtocol, Token: m.nodeTokens[node]})
	if err != nil {
		return err
	}
	defer client.Close()
	request := &hadooppb.StartContainerRequest{ContainerToken: container.GetContainerToken(), ContainerLaunchContext: &hadooppb.ContainerLaunchContext{Command: []string{command}}}
	reply := &hadooppb.StartContainersResponse{}
	err = client.Call(ctx, "startContainers", &hadooppb.StartContainersRequest{StartContainerRequest: []*hadooppb.StartContainerRequest{request}}, reply)
	for _, failed := range reply.GetFailedRequests() {
		err = fmt.Errorf("%s refused: %s", node, failed.GetException().GetMessage())
	}
	return err
}

// Finish is its last call.
func (m *Master) Finish(ctx context.Context, verdict hadooppb.FinalApplicationStatus) error {
	return m.Call(ctx, "finishApplicationMaster", &hadooppb.FinishApplicationMasterRequest{FinalApplicationStatus: &verdict}, &hadooppb.FinishApplicationMasterResponse{})
}
