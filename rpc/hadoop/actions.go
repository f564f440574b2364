package hadoop

import (
	"fmt"

	"capstan/proto/hadooppb"
	"capstan/rpc/audit"
	"capstan/rpc/hadoop/view"
)

// actions says what goes into the audit trail, for each method that changes something at a person's wish.
var actions = map[string]func(request []byte) audit.Action{
	"submitApplication": acting("app.submit", func(r *hadooppb.SubmitApplicationRequest) (string, audit.Detail) {
		asked := r.GetApplicationSubmissionContext()
		return appName(asked.GetApplicationId()), audit.Detail{"name": asked.GetApplicationName(), "queue": asked.GetQueue()}
	}),
	"forceKillApplication": acting("app.kill", func(r *hadooppb.KillApplicationRequest) (string, audit.Detail) {
		return appName(r.GetApplicationId()), nil
	}),
	"failApplicationAttempt": acting("app.fail", func(r *hadooppb.FailApplicationAttemptRequest) (string, audit.Detail) {
		return appName(r.GetApplicationAttemptId().GetApplicationId()), audit.Detail{"attempt": fmt.Sprint(r.GetApplicationAttemptId().GetAttemptId())}
	}),
	"moveApplicationAcrossQueues": acting("app.update", func(r *hadooppb.MoveApplicationAcrossQueuesRequest) (string, audit.Detail) {
		return appName(r.GetApplicationId()), audit.Detail{"queue": r.GetTargetQueue()}
	}),
	"updateApplicationPriority": acting("app.update", func(r *hadooppb.UpdateApplicationPriorityRequest) (string, audit.Detail) {
		return appName(r.GetApplicationId()), audit.Detail{"priority": fmt.Sprint(r.GetApplicationPriority().GetPriority())}
	}),
	"updateApplicationTimeouts": acting("app.update", func(r *hadooppb.UpdateApplicationTimeoutsRequest) (string, audit.Detail) {
		return appName(r.GetApplicationId()), audit.Detail{"deadline": listed(r.GetApplicationTimeouts(), (*hadooppb.ApplicationUpdateTimeoutMap).GetExpireTime)}
	}),
	"signalToContainer": acting("container.signal", func(r *hadooppb.SignalContainerRequest) (string, audit.Detail) {
		id := r.GetContainerId()
		return appName(id.GetAppAttemptId().GetApplicationId()), audit.Detail{"container": fmt.Sprint(id.GetId()), "command": r.GetCommand().String()}
	}),

	"refreshQueues":               refreshOf("queues"),
	"refreshAdminAcls":            refreshOf("admin ACL"),
	"refreshClusterMaxPriority":   refreshOf("highest priority"),
	"refreshUserToGroupsMappings": refreshOf("groups"),
	"refreshNodes": acting("config.refresh", func(r *hadooppb.RefreshNodesRequest) (string, audit.Detail) {
		return "nodes", audit.Detail{"decommission": r.GetDecommissionType().String(), "timeout": fmt.Sprint(r.GetDecommissionTimeout())}
	}),
	"updateNodeResource": acting("node.update", func(r *hadooppb.UpdateNodeResourceRequest) (string, audit.Detail) {
		changes := r.GetNodeResourceMap()
		return listed(changes, func(change *hadooppb.NodeResourceMap) string { return view.NodeName(change.GetNodeId()) }),
			audit.Detail{"capacity": listed(changes, func(change *hadooppb.NodeResourceMap) string {
				amounts, _ := view.AmountsOf(change.GetResourceOption().GetResource())
				return amounts.String()
			})}
	}),
	"addToClusterNodeLabels": acting("label.add", func(r *hadooppb.AddToClusterNodeLabelsRequest) (string, audit.Detail) {
		if len(r.GetNodeLabels()) == 0 {
			return listed(r.GetDeprecatedNodeLabels(), asIs), nil
		}
		return listed(r.GetNodeLabels(), (*hadooppb.NodeLabel).GetName), nil
	}),
	"removeFromClusterNodeLabels": acting("label.remove", func(r *hadooppb.RemoveFromClusterNodeLabelsRequest) (string, audit.Detail) {
		return listed(r.GetNodeLabels(), asIs), nil
	}),
	"replaceLabelsOnNodes": acting("node.label", func(r *hadooppb.ReplaceLabelsOnNodeRequest) (string, audit.Detail) {
		changes := r.GetNodeToLabels()
		return listed(changes, func(change *hadooppb.NodeIdToLabels) string { return view.NodeName(change.GetNodeId()) }),
			audit.Detail{"labels": listed(changes, func(change *hadooppb.NodeIdToLabels) string { return listed(change.GetNodeLabels(), asIs) })}
	}),
}

func asIs(text string) string { return text }
