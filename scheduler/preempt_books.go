package scheduler

import (
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// books is one partition as it will be once the stopping containers have gone,
// the holds are fulfilled, and this round's victims have made way for its seats.
type books struct {
	*round
	partition *partition
	// used is each share's and holder's usage. It includes the reservations that have not been displaced.
	used   map[*share]resource.Vector
	usedBy map[*holder]resource.Vector
	// reservedBy is the part of usedBy that is such reservations.
	reservedBy map[*holder]resource.Vector
	rooms      map[*node]*room
	// spacious holds the nodes that may have room without a victim.
	spacious []*node
	// tooSmall says for a size how many of the first of them cannot hold it.
	tooSmall map[resource.Vector]int

	// held is the room that holds and seats keep, and seats their number for each ask.
	held   map[*claim]resource.Vector
	heldIn map[*share]resource.Vector
	seats  map[*state.Ask]uint32
	// taken and takenFrom add up the victims of a leaf and of an app.
	taken     map[*share]resource.Vector
	takenFrom map[*app]resource.Vector
	// served holds the leaves for which victims have been picked.
	served map[*share]bool
	// killed says that this round has killed here, so that any room may be due to it.
	killed bool
}

// room is one node in the books.
type room struct {
	free resource.Vector
	// reserved is the node's ordinary reservation, until it is displaced.
	reserved *state.Reservation
}

func newBooks(r *round, p *partition) *books {
	b := &books{
		round: r, partition: p, used: map[*share]resource.Vector{}, usedBy: map[*holder]resource.Vector{}, rooms: map[*node]*room{},
		held: map[*claim]resource.Vector{}, heldIn: map[*share]resource.Vector{}, seats: map[*state.Ask]uint32{},
		tooSmall: map[resource.Vector]int{}, served: map[*share]bool{},
		reservedBy: map[*holder]resource.Vector{}, taken: map[*share]resource.Vector{}, takenFrom: map[*app]resource.Vector{},
	}
	for _, sh := range p.shares {
		b.used[sh] = sh.used.Sub(sh.leaving)
		for _, h := range sh.holders {
			b.usedBy[h] = h.used.Sub(h.leaving)
		}
	}
	for _, n := range r.slots {
		if n == nil || n.partition != p || !r.offersRoom(n) && len(n.Reservations) == 0 && n.Leaving.IsZero() {
			continue
		}
		b.spacious = append(b.spacious, n)
		for _, reservation := range n.Reservations {
			if c, ask := r.apps.Get(reservation.App).claimIn(p.label), r.askOf(reservation); reservation.Hold {
				b.keep(n, c, ask)
			} else {
				b.roomOn(n).reserved, b.reservedBy[c.holder] = &reservation, b.reservedBy[c.holder].Add(ask.Size)
			}
		}
	}
	return b
}

func (b *books) roomOn(n *node) *room {
	if b.rooms[n] == nil {
		b.rooms[n] = &room{free: n.Free.Add(n.Leaving)}
	}
	return b.rooms[n]
}

// firstFit returns the index of the first spacious node with room for a size.
func (b *books) firstFit(size resource.Vector) int {
	i := b.tooSmall[size]
	for ; i < len(b.spacious) && !size.FitsIn(&b.roomOn(b.spacious[i]).free); i++ {
		b.work--
	}
	b.tooSmall[size] = i
	return i
}

// keep books room on a node for one container of an ask.
func (b *books) keep(n *node, c *claim, ask *state.Ask) {
	b.roomOn(n).free.Accumulate(&ask.Size, -1)
	b.held[c], b.heldIn[c.holder.leaf] = b.held[c].Add(ask.Size), b.heldIn[c.holder.leaf].Add(ask.Size)
	b.seats[ask]++
}

// charge changes the usage of a user and of every queue above.
func (b *books) charge(h *holder, size resource.Vector, sign int64) {
	var change resource.Vector
	change.Accumulate(&size, sign)
	b.usedBy[h] = b.usedBy[h].Add(change)
	for sh := h.leaf; sh != nil; sh = sh.parent {
		b.used[sh] = b.used[sh].Add(change)
	}
}

// allocatedIn is a leaf's containers and holds, before this round's victims.
func (b *books) allocatedIn(leaf *share) resource.Vector {
	return leaf.used.Sub(leaf.leaving).Sub(leaf.reserved).Add(b.heldIn[leaf])
}
