package scheduler

import (
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// UserLimits is how much one user may hold in a leaf's share, in all and with masters.
type UserLimits struct{ Limit, MasterLimit resource.Vector }

// LeafUser names a user in a leaf. The empty name stands for any newcomer of weight 1.
type LeafUser struct {
	Queue *config.Queue
	Name  string
}

// UserLimits reports on the users that have apps, under a label. Where there are both kinds of node, it adds them up. It only reads.
func (s *Scheduler) UserLimits(label string) map[LeafUser]UserLimits {
	all := map[LeafUser]UserLimits{}
	for kind := range state.Kinds {
		if !s.hasNodes(kind, label) {
			continue
		}
		shares, _ := s.peekShares(s.peekPartition(kind, label))
		for _, leaf := range shares {
			if !leaf.queue.Leaf() {
				continue
			}
			limit, masterLimits := s.userLimit(leaf, own), s.masterLimitsOf(leaf)
			add := func(u *user) {
				key := LeafUser{leaf.queue.Queue, u.name}
				all[key] = UserLimits{
					Limit:       all[key].Limit.Add(s.weighted(u, limit)),
					MasterLimit: all[key].MasterLimit.Add(s.userMasterLimit(&holder{user: u, leaf: leaf}, masterLimits)),
				}
			}
			add(&user{weight: 1})
			for _, u := range leaf.queue.users {
				if u.kind == kind {
					add(u)
				}
			}
		}
	}
	return all
}
