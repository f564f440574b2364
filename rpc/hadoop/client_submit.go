package hadoop

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// maxTypeLength is where Hadoop cuts an application's type.
const maxTypeLength = 20

// NewApplication gives out an id.
func (c Session) NewApplication(ctx context.Context, _ *hadooppb.GetNewApplicationRequest) (*hadooppb.GetNewApplicationResponse, error) {
	reply := &hadooppb.GetNewApplicationResponse{}
	return reply, c.update(ctx, func(v view.View) error {
		number, err := v.Promise()
		reply.ApplicationId = view.AppID(ids.App{Stamp: v.State().Stamp(number), Number: number})
		reply.MaximumCapability = view.Resource(v.Scheduler, v.MaximumAllocation(v.Config().Root, state.NodeManagers))
		return err
	})
}

// Submit admits an application. A repeat succeeds, and a refusal leaves no trace.
func (c Session) Submit(ctx context.Context, request *hadooppb.SubmitApplicationRequest) (*hadooppb.SubmitApplicationResponse, error) {
	asked := request.GetApplicationSubmissionContext()
	id := view.AppOf(asked.GetApplicationId())
	sub, err := c.submissionOf(asked)
	if err != nil {
		return nil, err
	}
	return &hadooppb.SubmitApplicationResponse{}, c.update(ctx, func(v view.View) error {
		switch known := v.Find(id); {
		case known != nil && known.Yarn != nil && known.Spec.GetUser() == c.User:
			return nil
		case known != nil || v.State().Stamp(id.Number) != id.Stamp:
			return fmt.Errorf("%w: the id %v is in use, or was given out by another ResourceManager; ask for a new one", scheduler.ErrRefused, id)
		}
		_, err := v.Submit(sub)
		return err
	})
}

func (c Session) submissionOf(asked *hadooppb.ApplicationSubmissionContext) (sub scheduler.Submission, err error) {
	if asked.GetReservationId() != nil {
		return sub, unsupported("reservations")
	}
	sub = scheduler.Submission{
		// Hive and Spark put whole queries in the name.
		Caller: c.Caller, Number: view.AppOf(asked.GetApplicationId()).Number, Name: scheduler.Clip(asked.GetApplicationName(), scheduler.MaxNameLength), Queue: asked.GetQueue(),
		Master: scheduler.Master{Attempts: uint32(max(asked.GetMaxAppAttempts(), 0)), KeepContainers: asked.GetKeepContainersAcrossApplicationAttempts()},
		Label:  asked.GetNodeLabelExpression(),
	}
	if asked.GetPriority() != nil {
		sub.Priority = new(asked.GetPriority().GetPriority())
	}
	for _, timeout := range asked.GetApplicationTimeouts() {
		sub.Lifetime = time.Duration(min(max(timeout.GetTimeout(), 0), math.MaxInt32)) * time.Second
	}
	if sub.Yarn, err = yarnAppOf(asked); err != nil {
		return sub, err
	}
	if asked.GetUnmanagedAm() {
		// Hadoop charges it one minimum allocation, and never starts it again.
		sub.Size, sub.Master = resource.Amounts{resource.MemoryName: 0}, scheduler.Master{Attempts: 1}
		return sub, nil
	}
	if err := placeMaster(&sub, asked); err != nil {
		return sub, classed{err, invalidResources}
	}
	return sub, nil
}

func yarnAppOf(asked *hadooppb.ApplicationSubmissionContext) (yarn *logpb.YarnApp, err error) {
	kind, launch := []rune(asked.GetApplicationType()), asked.GetAmContainerSpec()
	yarn = &logpb.YarnApp{
		Type: string(kind[:min(len(kind), maxTypeLength)]), Label: strings.TrimSpace(asked.GetNodeLabelExpression()),
		FailureWindow: asked.GetAttemptFailuresValidityInterval(), Unmanaged: asked.GetUnmanagedAm(),
	}
	for _, tag := range asked.GetApplicationTags() {
		yarn.Tags = append(yarn.Tags, strings.ToLower(tag))
	}
	slices.Sort(yarn.Tags)
	yarn.Tags = slices.Compact(yarn.Tags)
	for _, acl := range launch.GetApplicationAcls() {
		if acl.GetAccessType() == view.Modify {
			yarn.ModifyAcl = acl.GetAcl()
		} else {
			yarn.ViewAcl = acl.GetAcl()
		}
	}
	if yarn.LogContext, err = proto.Marshal(asked.GetLogAggregationContext()); err != nil || yarn.Unmanaged {
		return yarn, err
	}
	if launch == nil {
		return nil, fmt.Errorf("%w: the application has no launch context for its master", scheduler.ErrInvalid)
	}
	if _, err := token.DecodeCredentials(launch.GetTokens()); err != nil {
		return nil, fmt.Errorf("%w: the master's credentials: %w", scheduler.ErrInvalid, err)
	}
	yarn.Launch, err = proto.Marshal(launch)
	return yarn, err
}

// placeMaster reads the master's size, and where it should run.
func placeMaster(sub *scheduler.Submission, asked *hadooppb.ApplicationSubmissionContext) error {
	asks := asked.GetAmContainerResourceRequest()
	if len(asks) == 0 && asked.GetResource() != nil {
		asks = []*hadooppb.ResourceRequest{{ResourceName: new(anywhere), Capability: asked.GetResource()}}
	}
	totals := 0
	for _, ask := range asks {
		switch row, err := askOf(ask); {
		case err != nil:
			return err
		case row.Place != "":
			sub.Master.Places = append(sub.Master.Places, &logpb.Place{Name: row.Place, Count: 1, Strict: row.Strict})
		default:
			totals, sub.Size, sub.Label, sub.Master.Strict = totals+1, row.Size, cmp.Or(row.Label, sub.Label), row.Strict
		}
	}
	if totals != 1 {
		return fmt.Errorf("%w: the master needs a size: either a resource, or requests of which exactly one is for *", scheduler.ErrInvalid)
	}
	return nil
}
