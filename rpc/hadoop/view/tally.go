package view

import (
	"iter"
	"maps"
	"strings"

	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/scheduler/state"
)

// Tally is the apps in and below one queue, or one user's in a leaf. Jobs count too.
type Tally struct {
	// parts is keyed by label. Only the masters of active apps count there.
	parts map[string]*Part
	// Totals counts all that there ever were.
	Totals *logpb.QueueTotals
	// Running and Waiting count the unfinished ones, by whether they have had a container.
	Running, Waiting int64
	// Active counts the unfinished ones that the limits have let in, and Asking those of them that want more containers.
	Active, Asking int64
	// Askers holds the users who want more containers.
	Askers map[string]bool
	// Users has a leaf's.
	Users Tallies
}

// In returns the part under a label.
func (t *Tally) In(label string) Part {
	if part := t.parts[label]; part != nil {
		return *part
	}
	return Part{Label: label}
}

// Everywhere adds up the parts.
func (t *Tally) Everywhere() (sum Load) {
	for _, part := range t.parts {
		sum.add(&part.Load)
	}
	return sum
}

func (t *Tally) addPart(more *Part) {
	if t.parts[more.Label] == nil {
		t.parts[more.Label] = &Part{Label: more.Label}
	}
	part := t.parts[more.Label]
	part.add(&more.Load)
	part.Masters = part.Masters.Add(more.Masters)
}

func (t *Tally) add(more *Tally) {
	for _, part := range more.parts {
		t.addPart(part)
	}
	state.AddTotals(t.Totals, more.Totals)
	maps.Copy(t.Askers, more.Askers)
	t.Running, t.Waiting, t.Active, t.Asking = t.Running+more.Running, t.Waiting+more.Waiting, t.Active+more.Active, t.Asking+more.Asking
}

// Tallies is keyed by a queue's path, or by a user's name.
type Tallies map[string]*Tally

// Of returns a tally, which may be empty.
func (all Tallies) Of(key string) *Tally {
	if all[key] == nil {
		all[key] = &Tally{parts: map[string]*Part{}, Totals: &logpb.QueueTotals{}, Askers: map[string]bool{}, Users: Tallies{}}
	}
	return all[key]
}

// Lineage lists a queue's path, and then its ancestors'.
func Lineage(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(path); end > 0 && yield(path[:end]); {
			end = strings.LastIndexByte(path[:end], '.')
		}
	}
}

// Tally goes once over all apps. That is not done in pages, because totals that only ever rise would then seem to fall.
func (v View) Tally() Tallies {
	own := Tallies{}
	for _, totals := range v.State().Forgotten() {
		state.AddTotals(own.Of(totals.GetQueue()).Totals, totals)
	}
	for app := range v.State().Apps(0) {
		leaf := own.Of(app.Queue)
		if state.AddTotals(leaf.Totals, app.Totals()); !app.Settled() {
			v.count(app, leaf.Users.Of(app.Spec.GetUser()))
		}
	}
	all := Tallies{}
	for queue, leaf := range own {
		for _, user := range leaf.Users {
			leaf.add(user)
		}
		for path := range Lineage(queue) {
			all.Of(path).add(leaf)
		}
		all[queue].Users = leaf.Users
	}
	return all
}

func (v View) count(app *state.App, t *Tally) {
	active := app.Phase == state.Active && !app.Ended()
	for _, part := range v.PartsOf(app) {
		if !active {
			clear(part.Masters[:])
		}
		t.addPart(&part)
	}
	if active {
		t.Active++
	}
	if active && len(app.Outstanding) > 0 {
		t.Asking, t.Askers[app.Spec.GetUser()] = t.Asking+1, true
	}
	if app.State == modelpb.AppState_APP_STATE_RUNNING || app.MasterContainer != 0 && !app.Ended() {
		t.Running++
	} else if !app.Ended() {
		t.Waiting++
	}
}
