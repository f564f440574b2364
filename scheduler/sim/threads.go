package sim

import (
	"fmt"

	"capstan/scheduler"
)

// schedule runs the schedule threads, if there are any, until nothing more can be placed at this instant.
func (w *world) schedule() error {
	if !w.threaded() {
		return nil
	}
	if threads := w.Config().Async.Threads; len(w.walkers) != threads {
		w.walkers = nil
		for i := range uint64(threads) {
			w.walkers = append(w.walkers, scheduler.NewWalker(w.options.Seed+i<<32))
		}
	}
	for {
		version := w.Version()
		if err := w.placeAll(); err != nil {
			return err
		}
		if w.respond(); w.Version() == version {
			break
		}
	}
	w.retryAt = scheduler.Never
	for _, walker := range w.walkers {
		w.retryAt = min(w.retryAt, walker.RetryAt())
	}
	return nil
}

// placeAll lets all threads propose on the same state before any request is committed, which is when they conflict most.
func (w *world) placeAll() error {
	var requests []scheduler.Request
	for ; w.decisions <= maxDecisions; requests = requests[:0] {
		for _, walker := range w.walkers {
			if request, found := w.propose(walker); found {
				requests = append(requests, request)
			}
		}
		if len(requests) == 0 {
			return nil
		}
		for i, request := range requests {
			if outcome := w.Commit(request); outcome == scheduler.Accepted {
				w.decisions++
			} else if i == 0 {
				return fmt.Errorf("the scheduler refused its own fresh request %+v with %s, which is a bug; please report it with this scenario", request, outcome)
			}
		}
	}
	return errTooLarge
}

func (w *world) propose(walker *scheduler.Walker) (scheduler.Request, bool) {
	w.Settle()
	for {
		if request, step := walker.Next(w.Scheduler, w.Now()); step != scheduler.Searching {
			return request, step == scheduler.Proposed
		}
	}
}
