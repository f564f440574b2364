package view

import (
	"cmp"
	"math"

	"capstan/proto/hadooppb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
)

// Standing is one queue's place under one label, in YARN's fractions.
type Standing struct {
	scheduler.QueueReport
	// Capacity and MaximumCapacity are of the parent's, UsedCapacity is of the guarantee, and the absolute ones are of the partition.
	Capacity, MaximumCapacity, UsedCapacity         float32
	AbsoluteCapacity, AbsoluteMaximum, AbsoluteUsed float32
}

// Standings returns every queue's standing under a label.
func (v View) Standings(label string) (map[*config.Queue]*Standing, error) {
	reports, err := v.Queues(label)
	if err != nil {
		return nil, err
	}
	all, calc := map[*config.Queue]*Standing{}, resource.Calculator{Dominant: v.Config().Dominant}
	total, mainTotal := reports[0].Guaranteed, reports[0].Due.Guarantee
	for _, report := range reports {
		s := &Standing{QueueReport: report, AbsoluteCapacity: report.Due.Capacity, AbsoluteMaximum: report.Queue.Share(label).Maximum}
		// A maximum in resources shows only in the amounts, which are rounded.
		if whole := float32(mainTotal[resource.Memory]); float32(report.Due.Maximum[resource.Memory]+2) < s.AbsoluteMaximum*whole {
			s.AbsoluteMaximum = float32(report.Due.Maximum[resource.Memory]) / whole
		}
		s.Capacity, s.MaximumCapacity = s.AbsoluteCapacity, s.AbsoluteMaximum
		if parent := all[report.Queue.Parent]; parent != nil {
			s.Capacity, s.MaximumCapacity = ratio(s.AbsoluteCapacity, parent.AbsoluteCapacity), ratio(s.AbsoluteMaximum, parent.AbsoluteMaximum)
		}
		s.AbsoluteUsed = float32(calc.Share(&total, &report.Used))
		s.UsedCapacity = ratio(s.AbsoluteUsed, s.AbsoluteCapacity)
		all[report.Queue] = s
	}
	return all, nil
}

func ratio(part, whole float32) float32 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// Available is what a queue could still be given within its guarantee.
func (s *Standing) Available(tally *Tally) resource.Vector {
	used := s.Used
	used[resource.VCores] = max(used[resource.VCores], tally.Allocated[resource.VCores])
	return s.Guaranteed.Minus(used)
}

// queueSurvey holds all that reports on queues are made from.
type queueSurvey struct {
	View
	tallies Tallies
	// standings is keyed by label.
	standings map[string]map[*config.Queue]*Standing
}

// Queue reports on a queue, and on those up to some levels below it.
func (v View) Queue(q *config.Queue, levels int) (*hadooppb.QueueInfo, error) {
	survey := queueSurvey{View: v, tallies: v.Tally(), standings: map[string]map[*config.Queue]*Standing{}}
	for _, label := range append([]string{""}, v.Config().Labels...) {
		var err error
		if survey.standings[label], err = v.Standings(label); err != nil {
			return nil, err
		}
	}
	return survey.info(q, levels), nil
}

func (survey queueSurvey) info(q *config.Queue, levels int) *hadooppb.QueueInfo {
	own, preemption := survey.standings[""][q], survey.Config().Preemption
	info := &hadooppb.QueueInfo{
		QueueName: &q.Name, QueuePath: &q.Path, SchedulerType: new("CapacityScheduler"), State: new(hadooppb.QueueState(hadooppb.QueueState_value["Q_"+own.State])),
		Capacity: &own.Capacity, MaximumCapacity: &own.MaximumCapacity, CurrentCapacity: &own.UsedCapacity, Weight: new(cmp.Or(q.CapacityWeight(""), -1)),
		AccessibleNodeLabels: AccessibleLabels(q), MaxParallelApps: new(int32(min(q.MaxParallelApps, math.MaxInt32))),
		PreemptionDisabled:           new(!preemption.Enabled || q.NoPreemption),
		IntraQueuePreemptionDisabled: new(!preemption.Enabled || !preemption.IntraQueue.Enabled || q.NoIntraQueuePreemption),
		QueueStatistics:              statistics(own, survey.tallies.Of(q.Path)),
	}
	if q.DefaultLabel != "" {
		info.DefaultNodeLabelExpression = &q.DefaultLabel
	}
	for _, label := range append([]string{""}, survey.Config().Labels...) {
		if s := survey.standings[label][q]; q.Accessible(label) {
			info.QueueConfigurationsMap = append(info.QueueConfigurationsMap, &hadooppb.QueueConfigurationsMap{PartitionName: &label, QueueConfigurations: &hadooppb.QueueConfigurations{
				Capacity: &s.Capacity, AbsoluteCapacity: &s.AbsoluteCapacity, MaxCapacity: &s.MaximumCapacity, AbsoluteMaxCapacity: &s.AbsoluteMaximum,
				MaxAmPercentage: new(q.MasterShare(label)), ConfiguredMinCapacity: Resource(survey.Scheduler, s.Due.Minimum),
				EffectiveMinCapacity: Resource(survey.Scheduler, s.Guaranteed), EffectiveMaxCapacity: Resource(survey.Scheduler, s.Maximum),
			}})
		}
	}
	for _, child := range q.Children {
		if levels > 0 {
			info.ChildQueues = append(info.ChildQueues, survey.info(child, levels-1))
		}
	}
	return info
}

// AccessibleLabels lists the labels that a queue may use, or *.
func AccessibleLabels(q *config.Queue) []string {
	if q.AllLabels {
		return []string{"*"}
	}
	return q.Labels
}

func statistics(s *Standing, t *Tally) *hadooppb.QueueStatistics {
	available := s.Available(t)
	return &hadooppb.QueueStatistics{
		NumAppsSubmitted: new(int64(t.Totals.GetSubmitted())), NumAppsRunning: &t.Running, NumAppsPending: &t.Waiting, NumActiveUsers: new(int64(len(t.Askers))),
		NumAppsCompleted: new(int64(t.Totals.GetCompleted())), NumAppsKilled: new(int64(t.Totals.GetKilled())), NumAppsFailed: new(int64(t.Totals.GetFailed())),
		AvailableMemoryMb: &available[resource.Memory], AllocatedMemoryMb: &t.Allocated[resource.Memory], PendingMemoryMb: &t.Pending[resource.Memory], ReservedMemoryMb: &t.Reserved[resource.Memory],
		AvailableVcores: &available[resource.VCores], AllocatedVcores: &t.Allocated[resource.VCores], PendingVcores: &t.Pending[resource.VCores], ReservedVcores: &t.Reserved[resource.VCores],
		AllocatedContainers: &t.Containers, PendingContainers: &t.Wanted, ReservedContainers: &t.Reservations,
	}
}

// QueueRights lists what the viewer may do in each queue.
func (v View) QueueRights() (rights []*hadooppb.QueueUserACLInfo) {
	for _, q := range v.Config().Queues {
		info := &hadooppb.QueueUserACLInfo{QueueName: &q.Path}
		if v.Config().MaySubmit(q, v.Caller) {
			info.UserAcls = append(info.UserAcls, hadooppb.QueueACL_QACL_SUBMIT_APPLICATIONS)
		}
		if v.Config().MayAdministerYARN(q, v.Caller) {
			info.UserAcls = append(info.UserAcls, hadooppb.QueueACL_QACL_ADMINISTER_QUEUE)
		}
		rights = append(rights, info)
	}
	return rights
}
