package state

import (
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/resource"
)

// maxPromised is how many app numbers can wait for their submission. Beyond that the oldest lapses.
const maxPromised = 100_000

// Promised reports whether an app number was given out, and can still be used.
func (s *State) Promised(number uint32) bool {
	_, found := slices.BinarySearch(s.promised, number)
	return found
}

func (s *State) promise(number uint32) error {
	if number <= s.LastApp {
		return refuse("app number %d has been used", number)
	}
	s.LastApp, s.promised = number, append(s.promised[max(len(s.promised)+1-maxPromised, 0):], number)
	return nil
}

// LastAttempt returns the record of a YARN application's newest attempt, and nil for any other app.
func (a *App) LastAttempt() *logpb.AttemptRecord {
	if attempts := a.Yarn.GetAttempts(); len(attempts) > 0 {
		return attempts[len(attempts)-1]
	}
	return nil
}

// Unregistered reports whether a YARN application ended because its master said so.
func (a *App) Unregistered() bool {
	word := a.LastAttempt().GetMaster()
	return word != nil && word.FinalStatus != nil
}

func (s *State) noteWord(r *logpb.MasterSpoke) error {
	app, err := s.appIn(r.GetApp(), Active)
	if err != nil {
		return err
	}
	if app.Yarn == nil {
		return refuse("app %d is not a YARN application", app.Number)
	}
	app.LastAttempt().Master = r.GetWord()
	return nil
}

// WithCores is the size that YARN shows for some containers. Where cores are not scheduled, it shows one for each.
func WithCores(size resource.Vector, containers int64) resource.Vector {
	size[resource.VCores] = max(size[resource.VCores], containers)
	return size
}

// Consumed returns a YARN application's memory and vcores, summed over each millisecond until a time.
func (a *App) Consumed(until int64) (memory, vcores int64) {
	size, elapsed := WithCores(a.Allocated(), int64(a.Containers())), until-a.Yarn.GetMetered()
	return a.Yarn.GetMemoryMs() + elapsed*size[resource.Memory], a.Yarn.GetVcoreMs() + elapsed*size[resource.VCores]
}

// meter comes before each change of an app's containers.
func (a *App) meter(now int64) {
	if a.Yarn != nil && a.Yarn.Metered != now {
		a.Yarn.MemoryMs, a.Yarn.VcoreMs = a.Consumed(now)
		a.Yarn.Metered = now
	}
}

func (a *App) countPreempted(c *Container) {
	if a.Preempted++; a.Yarn == nil {
		return
	}
	ask := a.Ask(c.Ask)
	size := WithCores(ask.Size, 1)
	a.Yarn.PreemptedMemory += size[resource.Memory]
	if a.Yarn.PreemptedVcores += size[resource.VCores]; ask.Master {
		a.Yarn.PreemptedMasters++
	}
}
