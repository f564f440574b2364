package link

import (
	"context"
	"errors"
	"sync"
	"time"
)

// departureWait outlasts an election.
const departureWait = 2 * time.Second

// ErrUnheard means that no leader acknowledged a departure.
var ErrUnheard = errors.New("no leader acknowledged the departure")

// A stage is how far the nodes have got in leaving. They pass through each in turn.
type stage int

const (
	staying stage = iota
	leftForNow
	leftForGood
)

type departure struct {
	mu        sync.Mutex
	wanted    stage
	committed stage
	// progress is closed and replaced when committed rises.
	progress chan struct{}
}

func newDeparture() *departure { return &departure{progress: make(chan struct{})} }

// Depart announces that all nodes are stopping, and never blocks. Heartbeats end.
//
// The leader first hears that the nodes are restarting, which makes them
// unschedulable, and hears it before any exit that is reported from now on,
// on later streams too. If restarting is false, it then gets the exits reported
// so far and last the final departure, which ends Run.
func (l *Link) Depart(restarting bool) {
	wanted := leftForGood
	if restarting {
		wanted = leftForNow
	}
	l.departure.mu.Lock()
	l.departure.wanted = max(l.departure.wanted, wanted)
	l.departure.mu.Unlock()
	l.wakeSender()
}

// AwaitDeparture waits until what Depart announced is committed. It returns
// ErrUnheard after two seconds, or when ctx or Run ends first.
func (l *Link) AwaitDeparture(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, departureWait)
	defer cancel()
	d := l.departure
	for {
		d.mu.Lock()
		wanted, committed, progress := d.wanted, d.committed, d.progress
		d.mu.Unlock()
		if committed >= wanted {
			return nil
		}
		select {
		case <-progress:
			continue
		case <-ctx.Done():
		case <-l.ended:
		}
		if !d.isCommitted(wanted) {
			return ErrUnheard
		}
	}
}

func (d *departure) isCommitted(s stage) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.committed >= s
}

func (d *departure) commit(s stage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s > d.committed {
		d.committed = s
		close(d.progress)
		d.progress = make(chan struct{})
	}
}
