package hadoop

import (
	"errors"
	"testing"

	"capstan/proto/hadooppb"
	"capstan/scheduler"
)

func TestOfTooManyContainersOnlyTheOldestEndedOnesAreDropped(t *testing.T) {
	register := func(running, ended int) (scheduler.ManagerReport, error) {
		request := &hadooppb.RegisterNodeManagerRequest{}
		for sequence := running + ended; sequence > 0; sequence-- {
			status := &hadooppb.NMContainerStatus{ContainerId: &hadooppb.ContainerId{Id: new(int64(sequence))}, ContainerState: hadooppb.ContainerState_C_RUNNING.Enum()}
			if sequence > running {
				status.ContainerState = hadooppb.ContainerState_C_COMPLETE.Enum()
			}
			request.ContainerStatuses = append(request.ContainerStatuses, status)
		}
		return registrationReport(request)
	}
	report, err := register(1, maxReported+4)
	if kept := report.Containers; err != nil || len(kept) != maxReported || kept[0].Ended || kept[1].ID.Sequence != 7 {
		t.Errorf("it kept %d, the first being %v: %v", len(kept), kept[:2], err)
	}
	if _, err := register(maxReported+1, 1); !errors.Is(err, scheduler.ErrInvalid) {
		t.Errorf("too many running ones got %v", err)
	}
}
