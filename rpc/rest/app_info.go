package rest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// These bound an app's resourceRequests, in a list and alone. An ask has a row for each host and rack that it names.
const maxListedAsks, maxAsks = 20, 10_000

var deselectable = []string{"resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo"}

// detail is how much is told of each app.
type detail struct {
	without           map[string]bool
	diagnostics, asks int
	clusterID         string
}

func (c call) detail(diagnostics, asks int) (detail, error) {
	d := detail{without: map[string]bool{}, diagnostics: diagnostics, asks: asks, clusterID: c.variable(clusterIDHeader)}
	for _, name := range c.list("deSelects") {
		at := slices.IndexFunc(deselectable, func(known string) bool { return strings.EqualFold(known, name) })
		if at < 0 {
			return d, badRequest.with("deSelects cannot leave out %.80q; give some of %s", name, strings.Join(deselectable, ", "))
		}
		d.without[deselectable[at]] = true
	}
	return d, nil
}

func appInfo(v view.View, app *state.App, report *hadooppb.ApplicationReport, d detail) object {
	id, used, yarn, open := v.ID(app), report.GetAppResourceUsage(), app.Spec.GetYarn(), v.May(view.Look, app)
	ui, link := tracking(report)
	info := append(make(object, 0, 48), object{
		{"id", id.String()}, {"user", report.GetUser()}, {"name", report.GetName()}, {"queue", report.GetQueue()},
		{"state", appStates.name(report.GetYarnApplicationState())}, {"finalStatus", finalStatuses.name(report.GetFinalApplicationStatus())},
		{"progress", 100 * report.GetProgress()}, {"trackingUI", ui}, {"trackingUrl", unlessEmpty(link)},
		{"diagnostics", scheduler.Clip(report.GetDiagnostics(), d.diagnostics)}, {"clusterId", v.State().Founded}, {"rmClusterId", unlessEmpty(d.clusterID)},
		{"applicationType", report.GetApplicationType()}, {"applicationTags", strings.Join(report.GetApplicationTags(), ",")}, {"priority", app.Priority},
		{"startedTime", report.GetStartTime()}, {"launchTime", report.GetLaunchTime()}, {"finishedTime", report.GetFinishTime()},
		{"elapsedTime", elapsed(v, report.GetStartTime(), report.GetFinishTime())},
	}...)
	master := masterOf(v, app, app.LastAttempt())
	seconds := []object{entry(resource.MemoryName, used.GetMemorySeconds()), entry(resource.VCoresName, used.GetVcoreSeconds())}
	preemptedMasters := app.Yarn.GetPreemptedMasters()
	info = append(info, object{
		{"amContainerLogs", unlessEmpty(master.Logs)}, {"amHostHttpAddress", unlessEmpty(master.Web)},
		{"amRPCAddress", when(open && app.LastAttempt().GetMaster() != nil, fmt.Sprintf("%s:%d", report.GetHost(), report.GetRpcPort()))}, {"masterNodeId", master.Node},
		{"allocatedMB", used.GetUsedResources().GetMemory()}, {"allocatedVCores", used.GetUsedResources().GetVirtualCores()},
		{"reservedMB", used.GetReservedResources().GetMemory()}, {"reservedVCores", used.GetReservedResources().GetVirtualCores()},
		{"runningContainers", used.GetNumUsedContainers()}, {"memorySeconds", used.GetMemorySeconds()}, {"vcoreSeconds", used.GetVcoreSeconds()},
		{"queueUsagePercentage", used.GetQueueUsagePercentage()}, {"clusterUsagePercentage", used.GetClusterUsagePercentage()},
		{"resourceSecondsMap", when(!app.Ended() || app.LastContainer != 0, entries(seconds))},
		{"preemptedResourceMB", app.Yarn.GetPreemptedMemory()}, {"preemptedResourceVCores", app.Yarn.GetPreemptedVcores()},
		{"numNonAMContainerPreempted", app.Preempted - preemptedMasters}, {"numAMContainerPreempted", preemptedMasters},
		{"preemptedMemorySeconds", used.GetPreemptedMemorySeconds()}, {"preemptedVcoreSeconds", used.GetPreemptedVcoreSeconds()},
	}...)
	if open && !d.without["resourceRequests"] {
		info = append(info, field{"resourceRequests", askRows(v, app, d.asks)})
	}
	info = append(info, object{
		{"logAggregationStatus", when(open, logStatuses.name(report.GetLogAggregationStatus()))}, {"unmanagedApplication", yarn.GetUnmanaged()},
		{"appNodeLabelExpression", when(!d.without["appNodeLabelExpression"], yarn.GetLabel())},
		{"amNodeLabelExpression", when(!d.without["amNodeLabelExpression"] && !yarn.GetUnmanaged(), app.Spec.GetMasterLabel())},
	}...)
	if !d.without["resourceInfo"] && !app.Settled() {
		info = append(info, field{"resourceInfo", appUsages(v, app)})
	}
	if !d.without["timeouts"] {
		info = append(info, field{"timeouts", timeouts(report)})
	}
	return info
}

func elapsed(v view.View, from, until int64) int64 { return max(cmp.Or(until, v.Now())-from, 0) }

// tracking says what an app's tracking URL leads to, if it has one that the viewer may see.
func tracking(report *hadooppb.ApplicationReport) (ui, link string) {
	switch link = report.GetTrackingUrl(); {
	case report.GetYarnApplicationState() == hadooppb.YarnApplicationState_ACCEPTED || link == view.Unknown:
		return "UNASSIGNED", ""
	case !strings.Contains(link, "://"):
		link = "http://" + link
	}
	if report.GetFinishTime() == 0 {
		return "ApplicationMaster", link
	}
	return "History", link
}

func lifetime(report *hadooppb.ApplicationReport) object {
	timeout := report.GetAppTimeouts()[0].GetApplicationTimeout()
	return object{{"type", lifetimeType}, {"expiryTime", timeout.GetExpireTime()}, {"remainingTimeInSeconds", timeout.GetRemainingTime()}}
}

func timeouts(report *hadooppb.ApplicationReport) object {
	return object{{"timeout", []object{lifetime(report)}}}
}

func askRows(v view.View, app *state.App, limit int) (rows []object) {
	for _, ask := range app.Outstanding {
		capability, requestID := size{view.ContainerSize(v.Scheduler, ask.Size)}, ask.RequestID
		if ask.Master {
			requestID = -1
		}
		add := func(place string, count uint32, strict bool) {
			if count > 0 && len(rows) < limit {
				rows = append(rows, object{
					{"priority", max(ask.Priority, 0)}, {"allocationRequestId", requestID}, {"resourceName", place}, {"capability", capability},
					{"numContainers", count}, {"relaxLocality", !strict}, {"nodeLabelExpression", ask.Label},
					{"executionTypeRequest", object{{"executionType", "GUARANTEED"}, {"enforceExecutionType", false}}},
				})
			}
		}
		if add("*", ask.Count, ask.Strict); len(rows) == limit {
			break
		}
		for _, name := range slices.Sorted(maps.Keys(ask.Places)) {
			add(name, ask.Places[name].Count, ask.Places[name].Strict)
		}
	}
	return rows
}

func appUsages(v view.View, app *state.App) (all usages) {
	sized := func(amounts resource.Vector) size { return sizeOf(v, amounts) }
	none := sized(nothing)
	for _, part := range v.PartsOf(app) {
		u := usageOf(sized, part)
		u.masters = &masterUsage{used: sized(part.Masters), limit: none, userLimit: none}
		all = append(all, u)
	}
	return all
}
