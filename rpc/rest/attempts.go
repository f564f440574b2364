package rest

import (
	"context"
	"maps"
	"slices"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/ids"
	"capstan/scheduler/state"
)

// master is where an attempt's master runs or ran. It is empty before that, and for whoever may not look into the app.
type master struct{ Container, Node, Web, Logs string }

func masterOf(v view.View, app *state.App, attempt *logpb.AttemptRecord) master {
	node := attempt.GetNode()
	if node == nil || !v.May(view.Look, app) {
		return master{}
	}
	id := view.MasterOf(v.ID(app), attempt)
	return master{Container: id.String(), Node: view.NodeName(view.NodeID(node)), Web: view.WebAddress(node), Logs: view.LogsURL(node, id, app.Spec.GetUser())}
}

func attemptName(id *hadooppb.ApplicationAttemptId) string {
	app := view.AppOf(id.GetApplicationId())
	return ids.AttemptName(app.Stamp, app.Number, uint32(id.GetAttemptId()))
}

func (c call) listAttempts(ctx context.Context) (reply, error) {
	return c.describeApp(ctx, func(v view.View, app *state.App) reply {
		var attempts []object
		for _, attempt := range app.Yarn.GetAttempts() {
			report, m, shunned, ports := v.Attempt(app, attempt), masterOf(v, app, attempt), "", ""
			if m.Node != "" {
				ports = "null"
				if attempt == app.LastAttempt() {
					shunned = strings.Join(slices.Sorted(maps.Keys(app.Blacklist)), ", ")
				}
			}
			attempts = append(attempts, object{
				{"id", attempt.GetAttempt()}, {"startTime", report.GetStartTime()}, {"finishedTime", report.GetFinishTime()},
				{"containerId", m.Container}, {"nodeHttpAddress", m.Web}, {"nodeId", m.Node}, {"logsLink", m.Logs},
				{"blacklistedNodes", shunned}, {"nodesBlacklistedBySystem", when(m.Node != "", "")},
				{"appAttemptId", attemptName(report.GetApplicationAttemptId())}, {"exportPorts", ports},
				{"appAttemptState", attemptStates.name(report.GetYarnApplicationAttemptState())},
			})
		}
		return wrapped("appAttempts", object{{"appAttempt", attempts}})
	})
}

// describeAttempt answers about the attempt that the path names, if the caller may look into it.
func (c call) describeAttempt(ctx context.Context, describe func(view.View, *state.App, *logpb.AttemptRecord) reply) (answer reply, err error) {
	id, err := c.attemptID()
	if err != nil {
		return answer, err
	}
	err = c.read(ctx, func(v view.View) error {
		app, attempt, err := hadoop.AttemptFor(v, view.Look, id)
		if err == nil {
			answer = describe(v, app, attempt)
		}
		return err
	})
	return answer, err
}

func (c call) oneAttempt(ctx context.Context) (reply, error) {
	return c.describeAttempt(ctx, func(v view.View, app *state.App, attempt *logpb.AttemptRecord) reply {
		report := v.Attempt(app, attempt)
		return wrapped("appAttempt", object{
			{"appAttemptId", attemptName(report.GetApplicationAttemptId())}, {"host", report.GetHost()}, {"rpcPort", report.GetRpcPort()},
			{"trackingUrl", report.GetTrackingUrl()}, {"originalTrackingUrl", report.GetOriginalTrackingUrl()}, {"diagnosticsInfo", report.GetDiagnostics()},
			{"appAttemptState", attemptStates.name(report.GetYarnApplicationAttemptState())}, {"amContainerId", unlessEmpty(masterOf(v, app, attempt).Container)},
			{"startedTime", report.GetStartTime()}, {"finishedTime", report.GetFinishTime()},
		})
	})
}

func (c call) listContainers(ctx context.Context) (reply, error) {
	var reports []*hadooppb.ContainerReport
	var now int64
	_, err := c.describeAttempt(ctx, func(v view.View, app *state.App, attempt *logpb.AttemptRecord) reply {
		reports, now = v.Containers(app, attempt.GetAttempt()), v.Now()
		return reply{}
	})
	containers := make([]object, len(reports))
	for i, report := range reports {
		containers[i] = containerInfo(report, now)
	}
	return bare("containers", object{{"container", containers}}), err
}

func (c call) oneContainer(ctx context.Context) (answer reply, err error) {
	if _, err := c.attemptID(); err != nil {
		return answer, err
	}
	id, err := c.containerID()
	if err != nil {
		return answer, err
	}
	err = c.read(ctx, func(v view.View) error {
		container, err := hadoop.ContainerFor(v, view.Look, id)
		if err == nil {
			answer = wrapped("container", containerInfo(v.Container(container), v.Now()))
		}
		return err
	})
	return answer, err
}

func containerInfo(report *hadooppb.ContainerReport, now int64) object {
	var amounts []object
	size{report.GetResource()}.each(func(name string, amount int64) { amounts = append(amounts, entry(name, amount)) })
	node := view.NodeName(report.GetNodeId())
	return object{
		{"containerId", view.ContainerOf(report.GetContainerId()).String()},
		{"allocatedMB", report.GetResource().GetMemory()}, {"allocatedVCores", report.GetResource().GetVirtualCores()},
		{"assignedNodeId", node}, {"priority", max(report.GetPriority().GetPriority(), 0)},
		{"startedTime", report.GetCreationTime()}, {"finishedTime", report.GetFinishTime()}, {"elapsedTime", max(now-report.GetCreationTime(), 0)},
		{"logUrl", report.GetLogUrl()}, {"containerExitStatus", report.GetContainerExitStatus()}, {"containerState", "RUNNING"},
		{"nodeHttpAddress", report.GetNodeHttpAddress()}, {"nodeId", node}, {"allocatedResources", object{{"entry", amounts}}}, {"exposedPorts", ""},
	}
}
