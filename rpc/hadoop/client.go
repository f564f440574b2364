package hadoop

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/state"
)

// ClientProtocol is what `yarn`, spark-submit and the like call.
const ClientProtocol = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"

var clientMethods = map[string]method{
	"getNewApplication":           served(Session.NewApplication),
	"submitApplication":           served(Session.Submit),
	"forceKillApplication":        served(Session.Kill),
	"failApplicationAttempt":      served(Session.failAttempt),
	"moveApplicationAcrossQueues": served(Session.Move),
	"updateApplicationPriority":   served(Session.SetPriority),
	"updateApplicationTimeouts":   served(Session.SetTimeouts),
	"signalToContainer":           served(Session.Signal),

	"getApplicationReport":        served(Session.appReport),
	"getApplications":             served(Session.listApps),
	"getApplicationAttemptReport": served(Session.attemptReport),
	"getApplicationAttempts":      served(Session.listAttempts),
	"getContainerReport":          served(Session.containerReport),
	"getContainers":               served(Session.listContainers),

	"getClusterMetrics":    served(Session.clusterMetrics),
	"getClusterNodes":      served(Session.listNodes),
	"getQueueInfo":         served(Session.queueInfo),
	"getQueueUserAcls":     served(Session.queueRights),
	"getClusterNodeLabels": served(Session.listLabels),
	"getNodeToLabels":      served(Session.labelsByNode),
	"getLabelsToNodes":     served(Session.nodesByLabel),
	"getResourceTypeInfo":  served(Session.resourceTypes),

	// Stock applications try this, and carry on if the feature is off.
	"getResourceProfiles": {serve: func(context.Context, Session) (proto.Message, error) {
		return nil, unsupported("resource profiles (getResourceProfiles)")
	}},
}

// FindApp returns an app or a job. It reads the leader's draft, so that no app that was ever answered for seems unknown.
func FindApp(v view.View, id *hadooppb.ApplicationId) (*state.App, error) {
	if app := v.Find(view.AppOf(id)); app != nil {
		return app, nil
	}
	// Some clients look for these words.
	return nil, notFound(noSuchApp, "Application with id '%v' doesn't exist in RM. It is another cluster's, or ended too long ago", view.AppOf(id))
}

// AppFor returns a YARN application to which the viewer has some access.
func AppFor(v view.View, access hadooppb.ApplicationAccessType, id *hadooppb.ApplicationId) (*state.App, error) {
	app, err := FindApp(v, id)
	switch {
	case err != nil:
		return nil, err
	case app.Yarn == nil:
		return nil, fmt.Errorf("%w: %v runs on Capstan's agents, and these ports take no credentials; use `capstan app`", scheduler.ErrDenied, v.ID(app))
	case !v.May(access, app):
		return nil, fmt.Errorf("%w: %v belongs to %s, and neither its ACLs nor its queue's admit %s", scheduler.ErrDenied, v.ID(app), app.Spec.GetUser(), v.User)
	}
	return app, nil
}

// ContainerFor returns a live container of a YARN application to which the viewer has some access.
func ContainerFor(v view.View, access hadooppb.ApplicationAccessType, id *hadooppb.ContainerId) (*state.Container, error) {
	if _, err := AppFor(v, access, id.GetAppAttemptId().GetApplicationId()); err != nil {
		return nil, err
	}
	if c := v.State().Container(view.ContainerOf(id).Container); c != nil {
		return c, nil
	}
	return nil, notFound(noSuchContainer, "Container with id '%v' doesn't exist in RM. Only live ones are kept", view.ContainerOf(id))
}

// AttemptFor returns an attempt of a YARN application to which the viewer has some access.
func AttemptFor(v view.View, access hadooppb.ApplicationAccessType, id *hadooppb.ApplicationAttemptId) (*state.App, *logpb.AttemptRecord, error) {
	app, err := AppFor(v, access, id.GetApplicationId())
	if err != nil {
		return nil, nil, err
	}
	if attempt := view.FindAttempt(app, uint32(id.GetAttemptId())); attempt != nil {
		return app, attempt, nil
	}
	return nil, nil, notFound(noSuchAttempt, "%v has no attempt %d", v.ID(app), id.GetAttemptId())
}
