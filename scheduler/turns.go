package scheduler

// A queue of very short tasks always has the lowest usage. So when the speed of
// scheduling is what binds, and not room, the true order would serve it alone.
// A walker that has been busy for a whole heartbeat interval therefore gives
// some of its turns to queues picked at random.
const (
	// One turn in guaranteeTurns goes to a queue below its guarantee, and one in anyTurns to any.
	guaranteeTurns = 4
	anyTurns       = 64
)

// turn picks the child that goes first, at each level.
type turn struct {
	pick uint32
	// anyQueue lets it be one that has its guarantee.
	anyQueue bool
}

func (w *Walker) turn(s *Scheduler, now int64) turn {
	if w.requests == 0 || w.requests%guaranteeTurns != 0 || now-w.busySince < s.config.Liveness.Heartbeat.Milliseconds() {
		return turn{}
	}
	return turn{pick: w.random.Uint32(), anyQueue: w.requests%anyTurns == 0}
}

// firstOf returns the position at which to start among some children.
func (t *turn) firstOf(children ordered[*share]) int {
	if t.pick == 0 || len(children) < 2 {
		return 0
	}
	at := int(t.pick % uint32(len(children)))
	// What is left of the number serves the next level.
	t.pick = t.pick/uint32(len(children)) | 1<<31
	if rank := children[at].rank; !t.anyQueue && (rank.load >= 1 || rank.capacity == 0) {
		return 0
	}
	return at
}
