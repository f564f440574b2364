package state

import (
	"slices"

	"capstan/proto/logpb"
)

// keptConfigs is how many versions can be gone back to, the live one included.
const keptConfigs = 10

// LiveConfig returns the newest configuration, or nil before the cluster is founded.
func (s *State) LiveConfig() *logpb.ConfigVersion {
	if len(s.Configs) == 0 {
		return nil
	}
	return s.Configs[len(s.Configs)-1]
}

// Properties returns the live configuration's settings, for reading.
func (s *State) Properties() map[string]string { return s.LiveConfig().GetConfig().GetProperties() }

func (s *State) configure(r *logpb.Configured) {
	next := &logpb.ConfigVersion{Version: s.LiveConfig().GetVersion() + 1, Applied: s.Now, Config: r}
	s.Configs = append(slices.Clone(s.Configs[max(len(s.Configs)+1-keptConfigs, 0):]), next)
}

func (s *State) queuesWithout(path string) []*logpb.DynamicQueue {
	return slices.DeleteFunc(slices.Clone(s.Queues), func(q *logpb.DynamicQueue) bool { return q.GetPath() == path })
}
