package hadoop

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// MasterProtocol is what masters call.
const MasterProtocol = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"

var masterMethods = map[string]method{
	"registerApplicationMaster": served(Session.registerMaster),
	"allocate":                  served(Session.allocate).large(),
	"finishApplicationMaster":   served(Session.finishMaster),
}

// master is the one whose token a call came with.
type master struct {
	view.View
	app     *state.App
	attempt scheduler.Attempt
	token   *hadooppb.AMRMTokenIdentifier
}

// asMaster does work for the caller's attempt, which must be its app's newest, and either live or ended by the master itself.
func (c Session) asMaster(ctx context.Context, work func(master) error) error {
	identifier := &hadooppb.AMRMTokenIdentifier{}
	if err := proto.Unmarshal(c.call.GetToken(), identifier); err != nil {
		return ipc.Undecodable(err)
	}
	id, number := view.AppOf(identifier.GetAppAttemptId().GetApplicationId()), uint32(identifier.GetAppAttemptId().GetAttemptId())
	return c.update(ctx, func(v view.View) error {
		switch app := v.State().YarnApp(id.Stamp, id.Number); {
		case app == nil || app.Attempt != number:
			return notFound(noSuchAttempt, "attempt %d of %v is not a current one, so its master should stop", number, id)
		case app.Ended() && !app.Unregistered():
			return notFound(noSuchAttempt, "%v has ended, so its master should stop: %s", id, app.Diagnostics)
		default:
			return work(master{v, app, scheduler.Attempt{App: id.Number, Number: number}, identifier})
		}
	})
}

func (m master) checkRegistered() error {
	if !m.app.Registered {
		return classed{fmt.Errorf("the master of %v must register first", m.ID(m.app)), notRegistered}
	}
	return nil
}

// amend logs a change to what the master has said of itself.
func (m master) amend(change func(*logpb.MasterWord)) error {
	word := &logpb.MasterWord{}
	proto.Merge(word, m.app.LastAttempt().GetMaster())
	change(word)
	return m.DescribeMaster(m.attempt, word)
}

// registerMaster succeeds when it is repeated, since the first answer may have been lost with its leader.
func (c Session) registerMaster(ctx context.Context, request *hadooppb.RegisterApplicationMasterRequest) (*hadooppb.RegisterApplicationMasterResponse, error) {
	if len(request.GetPlacementConstraints()) > 0 {
		return nil, unsupported("placement constraints")
	}
	reply := &hadooppb.RegisterApplicationMasterResponse{}
	return reply, c.asMaster(ctx, func(m master) error {
		err := m.DescribeMaster(m.attempt, &logpb.MasterWord{Host: request.GetHost(), RpcPort: request.GetRpcPort(), TrackingUrl: request.GetTrackingUrl()})
		if err == nil {
			_, err = m.RegisterMaster(m.attempt)
		}
		if err != nil {
			return classed{err, invalidMasterCall}
		}
		_, maximum := m.AllocationRange(m.app.Number)
		reply.MaximumCapability, reply.Queue, reply.ResourceTypes = view.Resource(m.Scheduler, maximum), new(m.app.Queue), view.ResourceTypes(m.Scheduler)
		reply.SchedulerResourceTypes = []hadooppb.SchedulerResourceTypes{hadooppb.SchedulerResourceTypes_MEMORY}
		if m.Config().Dominant {
			reply.SchedulerResourceTypes = append(reply.SchedulerResourceTypes, hadooppb.SchedulerResourceTypes_CPU)
		}
		reply.ApplicationAcls = aclsOf(m.app.Spec.GetYarn())
		kept := newGrants(m.View, m.app)
		for container := range m.State().ContainersOf(m.app) {
			if container.ID.Attempt != m.app.Attempt && !container.Leaving() {
				kept.addHeld(container)
			}
		}
		reply.ContainersFromPreviousAttempts, reply.NmTokensFromPreviousAttempts, err = kept.sign()
		return err
	})
}

func aclsOf(yarn *logpb.YarnApp) (acls []*hadooppb.ApplicationACLMap) {
	if acl := yarn.GetViewAcl(); acl != "" {
		acls = append(acls, &hadooppb.ApplicationACLMap{AccessType: view.Look.Enum(), Acl: &acl})
	}
	if acl := yarn.GetModifyAcl(); acl != "" {
		acls = append(acls, &hadooppb.ApplicationACLMap{AccessType: view.Modify.Enum(), Acl: &acl})
	}
	return acls
}

func (c Session) finishMaster(ctx context.Context, request *hadooppb.FinishApplicationMasterRequest) (*hadooppb.FinishApplicationMasterResponse, error) {
	// A master that gives no verdict has failed, as in Hadoop.
	verdict := hadooppb.FinalApplicationStatus_APP_FAILED
	if _, known := hadooppb.FinalApplicationStatus_name[int32(request.GetFinalApplicationStatus())]; known && request.FinalApplicationStatus != nil {
		verdict = request.GetFinalApplicationStatus()
	}
	return &hadooppb.FinishApplicationMasterResponse{IsUnregistered: new(true)}, c.asMaster(ctx, func(m master) error {
		if m.app.Unregistered() {
			return nil
		}
		if err := m.checkRegistered(); err != nil {
			return err
		}
		if err := m.amend(func(word *logpb.MasterWord) {
			word.TrackingUrl, word.FinalStatus = request.GetTrackingUrl(), new(int32(verdict))
		}); err != nil {
			return err
		}
		failed := verdict == hadooppb.FinalApplicationStatus_APP_FAILED || verdict == hadooppb.FinalApplicationStatus_APP_KILLED
		return m.FinishMaster(m.attempt, failed, request.GetDiagnostics())
	})
}
