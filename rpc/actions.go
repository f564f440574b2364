package rpc

import (
	"fmt"

	"capstan/proto/apipb"
	"capstan/rpc/audit"
	"capstan/scheduler/resource"
)

// actionOf picks from a call what goes into the audit trail, if anything does. A stream has no request yet.
func actionOf(method string, request any) (action audit.Action, audited bool) {
	switch r := request.(type) {
	case *apipb.SubmitAppRequest:
		action = audit.Action{Name: "app.submit", Detail: audit.Detail{"name": r.GetName(), "queue": r.GetQueue(), "priority": given(r.Priority), "tasks": nonZero(r.GetJob().GetTasks())}}
	case *apipb.KillAppRequest:
		action = audit.Action{Name: "app.kill", Target: r.GetAppId()}
	case *apipb.UpdateAppRequest:
		action = audit.Action{Name: "app.update", Target: r.GetAppId(), Detail: audit.Detail{"queue": r.GetQueue(), "priority": given(r.Priority)}}
	case *apipb.ApplyConfigRequest:
		action = audit.Action{Name: "config.apply"}
	case *apipb.UpdateNodeRequest:
		action = audit.Action{Name: "node.update", Target: r.GetNode(), Detail: audit.Detail{"reset": nonZero(r.GetResetOverrides())}}
		if r.Label != nil {
			action.Detail["label"] = fmt.Sprintf("%.300q", r.GetLabel())
		}
		if amounts := len(r.GetCapacity()); amounts > 0 && amounts <= resource.MaxTypes {
			action.Detail["capacity"] = resource.Amounts(r.GetCapacity()).String()
		}
	case *apipb.DrainNodeRequest:
		if action = (audit.Action{Name: "node.drain", Target: r.GetNode(), Detail: audit.Detail{"grace_ms": given(r.GraceMs)}}); r.GraceMs == nil {
			action.Name = "node.undrain"
		}
	case *apipb.RemoveNodeRequest:
		action = audit.Action{Name: "node.remove", Target: r.GetNode()}
	case *apipb.TransferRequest:
		action = audit.Action{Name: "raft.transfer", Target: r.GetTo()}
	case *apipb.AddReplicaRequest:
		action = audit.Action{Name: "raft.add", Target: r.GetName(), Detail: audit.Detail{"address": r.GetAddress(), "replace": nonZero(r.GetReplace())}}
	case *apipb.RemoveReplicaRequest:
		action = audit.Action{Name: "raft.remove", Target: r.GetName()}
	case *apipb.RevokeRequest:
		revocation := r.GetRevocation()
		action = audit.Action{Name: "pki.revoke", Target: revocation.GetName(), Detail: audit.Detail{
			"role": revocation.GetRole(), "issued_until_ms": nonZero(revocation.GetIssuedUntilMs()), "spared": revocation.GetSpared(),
		}}
	case *apipb.RotateGossipKeyRequest:
		action = audit.Action{Name: "gossip.rotate"}
	case *apipb.SignInRequest:
		action = audit.Action{Name: "console.link"}
	default:
		action.Name = auditedStreams[method]
	}
	return action, action.Name != ""
}

var auditedStreams = map[string]string{
	apipb.Raft_SaveSnapshot_FullMethodName:   "snapshot.save",
	apipb.Diagnostics_Collect_FullMethodName: "debug.collect",
}

// resultOf says what a call has made. It takes the target from the reply where it can, since a request id that is used again gets the first reply.
func resultOf(reply any, action *audit.Action) string {
	switch r := reply.(type) {
	case *heldReply:
		return resultOf(r.Message, action)
	case *apipb.SubmitAppResponse:
		action.Target = r.GetAppId()
		return "in " + r.GetQueue()
	case *apipb.App:
		action.Target = r.GetId()
		return fmt.Sprintf("app of %s in %s", r.GetUser(), r.GetQueue())
	case *apipb.Node:
		action.Target = r.GetName()
	case *apipb.ApplyConfigResponse:
		return fmt.Sprint("version ", r.GetVersion())
	}
	return ""
}

func given[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

func nonZero[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}
