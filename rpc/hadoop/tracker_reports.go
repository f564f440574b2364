package hadoop

import (
	"cmp"
	"fmt"
	"slices"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
)

// maxReported bounds each list in a NodeManager's call.
const maxReported = 10_000

func registrationReport(request *hadooppb.RegisterNodeManagerRequest) (scheduler.ManagerReport, error) {
	report := reportOf(request.GetNodeStatus(), request.GetNodeLabels(), request.GetLogAggregationReportsForApps())
	for _, status := range request.GetContainerStatuses() {
		report.Containers = append(report.Containers, sightingOf(status.GetContainerId(), status.GetContainerState(), status.GetContainerExitStatus(), status.GetDiagnostics()))
	}
	for _, app := range request.GetRunningApplications() {
		report.Apps = append(report.Apps, view.AppOf(app))
	}
	return bounded(report)
}

func heartbeatReport(request *hadooppb.NodeHeartbeatRequest) (scheduler.ManagerReport, error) {
	report := reportOf(request.GetNodeStatus(), request.GetNodeLabels(), request.GetLogAggregationReportsForApps())
	for _, status := range request.GetNodeStatus().GetContainersStatuses() {
		report.Containers = append(report.Containers, sightingOf(status.GetContainerId(), status.GetState(), status.GetExitStatus(), status.GetDiagnostics()))
	}
	return bounded(report)
}

// bounded drops the oldest of too many ended containers, since a NodeManager that recovers lists all those of its unfinished apps.
func bounded(report scheduler.ManagerReport) (scheduler.ManagerReport, error) {
	if surplus := len(report.Containers) - maxReported; surplus > 0 {
		slices.SortStableFunc(report.Containers, func(a, b scheduler.Sighting) int { return cmp.Compare(a.ID.Sequence, b.ID.Sequence) })
		report.Containers = slices.DeleteFunc(report.Containers, func(seen scheduler.Sighting) bool {
			if seen.Ended {
				surplus--
			}
			return seen.Ended && surplus >= 0
		})
	}
	if max(len(report.Containers), len(report.Apps), len(report.Logs)) > maxReported {
		return report, fmt.Errorf("%w: a NodeManager can report %d running containers and as many applications", scheduler.ErrInvalid, maxReported)
	}
	return report, nil
}

func reportOf(status *hadooppb.NodeStatus, labels *hadooppb.NodeLabels, logs []*hadooppb.LogAggregationReport) scheduler.ManagerReport {
	health := status.GetNodeHealthStatus()
	report := scheduler.ManagerReport{ResponseID: uint32(status.GetResponseId()), Health: scheduler.Health{
		Unhealthy: health != nil && !health.GetIsNodeHealthy(), Complaint: health.GetHealthReport(), Checked: health.GetLastHealthReportTime(),
		Node: utilizationOf(status.GetNodeUtilization()), Containers: utilizationOf(status.GetContainersUtilization()),
	}}
	if labels != nil {
		// Hadoop lets a node have one at most.
		report.Label = new("")
		for _, label := range labels.GetNodeLabels() {
			*report.Label = label.GetName()
		}
	}
	for _, told := range logs {
		failed := told.GetLogAggregationStatus() == hadooppb.LogAggregationStatus_LOG_FAILED
		if failed || told.GetLogAggregationStatus() == hadooppb.LogAggregationStatus_LOG_SUCCEEDED {
			report.Logs = append(report.Logs, scheduler.LogsReport{App: view.AppOf(told.GetApplicationId()), Failed: failed})
		}
	}
	return report
}

func utilizationOf(u *hadooppb.ResourceUtilization) scheduler.Utilization {
	return scheduler.Utilization{Physical: u.GetPmem(), Virtual: u.GetVmem(), Cores: u.GetCpu()}
}

func sightingOf(id *hadooppb.ContainerId, state hadooppb.ContainerState, status int32, diagnostics string) scheduler.Sighting {
	stamped := view.ContainerOf(id)
	return scheduler.Sighting{
		Stamp: stamped.Stamp, Ended: state == hadooppb.ContainerState_C_COMPLETE, Exit: scheduler.Exit{ID: stamped.Container, Status: status, Diagnostics: diagnostics},
	}
}
