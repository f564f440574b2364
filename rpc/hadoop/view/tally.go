package view

import (
	"iter"
	"maps"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Load is what apps hold and want, with cores as YARN shows them.
type Load struct {
	Allocated, Reserved, Pending     resource.Vector
	Containers, Reservations, Wanted int64
}

// LoadOf returns an app's load, in all partitions.
func LoadOf(app *state.App) (load Load) {
	load.Containers = int64(app.Containers())
	load.Allocated = state.WithCores(app.Allocated(), load.Containers)
	for _, ask := range app.Outstanding {
		size, reserved := state.WithCores(ask.Size, 1), int64(len(ask.Reservations))
		load.Reserved, load.Reservations = load.Reserved.Add(size.Scale(float64(reserved))), load.Reservations+reserved
		load.Pending, load.Wanted = load.Pending.Add(size.Scale(float64(ask.Count))), load.Wanted+int64(ask.Count)
	}
	return load
}

func (l *Load) add(more *Load) {
	l.Allocated, l.Reserved, l.Pending = l.Allocated.Add(more.Allocated), l.Reserved.Add(more.Reserved), l.Pending.Add(more.Pending)
	l.Containers, l.Reservations, l.Wanted = l.Containers+more.Containers, l.Reservations+more.Reservations, l.Wanted+more.Wanted
}

// Tally is the apps in and below one queue, jobs too.
type Tally struct {
	Load
	// Totals counts all that there ever were.
	Totals *logpb.QueueTotals
	// Running and Waiting count the unfinished ones, by whether they have begun.
	Running, Waiting int64
	// Askers holds the users who want more containers.
	Askers map[string]bool
}

// Tallies is keyed by a queue's path.
type Tallies map[string]*Tally

// Of returns a queue's tally, which may be empty.
func (all Tallies) Of(path string) *Tally {
	if all[path] == nil {
		all[path] = &Tally{Totals: &logpb.QueueTotals{}, Askers: map[string]bool{}}
	}
	return all[path]
}

// Lineage lists a queue's path, and then its ancestors'.
func Lineage(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(path); end > 0 && yield(path[:end]); {
			end = strings.LastIndexByte(path[:end], '.')
		}
	}
}

// Tally goes once over all apps.
func (v View) Tally() Tallies {
	own := Tallies{}
	for _, totals := range v.State().Forgotten() {
		state.AddTotals(own.Of(totals.GetQueue()).Totals, totals)
	}
	for app := range v.State().Apps(0) {
		tally := own.Of(app.Queue)
		if state.AddTotals(tally.Totals, app.Totals()); app.Settled() {
			continue
		}
		load := LoadOf(app)
		if tally.add(&load); load.Wanted > 0 && app.Phase == state.Active {
			tally.Askers[app.Spec.GetUser()] = true
		}
		if appState, _ := Outcome(app); appState == hadooppb.YarnApplicationState_RUNNING {
			tally.Running++
		} else if !app.Ended() {
			tally.Waiting++
		}
	}
	all := Tallies{}
	for queue, more := range own {
		for path := range Lineage(queue) {
			sum := all.Of(path)
			sum.add(&more.Load)
			state.AddTotals(sum.Totals, more.Totals)
			maps.Copy(sum.Askers, more.Askers)
			sum.Running, sum.Waiting = sum.Running+more.Running, sum.Waiting+more.Waiting
		}
	}
	return all
}
