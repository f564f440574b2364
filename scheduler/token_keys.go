package scheduler

import (
	"time"

	"capstan/proto/logpb"
)

// RollKeys makes the keys that sign Hadoop's tokens, and replaces each when it is old. fresh returns a random id and secret.
// A new key signs for NodeManagers only once every one that is not lost must have heard of it.
func (s *Scheduler) RollKeys(fresh func() *logpb.TokenKey) {
	changed := false
	roll := func(ring []*logpb.TokenKey, life, expiry time.Duration) []*logpb.TokenKey {
		newest := NewestKey(ring)
		if newest != nil && s.now < max(newest.GetMade()+life.Milliseconds(), newest.GetSignsFrom()) {
			return ring
		}
		next := fresh()
		for next.GetId() == newest.GetId() {
			next = fresh()
		}
		if changed, next.Made, next.SignsFrom = true, s.now, s.now; newest == nil {
			return []*logpb.TokenKey{next}
		}
		next.SignsFrom += expiry.Milliseconds() * 3 / 2
		return []*logpb.TokenKey{newest, next}
	}
	keys, lives, waits := s.state.TokenKeys, &s.config.YARN, &s.config.Liveness
	container := roll(keys.GetContainer(), lives.ContainerKeyLife, waits.NodeExpiry)
	node := roll(keys.GetNode(), lives.NodeKeyLife, waits.NodeExpiry)
	if master := roll(keys.GetMaster(), lives.MasterKeyLife, waits.MasterExpiry); changed {
		s.emit(&logpb.Record{Kind: &logpb.Record_TokenKeys{TokenKeys: &logpb.TokenKeys{Container: container, Node: node, Master: master}}})
	}
}

// RevokeMasterTokens follows BeginEpoch. Attempts' numbers are then issued again, so a master from before could pass for a new one.
// The key is replaced at once, since a master can be launched before RollKeys next runs.
func (s *Scheduler) RevokeMasterTokens(fresh *logpb.TokenKey) {
	if keys := s.state.TokenKeys; len(keys.GetMaster()) > 0 {
		fresh.Made, fresh.SignsFrom = s.now, s.now
		s.emit(&logpb.Record{Kind: &logpb.Record_TokenKeys{TokenKeys: &logpb.TokenKeys{Container: keys.GetContainer(), Node: keys.GetNode(), Master: []*logpb.TokenKey{fresh}}}})
	}
}

// NewestKey returns the last key of a list, or nil.
func NewestKey(ring []*logpb.TokenKey) *logpb.TokenKey {
	if len(ring) == 0 {
		return nil
	}
	return ring[len(ring)-1]
}

// SigningKey returns the key of a list that signs now. RollKeys must have made the list.
func (s *Scheduler) SigningKey(ring []*logpb.TokenKey) *logpb.TokenKey {
	if newest := NewestKey(ring); s.now >= newest.GetSignsFrom() {
		return newest
	}
	return ring[0]
}

// FindKey returns the key of a list that has an id, or nil.
func FindKey(ring []*logpb.TokenKey, id int32) *logpb.TokenKey {
	for _, key := range ring {
		if key.GetId() == id {
			return key
		}
	}
	return nil
}
