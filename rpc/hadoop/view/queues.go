package view

import (
	"cmp"
	"math"
	"slices"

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
	// NormalizedWeight is 0 unless the capacity is a weight.
	NormalizedWeight float32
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
		s.UsedCapacity = ratio(s.AbsoluteUsed, float32(calc.Share(&total, &report.Guaranteed)))
		if report.Queue.CapacityWeight(label) != 0 {
			// In legacy queue mode Hadoop shows a weight's outcome only as such.
			if s.NormalizedWeight = s.Capacity; v.Config().LegacyQueueMode() {
				s.Capacity = 0
			}
		}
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
func (s *Standing) Available(load Load) resource.Vector {
	return s.Guaranteed.Minus(load.Held())
}

// Survey holds all that reports on queues are made from. It stays good after the scheduler is unlocked.
type Survey struct {
	Config *config.Config
	Types  resource.Types
	// Labels starts with the default partition's, and Standings is keyed by them.
	Labels    []string
	Standings map[string]map[*config.Queue]*Standing
	Tallies   Tallies
}

// Survey looks at every queue in every partition.
func (v View) Survey() (survey *Survey, err error) {
	survey = &Survey{
		Config: v.Config(), Types: slices.Clone(v.State().Types), Labels: v.Partitions(), Standings: map[string]map[*config.Queue]*Standing{}, Tallies: v.Tally(),
	}
	for _, label := range survey.Labels {
		if survey.Standings[label], err = v.Standings(label); err != nil {
			return nil, err
		}
	}
	return survey, nil
}

// Resource puts a size on the wire.
func (survey *Survey) Resource(size resource.Vector) *hadooppb.Resource {
	return resourceIn(survey.Config, survey.Types, size)
}

// Queue reports on a queue, and on those up to some levels below it.
func (v View) Queue(q *config.Queue, levels int) (*hadooppb.QueueInfo, error) {
	survey, err := v.Survey()
	if err != nil {
		return nil, err
	}
	return survey.info(q, levels), nil
}

// Shields reports whether a queue is safe from preemption by others, and from that within itself.
func (survey *Survey) Shields(q *config.Queue) (fromOthers, within bool) {
	preemption := survey.Config.Preemption
	return !preemption.Enabled || q.NoPreemption, !preemption.Enabled || !preemption.IntraQueue.Enabled || q.NoIntraQueuePreemption
}

func (survey *Survey) info(q *config.Queue, levels int) *hadooppb.QueueInfo {
	own := survey.Standings[""][q]
	fromOthers, within := survey.Shields(q)
	info := &hadooppb.QueueInfo{
		QueueName: &q.Name, QueuePath: &q.Path, SchedulerType: new("CapacityScheduler"), State: new(hadooppb.QueueState(hadooppb.QueueState_value["Q_"+own.State])),
		Capacity: &own.Capacity, MaximumCapacity: &own.MaximumCapacity, CurrentCapacity: &own.UsedCapacity, Weight: new(cmp.Or(q.CapacityWeight(""), -1)),
		AccessibleNodeLabels: AccessibleLabels(q), MaxParallelApps: new(int32(min(q.MaxParallelApps, math.MaxInt32))),
		PreemptionDisabled: &fromOthers, IntraQueuePreemptionDisabled: &within, QueueStatistics: statistics(own, survey.Tallies.Of(q.Path)),
	}
	if q.DefaultLabel != "" {
		info.DefaultNodeLabelExpression = &q.DefaultLabel
	}
	for _, label := range append([]string{""}, survey.Config.Labels...) {
		if s := survey.Standings[label][q]; q.Accessible(label) {
			info.QueueConfigurationsMap = append(info.QueueConfigurationsMap, &hadooppb.QueueConfigurationsMap{PartitionName: &label, QueueConfigurations: &hadooppb.QueueConfigurations{
				Capacity: &s.Capacity, AbsoluteCapacity: &s.AbsoluteCapacity, MaxCapacity: &s.MaximumCapacity, AbsoluteMaxCapacity: &s.AbsoluteMaximum,
				MaxAmPercentage: new(q.MasterShare(label)), ConfiguredMinCapacity: survey.Resource(s.Due.Minimum),
				EffectiveMinCapacity: survey.Resource(s.Guaranteed), EffectiveMaxCapacity: survey.Resource(s.Maximum),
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

// statistics counts resources and containers in the default partition alone, as Hadoop does.
func statistics(s *Standing, t *Tally) *hadooppb.QueueStatistics {
	load := t.In("").Load
	available := s.Available(load)
	return &hadooppb.QueueStatistics{
		NumAppsSubmitted: new(int64(t.Totals.GetSubmitted())), NumAppsRunning: &t.Running, NumAppsPending: &t.Waiting, NumActiveUsers: new(int64(len(t.Askers))),
		NumAppsCompleted: new(int64(t.Totals.GetCompleted())), NumAppsKilled: new(int64(t.Totals.GetKilled())), NumAppsFailed: new(int64(t.Totals.GetFailed())),
		AvailableMemoryMb: &available[resource.Memory], AllocatedMemoryMb: &load.Allocated[resource.Memory], PendingMemoryMb: &load.Pending[resource.Memory], ReservedMemoryMb: &load.Reserved[resource.Memory],
		AvailableVcores: &available[resource.VCores], AllocatedVcores: &load.Allocated[resource.VCores], PendingVcores: &load.Pending[resource.VCores], ReservedVcores: &load.Reserved[resource.VCores],
		AllocatedContainers: &load.Containers, PendingContainers: &load.Wanted, ReservedContainers: &load.Reservations,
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
