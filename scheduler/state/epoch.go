package state

import (
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/ids"
)

// A restore forgets which ids were issued after its backup, and one backup may be restored
// many times. So an epoch's ids come from its time, which differs for each restore.

// sequenceBits leaves room for a million containers of one app for each millisecond between two epochs.
const sequenceBits = 20

// Epoch returns when the cluster was last restored, or 0.
func (s *State) Epoch() int64 {
	if len(s.Epochs) == 0 {
		return 0
	}
	return s.Epochs[len(s.Epochs)-1].GetBegan()
}

// Stamp returns the timestamp in the ids of an app, its attempts and its containers.
func (s *State) Stamp(app uint32) int64 {
	for _, epoch := range slices.Backward(s.Epochs) {
		if app >= epoch.GetFirstApp() {
			return epoch.GetBegan()
		}
	}
	return s.Founded
}

// ContainerName returns the id by which users know a container.
func (s *State) ContainerName(id ids.Container) string { return id.Name(s.Stamp(id.App)) }

// FromEarlierEpoch reports whether a container was allocated before the last restore.
func (s *State) FromEarlierEpoch(id ids.Container) bool { return id.Sequence <= s.sequenceFloor() }

// sequenceFloor is below the sequence number of each container of this epoch, and above those of all others.
func (s *State) sequenceFloor() uint64 {
	if len(s.Epochs) == 0 {
		return 0
	}
	return uint64(s.Epoch()-s.Founded) << sequenceBits
}

func (s *State) beginEpoch() error {
	if s.Founded == 0 || s.Now <= max(s.Founded, s.Epoch()) {
		return refuse("an epoch must begin later than the one before")
	}
	s.Epochs = append(slices.Clip(s.Epochs), &logpb.Epoch{Began: s.Now, FirstApp: s.LastApp + 1})
	// They may have been used after the backup.
	s.promised = nil
	return nil
}
