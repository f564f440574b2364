package view

import (
	"slices"

	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Load is what apps hold and want, with cores as YARN shows them.
type Load struct {
	Allocated, Reserved, Pending     resource.Vector
	Containers, Reservations, Wanted int64
}

// Held is what counts against limits.
func (l Load) Held() resource.Vector { return l.Allocated.Add(l.Reserved) }

// LoadOf returns an app's load, in all partitions.
func LoadOf(app *state.App) (load Load) {
	load.Containers = int64(app.Containers())
	load.Allocated = state.WithCores(app.Allocated(), load.Containers)
	for _, ask := range app.Outstanding {
		load.want(ask)
	}
	return load
}

// Part is a load within one partition.
type Part struct {
	Label string
	Load
	// Masters is what masters hold or ask for.
	Masters resource.Vector
}

// PartsOf divides an app's load among the partitions. The default one comes first, used or not.
func (v View) PartsOf(app *state.App) []Part {
	parts := []Part{{}}
	in := func(label string) *Part {
		at := slices.IndexFunc(parts, func(p Part) bool { return p.Label == label })
		if at < 0 {
			at, parts = len(parts), append(parts, Part{Label: label})
		}
		return &parts[at]
	}
	// Nearly every app stays in one partition, and its containers need no visit.
	if len(app.Usage) == 1 {
		in(app.Usage[0].Label).Containers = int64(app.Containers())
	} else {
		for c := range v.State().ContainersOf(app) {
			in(v.State().Node(c.Node).Spec.GetLabel()).Containers++
		}
	}
	for _, usage := range app.Usage {
		part := in(usage.Label)
		part.Allocated = state.WithCores(usage.Allocated, part.Containers)
	}
	for _, ask := range app.Outstanding {
		in(ask.Label).want(ask)
	}
	if !app.IsJob() && !app.Ended() {
		in(app.Spec.GetMasterLabel()).Masters = state.WithCores(resource.FromList(app.Spec.GetMasterSize()), 1)
	}
	return parts
}

func (l *Load) want(ask *state.Ask) {
	size, reserved := state.WithCores(ask.Size, 1), int64(len(ask.Reservations))
	l.Reserved, l.Reservations = l.Reserved.Add(size.Scale(float64(reserved))), l.Reservations+reserved
	l.Pending, l.Wanted = l.Pending.Add(size.Scale(float64(ask.Count))), l.Wanted+int64(ask.Count)
}

func (l *Load) add(more *Load) {
	l.Allocated, l.Reserved, l.Pending = l.Allocated.Add(more.Allocated), l.Reserved.Add(more.Reserved), l.Pending.Add(more.Pending)
	l.Containers, l.Reservations, l.Wanted = l.Containers+more.Containers, l.Reservations+more.Reservations, l.Wanted+more.Wanted
}
