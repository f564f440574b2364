package mimic

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/ids"
)

// Launch is a master that a Node has been asked to start.
type Launch struct {
	At      time.Time
	Node    *Node
	ID      ids.Stamped
	Context *hadooppb.ContainerLaunchContext
	// Token is the one for the ResourceManager, from among its credentials.
	Token *hadooppb.Token
}

// End makes a container exit.
func (n *Node) End(id ids.Stamped, status int32) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.end(id, status)
}

func (n *Node) end(id ids.Stamped, status int32) {
	if mb, runs := n.running[id]; runs {
		n.heldMB, n.unreportedMB = n.heldMB-mb, n.unreportedMB+mb
		delete(n.running, id)
		// A real node sends its diagnostics even if they are empty. Left out, they would read as "N/A".
		n.ended = append(n.ended, &hadooppb.ContainerStatus{
			ContainerId: view.ContainerID(id), State: hadooppb.ContainerState_C_COMPLETE.Enum(), ExitStatus: &status, Diagnostics: new(""),
		})
	}
}

func (k *keys) password(id int32, identifier []byte) []byte {
	for _, key := range k {
		if key != nil && key.GetKeyId() == id {
			return token.Password(identifier, key.GetBytes())
		}
	}
	return nil
}

func (n *Node) password(_ context.Context, identifier []byte) ([]byte, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	claimed := &hadooppb.NMTokenIdentifier{}
	if err := proto.Unmarshal(identifier, claimed); err != nil || !proto.Equal(claimed.GetNodeId(), n.ID) {
		return nil, &ipc.Exception{Class: ipc.InvalidTokenClass, Message: "the token is for another node"}
	}
	return n.nodeKeys.password(claimed.GetKeyId(), identifier), nil
}

func (n *Node) serve(_ context.Context, call ipc.Call) ([]byte, error) {
	if call.Method == "stopContainers" {
		request := &hadooppb.StopContainersRequest{}
		err := proto.Unmarshal(call.Request, request)
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, id := range request.GetContainerId() {
			n.seen.Stops++
			n.end(view.ContainerOf(id), -105)
		}
		return nil, err
	}
	request, reply := &hadooppb.StartContainersRequest{}, &hadooppb.StartContainersResponse{}
	if err := proto.Unmarshal(call.Request, request); err != nil {
		return nil, err
	}
	for _, start := range request.GetStartContainerRequest() {
		if err := n.start(start); err != nil {
			reply.FailedRequests = append(reply.FailedRequests, &hadooppb.ContainerExceptionMap{Exception: &hadooppb.SerializedException{Message: new(err.Error())}})
		}
	}
	return proto.Marshal(reply)
}

func (n *Node) start(request *hadooppb.StartContainerRequest) error {
	granted, launch := &hadooppb.ContainerTokenIdentifier{}, request.GetContainerLaunchContext()
	if err := proto.Unmarshal(request.GetContainerToken().GetIdentifier(), granted); err != nil {
		return err
	}
	if err := n.admit(granted, request); err != nil || granted.GetContainerType() != hadooppb.ContainerType_APPLICATION_MASTER {
		return err
	}
	credentials, err := token.DecodeCredentials(launch.GetTokens())
	for _, held := range credentials.GetTokens() {
		if held.GetToken().GetKind() == token.MasterKind {
			n.Masters <- Launch{At: time.Now(), Node: n, ID: view.ContainerOf(granted.GetContainerId()), Context: launch, Token: held.GetToken()}
			return nil
		}
	}
	return errors.Join(err, errors.New("the master has no token"))
}

func (n *Node) admit(granted *hadooppb.ContainerTokenIdentifier, request *hadooppb.StartContainerRequest) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	id, signed, command := view.ContainerOf(granted.GetContainerId()), request.GetContainerToken(), fmt.Sprint(request.GetContainerLaunchContext().GetCommand())
	switch {
	case !bytes.Equal(n.containerKeys.password(granted.GetMasterKeyId(), signed.GetIdentifier()), signed.GetPassword()):
		return errors.New("the token's signature is wrong")
	case granted.GetNmHostAddr() != view.NodeName(n.ID) || granted.GetRmIdentifier() != n.identifier:
		return errors.New("the token is for another node, or from another ResourceManager")
	case granted.GetExpiryTimeStamp() < time.Now().UnixMilli():
		return errors.New("the token has expired")
	case n.started[id] == granted.GetExpiryTimeStamp():
		return fmt.Errorf("an attempt to relaunch the same container, %v", id)
	case command == "[refuse]":
		return errors.New("the command says so")
	}
	n.started[id] = granted.GetExpiryTimeStamp()
	if n.run(id, granted.GetResource()); command == "[true]" {
		n.end(id, 0)
	}
	return nil
}

// Adopt runs a container as if its master had called, which a ResourceManager would not notice.
func (n *Node) Adopt(container *hadooppb.Container) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.run(view.ContainerOf(container.GetId()), container.GetResource())
}

func (n *Node) run(id ids.Stamped, size *hadooppb.Resource) {
	n.running[id], n.apps[id.Of()], n.heldMB = size.GetMemory(), true, n.heldMB+size.GetMemory()
	n.seen.Starts, n.seen.PeakMB = n.seen.Starts+1, max(n.seen.PeakMB, n.heldMB)
	n.seen.PeakUnreportedMB = max(n.seen.PeakUnreportedMB, n.heldMB+n.unreportedMB)
}
