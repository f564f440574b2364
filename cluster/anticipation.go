package cluster

import (
	"time"

	"github.com/hashicorp/raft"

	"capstan/rpc/wire"
)

// spareLife is for how many election timeouts a spare is kept. No other is made meanwhile, so a starved replica does not copy in vain for ever.
const spareLife = 15

// anticipate copies the state as soon as the leader's heartbeats stop, since a large one takes about as long to copy as an election does.
func (r *replica) anticipate() {
	patience := r.ElectionTimeout / 2
	for pause := patience; wire.Pause(r.ctx, pause); {
		heard := r.transport.heard.Load()
		if heard == nil || r.raft.State() == raft.Leader {
			pause = r.ElectionTimeout
			r.transport.heard.CompareAndSwap(heard, nil)
		} else if pause = patience - time.Since(*heard); pause <= 0 && r.transport.heard.CompareAndSwap(heard, nil) {
			drop := r.fsm.Anticipate()
			wire.Pause(r.ctx, spareLife*r.ElectionTimeout)
			drop()
		}
	}
}
