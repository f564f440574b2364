package hadoop

import (
	"context"
	"errors"
	"fmt"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// anywhere names the row of an ask that holds its total.
const anywhere = "*"

func (c Session) allocate(ctx context.Context, request *hadooppb.AllocateRequest) (*hadooppb.AllocateResponse, error) {
	beat, err := heartbeatOf(request)
	if err != nil {
		return nil, err
	}
	c.heartbeat = true
	reply := &hadooppb.AllocateResponse{ResponseId: request.ResponseId}
	for _, update := range request.GetUpdateRequests() {
		reply.UpdateErrors = append(reply.UpdateErrors, &hadooppb.UpdateContainerError{
			Reason: new("Capstan does not support changing a container's size or execution type"), UpdateRequest: update, CurrentContainerVersion: new(int32(0)),
		})
	}
	var granted *grants
	err = c.asMaster(ctx, func(m master) error {
		if m.app.Unregistered() {
			// Its heartbeats may outlast its last word.
			reply.Limit = view.Resource(m.Scheduler, resource.Vector{})
			return nil
		}
		if err := m.checkRegistered(); err != nil {
			return err
		}
		if url := request.GetTrackingUrl(); url != "" {
			if err := m.amend(func(word *logpb.MasterWord) { word.TrackingUrl = url }); err != nil {
				return err
			}
		}
		answer, err := m.Allocate(m.attempt, beat)
		if errors.Is(err, scheduler.ErrOutOfStep) {
			return classed{err, invalidMasterCall}
		} else if err != nil {
			return classed{err, invalidResources}
		}
		granted = newGrants(m.View, m.app)
		return m.answer(reply, granted, answer)
	})
	if err == nil && granted != nil {
		reply.AllocatedContainers, reply.NmTokens, err = granted.sign()
	}
	return reply, err
}

func heartbeatOf(request *hadooppb.AllocateRequest) (scheduler.Heartbeat, error) {
	blacklist := request.GetBlacklistRequest()
	beat := scheduler.Heartbeat{ResponseID: uint32(request.GetResponseId()), Blacklist: blacklist.GetBlacklistAdditions(), Unblacklist: blacklist.GetBlacklistRemovals()}
	if progress := request.GetProgress(); progress > 0 {
		beat.Progress = min(progress, 1)
	}
	if len(request.GetSchedulingRequests()) > 0 {
		return beat, unsupported("scheduling requests; ask with resource requests")
	}
	for _, ask := range request.GetAsk() {
		row, err := askOf(ask)
		if err != nil {
			return beat, classed{err, invalidResources}
		}
		beat.Asks = append(beat.Asks, row)
	}
	for _, id := range request.GetRelease() {
		beat.Release = append(beat.Release, view.ContainerOf(id).Container)
	}
	return beat, nil
}

// askOf takes an opportunistic ask for a guaranteed one, as Hadoop does while that feature is off.
func askOf(ask *hadooppb.ResourceRequest) (row scheduler.Ask, err error) {
	row = scheduler.Ask{
		Priority: ask.GetPriority().GetPriority(), RequestID: ask.GetAllocationRequestId(), Count: uint32(max(ask.GetNumContainers(), 0)),
		Strict: !ask.GetRelaxLocality(), Label: ask.GetNodeLabelExpression(),
	}
	switch ask.GetResourceName() {
	case anywhere:
		row.Size, err = view.AmountsOf(ask.GetCapability())
	case "":
		err = fmt.Errorf("%w: an ask must name a host, a rack or *", scheduler.ErrInvalid)
	default:
		row.Place = ask.GetResourceName()
	}
	return row, err
}

func (m master) answer(reply *hadooppb.AllocateResponse, granted *grants, answer scheduler.Answer) (err error) {
	reply.ResponseId, reply.NumClusterNodes = new(int32(answer.ResponseID)), new(int32(answer.Nodes))
	reply.Limit, reply.ApplicationPriority = view.Resource(m.Scheduler, answer.Headroom), view.Priority(m.app.Priority)
	stamp, own, complete := m.ID(m.app).Stamp, m.token.GetAppAttemptId(), hadooppb.ContainerState_C_COMPLETE.Enum()
	for _, notice := range answer.Notices {
		id := ids.Stamped{Stamp: stamp, Container: ids.Container{App: m.app.Number, Attempt: notice.GetAttempt(), Sequence: notice.GetSequence()}}
		switch ended := notice.GetEnded(); {
		case ended != nil:
			reply.CompletedContainerStatuses = append(reply.CompletedContainerStatuses, &hadooppb.ContainerStatus{
				ContainerId: containerID(own, id), State: complete, ExitStatus: &ended.ExitStatus, Diagnostics: &ended.Diagnostics,
			})
		case notice.GetAsk() == nil:
			m.warn(reply, id)
		default:
			granted.add(id.Container, m.State().NodeNamed(notice.GetNode()), notice.GetAsk())
		}
	}
	for _, node := range answer.Changed {
		reply.UpdatedNodes = append(reply.UpdatedNodes, nodeUpdate(m.Scheduler, node))
	}
	if m.token.GetKeyId() != scheduler.NewestKey(m.State().TokenKeys.GetMaster()).GetId() {
		reply.AmRmToken, err = masterToken(m.Scheduler, m.token.GetAppAttemptId())
	}
	return err
}

// warn names a container that preemption has picked, in the negotiable contract as the Capacity Scheduler does.
func (m master) warn(reply *hadooppb.AllocateResponse, id ids.Stamped) {
	c := m.State().Container(id.Container)
	if c == nil {
		return
	}
	if reply.Preempt == nil {
		reply.Preempt = &hadooppb.PreemptionMessage{Contract: &hadooppb.PreemptionContract{}}
	}
	contract := reply.Preempt.Contract
	contract.Container = append(contract.Container, &hadooppb.PreemptionContainer{Id: view.ContainerID(id)})
	contract.Resource = append(contract.Resource, &hadooppb.PreemptionResourceRequest{Resource: &hadooppb.ResourceRequest{
		Priority: view.Priority(-1), ResourceName: new(anywhere), Capability: view.ContainerSize(m.Scheduler, m.app.Ask(c.Ask).Size), NumContainers: new(int32(1)),
	}})
}

func nodeUpdate(s *scheduler.Scheduler, node *state.Node) *hadooppb.NodeReport {
	report := view.Node(s, node)
	switch report.GetNodeState() {
	case hadooppb.NodeState_NS_RUNNING:
		report.NodeUpdateType = hadooppb.NodeUpdateType_NODE_USABLE.Enum()
	case hadooppb.NodeState_NS_DECOMMISSIONING:
		report.NodeUpdateType = hadooppb.NodeUpdateType_NODE_DECOMMISSIONING.Enum()
	default:
		report.NodeUpdateType = hadooppb.NodeUpdateType_NODE_UNUSABLE.Enum()
	}
	return report
}
